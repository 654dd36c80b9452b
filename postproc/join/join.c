/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * join.c - pass each event to the part that follows it, and keep the tables within their caps.
 */
#include "join/join.h"

#include "join/block/block.h"
#include "join/hangs.h"
#include "join/nfs/rpcs.h"
#include "join/sched/sleeps.h"
#include "join/task/call_events.h"
#include "join/task/call_result.h"
#include "join/task/page_events.h"
#include "join/task/task_events.h"

#define USUAL_PAGE_SIZE 4096
#define TRIM_EVERY 64

/* Each part knows only those before it. */
struct join {
	struct core core;
	struct ranges ranges;
	struct tasks tasks;
	struct journals journals;
	struct block block;
	struct rpcs rpcs;
	struct sched sched;
	struct hangs hangs;

	join_consumer *consume;
	void *context;
	uint64_t seen_until_ns; /* watermarks included */
	uint64_t event_count;
	bool in_gap;
};

static void pass_on(void *context, const struct op *op)
{
	struct join *j = context;

	hangs_pass(&j->hangs, op, j->consume, j->context);
}

struct join *join_new(join_consumer *consume, void *context)
{
	struct join *j = xcalloc(1, sizeof(*j));

	j->core.page_size = USUAL_PAGE_SIZE;
	j->consume = consume;
	j->context = context;
	j->sched.tasks = &j->tasks;
	j->hangs.block = &j->block;
	handover_init(&j->core.handover, consume ? pass_on : NULL, j);
	mounts_init(&j->core.mounts);
	cached_files_init(&j->core, &j->ranges);
	tasks_init(&j->tasks, &j->core, &j->ranges);
	journals_init(&j->journals, &j->tasks);
	block_init(&j->block, &j->tasks, &j->journals);
	rpcs_init(&j->rpcs, &j->tasks);
	return j;
}

static void on_header(struct core *core, const struct capture_info *info)
{
	core->layers = info->layers;
	core->capture_flags = info->flags;
	core->lacks = info->lacks;
	core->follows_threads = info->hooks >> HOOK_SWITCH & 1;
	core->sees_rpcs = info->hooks >> HOOK_RPC & 1;
	if (info->page_size)
		core->page_size = info->page_size;
}

/* Calls stay open, since an exit names its entry, but nothing more is put down to them. */
static void on_gap(struct join *j, const struct event *ev)
{
	struct core *core = &j->core;

	hangs_on_gap(&j->hangs);
	core->gap_count++;
	core->trusted_from_ns =
		MAX(core->trusted_from_ns, add_capped(MAX(ev->gap.until_ns, core->now_ns), 1));
	if (!j->in_gap)
		tasks_on_gap(&j->tasks);
	j->in_gap = true;
}

/* What is in flight at a gap's end may have ended unseen, and be mistaken for something later. */
static __attribute__((noinline)) void give_up_io(struct join *j)
{
	block_abandon(&j->block);
	rpcs_abandon_oldest(&j->rpcs, 0);
	journals_trim(&j->journals, 0);
}

/* NOLINTNEXTLINE(readability-function-size): one flat switch, so that no kind can be left out */
static void dispatch(struct join *j, const struct event *ev)
{
	switch (ev->kind) {
	case EVENT_HEADER:
	case EVENT_WATERMARK:
	case EVENT_BIO_MERGE: /* a request finds its bios by their positions */
		break;
	case EVENT_GAP:
		on_gap(j, ev);
		break;
	case EVENT_THREAD:
		task_on_thread(&j->tasks, ev);
		break;
	case EVENT_FORK:
		task_on_fork(&j->tasks, ev);
		break;
	case EVENT_EXEC:
		task_on_exec(&j->tasks, ev);
		break;
	case EVENT_TASK_EXIT:
		task_on_exit(&j->tasks, ev);
		break;
	case EVENT_FILE_NAME:
		task_on_file_name(&j->tasks, ev);
		break;
	case EVENT_DISK_NAME:
		block_on_disk_name(&j->block, ev);
		break;
	case EVENT_CALL_ENTER:
		call_on_enter(&j->tasks, ev);
		if (ev->call.call == CALL_IOCTL)
			sched_on_ioctl(&j->sched, ev);
		break;
	case EVENT_CALL_PATH:
		call_on_path(&j->tasks, ev);
		break;
	case EVENT_CALL_END:
		call_on_end(&j->tasks, ev);
		break;
	case EVENT_FAULT:
		call_on_fault(&j->tasks, ev);
		break;
	case EVENT_MOUNT:
		j->core.loss.caps[CAP_MOUNTS] += !mounts_note(&j->core.mounts, ev);
		break;
	case EVENT_RPC_BEGIN:
		rpc_on_begin(&j->rpcs, ev);
		break;
	case EVENT_RPC_REPLY:
		rpc_on_reply(&j->rpcs, ev);
		break;
	case EVENT_RPC_END:
		rpc_on_end(&j->rpcs, ev);
		break;
	case EVENT_COMMAND:
		block_on_command(&j->block, ev);
		break;
	case EVENT_STACK:
		stacks_on_stack(&j->sched.stacks, &j->core, ev);
		break;
	case EVENT_AWAY:
		sched_on_away(&j->sched, ev);
		break;
	case EVENT_WAKE:
		sched_on_wake(&j->sched, ev);
		break;
	case EVENT_RECLAIM:
		sched_on_reclaim(&j->sched, ev);
		break;
	case EVENT_CALL_EXIT:
		call_on_exit(&j->tasks, ev);
		break;
	case EVENT_VFS:
		call_on_vfs(&j->tasks, ev);
		break;
	case EVENT_CALL_TARGET:
		call_on_target(&j->tasks, ev);
		break;
	case EVENT_ASYNC_SUBMIT:
		call_on_submit(&j->tasks, ev);
		break;
	case EVENT_ASYNC_DONE:
		call_on_done(&j->tasks, ev);
		break;
	case EVENT_PAGE:
		page_on_event(&j->tasks, ev);
		block_on_page(&j->block, ev);
		break;
	case EVENT_THROTTLE:
		call_on_throttle(&j->tasks, ev);
		break;
	case EVENT_BIO_QUEUE:
		block_on_queue(&j->block, ev);
		break;
	case EVENT_BIO_HOLD:
		block_on_hold(&j->block, ev);
		break;
	case EVENT_BIO_SPLIT:
		block_on_split(&j->block, ev);
		break;
	case EVENT_RQ_GET:
		block_on_get(&j->block, ev);
		break;
	case EVENT_RQ_INSERT:
		block_on_insert(&j->block, ev);
		break;
	case EVENT_RQ_ISSUE:
		block_on_issue(&j->block, ev);
		break;
	case EVENT_RQ_REQUEUE:
		block_on_requeue(&j->block, ev);
		break;
	case EVENT_RQ_REMAP:
		block_on_request_remap(&j->block, ev);
		break;
	case EVENT_RQ_COMPLETE:
		block_on_complete(&j->block, ev);
		break;
	case EVENT_BIO_COMPLETE:
		block_on_bio_complete(&j->block, ev);
		break;
	case EVENT_BIO_REMAP:
		block_on_remap(&j->block, ev);
		break;
	case EVENT_COMMIT_START:
		journal_on_start(&j->journals, ev);
		break;
	case EVENT_COMMIT_END:
		journal_on_end(&j->journals, ev);
		break;
	case EVENT_COMMIT_WAIT:
		journal_on_wait(&j->journals, ev);
		break;
	case EVENT_LOG_FORCE:
		journal_on_force(&j->journals, ev);
		break;
	}
}

static void count(struct core *core, enum cap cap, enum loss_counter counter, uint64_t evicted)
{
	core->loss.caps[cap] += evicted;
	core->loss.counts[counter] += evicted;
}

static void count_identities(struct core *core)
{
	core->loss.caps[CAP_CGROUPS] = core->threads.identities.cgroups.refused;
	core->loss.caps[CAP_TITLES] = core->threads.identities.titles.refused;
}

/* Between events, so that what a handler has borrowed stays. Each table may be a little over. */
static __attribute__((noinline)) void trim(struct join *j)
{
	struct core *core = &j->core;

	count(core, CAP_CALLS, LOSS_EVICTED_OPERATIONS, calls_abandon_oldest(&j->tasks, MAX_CALLS));
	count(core, CAP_THREADS, LOSS_EVICTED_THREADS, threads_trim(&core->threads));
	count(core, CAP_FILES, LOSS_EVICTED_FILES, files_trim(&core->files));
	count(core, CAP_RANGES, LOSS_EVICTED_RANGES, ranges_trim(&j->ranges));
	count(core, CAP_RPCS, LOSS_EVICTED_OPERATIONS, rpcs_abandon_oldest(&j->rpcs, MAX_RPCS));
	block_trim(&j->block);
	count_identities(core);
	journals_trim(&j->journals, MAX_JOURNALS);
	core->loss.caps[CAP_HELD] += handover_force(&core->handover, MAX_HELD);
}

void join_event(struct join *j, const struct event *ev)
{
	/* When these two come depends on how the capture was cut into frames. Results must not. */
	j->seen_until_ns = MAX(j->seen_until_ns, ev->time_ns);
	if (ev->kind == EVENT_HEADER) {
		on_header(&j->core, ev->header);
		j->ranges.forgot_dirty |= (ev->header->lacks & LACKS_DIRTY_HISTORY) != 0;
		j->ranges.forgot_unread |= (ev->header->lacks & LACKS_READAHEAD_HISTORY) != 0;
		j->rpcs.ends_are_seen = ev->header->hooks >> HOOK_RPC_END & 1;
		return;
	}
	if (ev->kind == EVENT_WATERMARK) {
		hangs_on_watermark(&j->hangs, ev->time_ns);
		return;
	}
	if (ev->time_ns >= j->hangs.due_ns)
		hangs_look(&j->hangs, ev->time_ns);
	if (j->in_gap && ev->time_ns >= j->core.trusted_from_ns) {
		j->in_gap = false;
		give_up_io(j);
	}
	j->core.now_ns = MAX(j->core.now_ns, ev->time_ns);
	dispatch(j, ev);
	if (++j->event_count % TRIM_EVERY == 0)
		trim(j);
}

void join_finish(struct join *j)
{
	hangs_on_end(&j->hangs, j->seen_until_ns);
	sched_on_end(&j->sched);
	give_up_io(j);
	tasks_clear(&j->tasks);
	j->core.loss.caps[CAP_ANCESTORS] = j->core.threads.lineages_cut;
	count_identities(&j->core);
	j->core.loss.counts[LOSS_EVICTED_OPERATIONS] += handover_force(&j->core.handover, 0);
}

void join_visit_stuck(struct join *j, uint64_t now_ns, join_consumer *visit, void *context)
{
	hangs_visit(&j->hangs, now_ns, visit, context);
}

uint64_t join_oldest_ns(const struct join *j, unsigned also)
{
	uint64_t ns = MIN(tasks_oldest_ns(&j->tasks, also & PENDING_LOCKS, also & PENDING_RUNS),
			  handover_oldest_ns(&j->core.handover));

	ns = MIN(ns, block_oldest_ns(&j->block));
	ns = MIN(ns, rpcs_oldest_ns(&j->rpcs));
	ns = MIN(ns, journals_oldest_ns(&j->journals));
	ns = MIN(ns, freezes_oldest_ns(&j->sched.freezes));
	return MIN(ns, j->seen_until_ns);
}

bool join_is_dirty(const struct join *j, const struct file_id *id, struct extent bytes,
		   uint64_t run_id)
{
	const struct file *file = file_find(&j->core.files, id);
	const struct range_owner *owner;
	struct extent part;

	for (; file && (owner = ranges_first(cached_file(file)->dirty, bytes, &part));
	     bytes.start = part.end)
		if (owner->run && owner->run->pub.id == run_id)
			return true;
	return false;
}

struct lookback join_mark(struct join *j, uint64_t time_ns)
{
	struct core *core = &j->core;

	devices_mark(&j->block.devices, core);
	if (j->ranges.forgot_unread)
		core_rest_on_readahead(core, 0);

	struct lookback reach = core->lookback;

	core->mark_ns = time_ns;
	core->lookback = LOOKBACK_NONE;
	return reach;
}

uint64_t join_last_id(const struct join *j)
{
	return j->core.handover.last_id;
}

uint64_t join_event_count(const struct join *j)
{
	return j->event_count;
}

void join_renumber(struct join *j, uint64_t last_id, uint64_t event_count,
		   const uint64_t *unseen_ids)
{
	struct handover *h = &j->core.handover;

	j->event_count = event_count;
	h->trusted_id = h->last_id;
	h->last_id = MAX(h->last_id, last_id);
	h->unseen_ids = unseen_ids;
}

const struct loss *join_loss(const struct join *j)
{
	return &j->core.loss;
}

bool join_knows_users(const struct join *j)
{
	return j->core.threads.has_users;
}

bool join_knows_mounts(const struct join *j)
{
	return j->core.mounts.all->len;
}

const struct device *join_device(const struct join *j, uint32_t index)
{
	return device_at(&j->block.devices, index);
}

void join_describe_completions(struct join *j)
{
	j->block.describes_completions = true;
}

const struct completion *join_completion(const struct join *j)
{
	return &j->block.completion;
}

void join_free(struct join *j)
{
	if (!j)
		return;
	j->core.handover.consume = NULL;
	join_finish(j);
	files_clear(&j->core.files);
	hangs_clear(&j->hangs);
	block_clear(&j->block);
	rpcs_clear(&j->rpcs);
	sched_clear(&j->sched);
	map_clear(&j->journals.commits);
	handover_clear(&j->core.handover);
	mounts_clear(&j->core.mounts);
	identities_clear(&j->core.threads.identities);
	free(j);
}

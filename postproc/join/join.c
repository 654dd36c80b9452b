/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * join.c - pass each event to the part that follows it, and keep the tables within their caps.
 */
#include "join/state.h"

#define USUAL_PAGE_SIZE 4096
#define TRIM_EVERY 64

struct join *join_new(join_consumer *consume, void *context)
{
	struct join *j = xcalloc(1, sizeof(*j));
	struct list *const lists[] = {
		&j->files.all,       &j->ranges.all,
		&j->calls.all,       &j->calls.wide_syncs,
		&j->bios.all,        &j->requests.all,
		&j->stack.remap_age, &j->stack.unmapped,
		&j->stack.settled,   &j->journals.transactions,
		&j->journals.logs,
	};

	for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
		list_init(lists[i]);
	handover_init(&j->handover, consume, context);
	threads_init(&j->threads);
	j->page_size = USUAL_PAGE_SIZE;
	return j;
}

static void on_header(struct join *j, const struct event *ev)
{
	const struct capture_info *info = ev->header;

	j->blktrace = info->blktrace;
	j->layers = info->layers;
	j->capture_flags = info->flags;
	if (info->page_size)
		j->page_size = info->page_size;
}

/* Calls stay open, since an exit names its entry, but nothing more is put down to them. */
static void on_gap(struct join *j, const struct event *ev)
{
	j->trusted_from_ns =
		MAX(j->trusted_from_ns, add_capped(MAX(ev->gap.until_ns, j->now_ns), 1));
	if (j->in_gap)
		return;
	j->in_gap = true;
	list_each (node, &j->calls.all)
		container_of(node, struct call_state, age)->op.unsure = true;
}

/* What is in flight at a gap's end may have ended unseen, and would be taken for something later.
 */
static void give_up_block_layer(struct join *j)
{
	requests_abandon_all(j);
	bios_abandon_all(j);
	stack_trim(j, 0);
	journals_trim(j, 0);
}

static void on_block_event(struct join *j, const struct event *ev)
{
	struct device_state *device = device_get(j, ev->block.dev);

	j->completion.device = NULL;
	if (!device)
		return;
	switch (ev->kind) {
	case EVENT_BIO_QUEUE:
		device->pub.events[STAGE_QUEUE]++;
		bio_on_queue(j, device, ev);
		bios_trim(j);
		break;
	case EVENT_BIO_SPLIT:
		piece_on_split(j, device, ev);
		bios_trim(j);
		break;
	case EVENT_RQ_GET:
		device->pub.events[STAGE_GET]++;
		piece_on_get(j, device, ev);
		break;
	case EVENT_RQ_INSERT:
		device->pub.events[STAGE_INSERT]++;
		piece_on_insert(j, device, ev);
		break;
	case EVENT_RQ_ISSUE:
		device->pub.events[STAGE_ISSUE]++;
		request_on_issue(j, device, ev);
		requests_trim(j);
		break;
	case EVENT_RQ_REQUEUE:
		request_on_requeue(j, device, ev);
		break;
	case EVENT_RQ_REMAP:
		stack_on_request_remap(j, device, ev);
		bios_trim(j);
		break;
	case EVENT_RQ_COMPLETE:
		device->pub.events[STAGE_COMPLETE]++;
		request_on_complete(j, device, ev);
		break;
	default:
		bio_on_complete(j, device, ev);
		break;
	}
}

static void (*const handlers[EVENT_KIND_COUNT])(struct join *j, const struct event *ev) = {
	[EVENT_GAP] = on_gap,
	[EVENT_THREAD] = thread_on_name,
	[EVENT_FORK] = thread_on_fork,
	[EVENT_EXEC] = thread_on_exec,
	[EVENT_TASK_EXIT] = thread_on_exit,
	[EVENT_FILE_NAME] = file_on_name,
	[EVENT_DISK_NAME] = device_on_name,
	[EVENT_CALL_ENTER] = call_on_enter,
	[EVENT_CALL_EXIT] = call_on_exit,
	[EVENT_VFS] = call_on_vfs,
	[EVENT_CALL_TARGET] = call_on_target,
	[EVENT_ASYNC_SUBMIT] = call_on_submit,
	[EVENT_ASYNC_DONE] = call_on_done,
	[EVENT_PAGE] = page_on_event,
	[EVENT_THROTTLE] = call_on_throttle,
	[EVENT_BIO_QUEUE] = on_block_event,
	[EVENT_BIO_SPLIT] = on_block_event,
	[EVENT_BIO_REMAP] = stack_on_remap,
	[EVENT_RQ_GET] = on_block_event,
	[EVENT_RQ_INSERT] = on_block_event,
	[EVENT_RQ_ISSUE] = on_block_event,
	[EVENT_RQ_REQUEUE] = on_block_event,
	[EVENT_RQ_REMAP] = on_block_event,
	[EVENT_RQ_COMPLETE] = on_block_event,
	[EVENT_BIO_COMPLETE] = on_block_event,
	[EVENT_COMMIT_START] = journal_on_start,
	[EVENT_COMMIT_END] = journal_on_end,
	[EVENT_COMMIT_WAIT] = journal_on_wait,
	[EVENT_LOG_FORCE] = journal_on_force,
};

/* Between events, so that what a handler has borrowed stays. Each table may be a little over. */
static void trim(struct join *j)
{
	calls_trim(j);
	threads_trim(j);
	files_trim(j);
	ranges_trim(j);
	stack_trim(j, MAX_REMAPS);
	stack_end_settled(j);
	journals_trim(j, MAX_JOURNALS);
	handover_force(j, MAX_HELD);
}

void join_event(struct join *j, const struct event *ev)
{
	/* When these two come depends on how the capture was cut into frames. Results must not. */
	j->seen_until_ns = MAX(j->seen_until_ns, ev->time_ns);
	if (ev->kind == EVENT_HEADER)
		on_header(j, ev);
	if (ev->kind == EVENT_HEADER || ev->kind == EVENT_WATERMARK)
		return;
	if (j->in_gap && ev->time_ns >= j->trusted_from_ns) {
		j->in_gap = false;
		give_up_block_layer(j);
	}
	j->now_ns = MAX(j->now_ns, ev->time_ns);
	if (handlers[ev->kind])
		handlers[ev->kind](j, ev);
	if (++j->event_count % TRIM_EVERY == 0)
		trim(j);
}

void join_finish(struct join *j)
{
	j->now_ns = j->seen_until_ns;
	give_up_block_layer(j);
	calls_clear(j);
	threads_clear(j);
	handover_force(j, 0);
}

const struct join_loss *join_loss(const struct join *j)
{
	return &j->loss;
}

const struct completion *join_completion(const struct join *j)
{
	return &j->completion;
}

void join_free(struct join *j)
{
	if (!j)
		return;
	j->handover.consume = NULL;
	join_finish(j);
	files_clear(j);
	devices_clear(j);
	handover_clear(&j->handover);

	struct map *const maps[] = { &j->bios.by_id, &j->pieces.by_position,
				     &j->requests.by_position, &j->stack.remaps,
				     &j->journals.commits };
	struct pool *const pools[] = { &j->bios.pool, &j->pieces.pool, &j->requests.pool,
				       &j->stack.pool };

	for (size_t i = 0; i < ARRAY_SIZE(maps); i++)
		map_clear(maps[i]);
	for (size_t i = 0; i < ARRAY_SIZE(pools); i++)
		pool_clear(pools[i]);
	vec_free(&j->requests.shares);
	vec_free(&j->requests.divided);
	free(j);
}

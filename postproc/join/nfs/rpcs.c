/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * rpcs.c - an RPC begins in the thread that wants it, or for writeback in a flusher.
 */
#include "join/nfs/rpcs.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "join/task/page_reads.h"
#include "join/task/watchers.h"

#define MAX_CAUSES 8U

struct rpc {
	struct op op;
	struct map_node node;
	struct list age;
	uint32_t client;
	bool replied;
	struct ref *call; /* that it was made in; or NULL */
	uint32_t run_count;
	struct ref *runs[MAX_CAUSES]; /* of the pages that it moves */
};

void rpcs_init(struct rpcs *r, struct tasks *tasks)
{
	r->tasks = tasks;
	list_init(&r->all);
}

static struct rpc *find(const struct rpcs *r, const struct event *ev)
{
	struct map_node *node = map_find(&r->by_id, ev->rpc.id);

	return node ? container_of(node, struct rpc, node) : NULL;
}

static void forget(struct rpcs *r, struct rpc *rpc)
{
	struct handover *handover = &r->tasks->core->handover;

	map_remove(&r->by_id, &rpc->node);
	list_remove(&rpc->age);
	ref_drop(handover, rpc->call);
	while (rpc->run_count)
		ref_drop(handover, rpc->runs[--rpc->run_count]);
	process_drop(rpc->op.process);
	file_drop(rpc->op.file);
	free(rpc);
}

static struct extent bytes_of(const struct rpc *rpc)
{
	const struct rpc_request *request = &rpc->op.rpc.request;

	return request->offset == OFFSET_UNKNOWN ? EXTENT_ALL
						 : extent_of(request->offset, request->size_bytes);
}

static void tie_run(struct core *core, struct rpc *rpc, struct ref *run)
{
	if (!run || rpc->run_count == MAX_CAUSES)
		return;
	rpc->runs[rpc->run_count++] = ref_hold(run);
	if (run->run)
		run_close(core, run->run);
}

static struct call_state *assign_read(struct tasks *t, struct task *task, struct rpc *rpc)
{
	struct page_read read = page_read_begin(t, task, rpc->op.file, bytes_of(rpc));
	const struct run *added = &read.runs->of[RUN_ADD];

	rpc->op.rpc.io_class = read.io_class;
	rpc->op.rpc.readahead_bytes = extent_size(bytes_of(rpc)) - extent_size(read.asked);
	if (added->file == rpc->op.file && extent_overlaps(added->bytes, bytes_of(rpc)))
		tie_run(t->core, rpc, added->ref);
	return read.call;
}

/* The client never puts two processes' pages into one WRITE, unless they share an open file. */
static void assign_write(struct tasks *t, struct rpc *rpc)
{
	struct cached_file *file = cached_file(rpc->op.file);
	struct extent left = bytes_of(rpc), part;
	const struct process *dirtier = NULL;
	const struct range_owner *owner;

	for (; (owner = ranges_first(file->dirty, left, &part)); left.start = part.end) {
		dirtier = dirtier ? dirtier : owner->process;
		tie_run(t->core, rpc, owner->run);
	}
	if (!dirtier && t->ranges->forgot_dirty && rpc->op.rpc.direction == DIRECTION_WRITE) {
		process_drop(g_steal_pointer(&rpc->op.process));
		rpc->op.rpc.io_class = CLASS_UNKNOWN;
	} else if (!dirtier && (rpc->op.process->flags & THREAD_KERNEL)) {
		dirtier = file->last_dirtier;
	}
	if (dirtier) {
		process_hold(dirtier);
		process_drop(rpc->op.process);
		rpc->op.process = dirtier;
	}
	if (rpc->op.rpc.direction == DIRECTION_WRITE)
		ranges_remove(t->ranges, &file->dirty, bytes_of(rpc));
}

static enum direction direction_of(const struct event *ev)
{
	if (ev->rpc.request.offset == OFFSET_UNKNOWN || ev->file_type == FILE_NONE)
		return DIRECTION_NONE;
	return g_str_has_prefix(ev->rpc.request.procedure, "READ") ? DIRECTION_READ
								   : DIRECTION_WRITE;
}

/* Returns the call or fault that causes it, or NULL. */
static struct call_state *assign(struct tasks *t, struct task *task, struct rpc *rpc)
{
	const struct file *file = rpc->op.file;
	bool reads = rpc->op.rpc.direction == DIRECTION_READ;
	struct call_state *call = call_using(task, reads ? file : NULL, !reads);

	if (!file) {
		rpc->op.rpc.io_class = CLASS_METADATA;
		rpc->op.file = file_hold(call ? call->op.file : NULL);
		return call;
	}
	rpc->op.rpc.io_class =
		!reads && (task->thread.flags & THREAD_KERNEL) ? CLASS_WRITEBACK : CLASS_SYSCALL;
	if (call && call->op.file == file && (call->op.call.mode & MODE_DIRECT))
		return call;
	if (reads)
		return assign_read(t, task, rpc);
	if (rpc->op.rpc.direction == DIRECTION_WRITE || !call)
		assign_write(t, rpc);
	return call;
}

void rpc_on_begin(struct rpcs *r, const struct event *ev)
{
	struct core *core = r->tasks->core;
	struct task *task = task_of(r->tasks, ev);
	struct rpc *rpc = find(r, ev);
	struct call_state *call;

	if (rpc)
		forget(r, rpc);
	rpc = xcalloc(1, sizeof(*rpc));
	rpc->client = ev->rpc.client;
	rpc->op = (struct op){
		.kind = OP_RPC,
		.start_ns = core->now_ns,
		.process = process_hold(task->thread.process),
		.file = file_hold(file_of(&core->files, ev)),
		.tid = task->thread.tid,
		.rpc = { .request = ev->rpc.request, .direction = direction_of(ev) },
	};
	call = assign(r->tasks, task, rpc);
	rpc->call = ref_hold(call ? call->ref : NULL);
	rpc->op.background = (core->layers & LAYER_SYSCALL) && (!call || call_is_fault(call));
	map_insert(&r->by_id, &rpc->node, ev->rpc.id);
	list_append(&r->all, &rpc->age);
}

struct delivery {
	const struct rpc *rpc;
	uint32_t page_size;
};

/* A call does not wait for its own readahead. */
static void tell(const struct delivery *d, struct call_state *call, bool foreign)
{
	const struct op *op = &d->rpc->op;

	if (op->rpc.direction == DIRECTION_READ && call->op.file == op->file) {
		if (!extent_overlaps(extent_round(call_bytes(call), d->page_size),
				     bytes_of(d->rpc)))
			return;
		call_add_miss(call, bytes_of(d->rpc));
	}
	call_add_wait(call, &(struct wait){ .time = { op->start_ns, op->end_ns },
					    .reason = REASON_NETWORK,
					    .foreign = foreign });
}

static void tell_watcher(void *context, struct call_state *call)
{
	const struct delivery *d = context;

	if (call->first->ref != d->rpc->call && call->ref != d->rpc->call &&
	    (d->rpc->op.rpc.direction == DIRECTION_READ
		     ? call->op.call.op != IO_SYNC
		     : call->syncs && extent_overlaps(call->sync_bytes, bytes_of(d->rpc))))
		tell(d, call, true);
}

static void tell_waiters(struct tasks *t, const struct rpc *rpc)
{
	struct delivery d = { rpc, t->core->page_size };

	if (rpc->call && rpc->call->call)
		tell(&d, page_read_waiter(rpc->call->call, rpc->op.file), false);
	if (rpc->op.file && rpc->op.rpc.io_class != CLASS_METADATA)
		watchers_visit(t, rpc->op.file, bytes_of(rpc), tell_watcher, &d);
}

/* An RPC may wait long behind others. It is stuck only if they get no replies either. */
static void judge(struct rpcs *r, struct op *op)
{
	uint32_t slot = op->rpc.mount ? op->rpc.mount->index + 1 : 0;
	uint64_t *replied_ns, silent_ns;

	while (r->replied_ns.count <= slot)
		*vec_push(&r->replied_ns, uint64_t) = 0;
	replied_ns = vec_at(&r->replied_ns, uint64_t, slot);
	silent_ns = op->end_ns - MAX(op->start_ns, *replied_ns);
	if (silent_ns >= STUCK_NS && !op->unsure)
		op->rpc.stuck = (struct stuck){ op->end_ns - op->start_ns, silent_ns, NULL,
						DEPTH_NFS, op->incomplete && !r->ends_are_seen };
	if (!op->incomplete)
		*replied_ns = op->end_ns;
}

static void hand_over(struct rpcs *r, struct rpc *rpc)
{
	struct core *core = r->tasks->core;
	struct op *op = &rpc->op;

	op->end_ns = core->now_ns;
	op->unsure = core_lost_since(core, op->start_ns);
	op->rpc.mount = mount_of_client(&core->mounts, rpc->client);
	if (!op->rpc.mount && op->file && op->rpc.io_class != CLASS_METADATA)
		op->rpc.mount = op->file->mount;
	judge(r, op);
	if (!op->unsure)
		tell_waiters(r->tasks, rpc);
	if (rpc->call)
		handover_cause(&core->handover, rpc->call, LINK_EXACT);
	for (uint32_t i = 0; i < rpc->run_count; i++)
		handover_cause(&core->handover, rpc->runs[i], LINK_EXACT);
	handover_op(&core->handover, op, NULL);
}

void rpc_on_reply(struct rpcs *r, const struct event *ev)
{
	struct rpc *rpc = find(r, ev);
	struct op_rpc *result = rpc ? &rpc->op.rpc : NULL;

	if (!rpc) {
		r->tasks->core->loss.counts[LOSS_UNMATCHED_COMPLETIONS]++;
		return;
	}
	if (ev->text)
		rpc_request_name(&result->request, ev->text);
	result->reply = ev->rpc.reply;
	result->readahead_bytes = MIN(result->readahead_bytes, result->reply.done_bytes);
	hand_over(r, rpc);

	/* Should it be made again, that is for what is left. */
	rpc->replied = true;
	rpc->op.start_ns = rpc->op.end_ns;
	result->stuck = (struct stuck){ 0 };
	result->readahead_bytes = 0;
	if (result->direction != DIRECTION_NONE &&
	    result->reply.done_bytes < result->request.size_bytes) {
		result->request.offset += result->reply.done_bytes;
		result->request.size_bytes -= result->reply.done_bytes;
	}
}

void rpc_on_end(struct rpcs *r, const struct event *ev)
{
	struct rpc *rpc = find(r, ev);

	if (rpc)
		forget(r, rpc);
}

uint64_t rpcs_abandon_oldest(struct rpcs *r, uint32_t keep)
{
	uint64_t abandoned = 0;

	for (; r->by_id.count > keep; abandoned++) {
		struct rpc *rpc = container_of(list_pop(&r->all), struct rpc, age);

		rpc->op.incomplete = true;
		if (!rpc->replied)
			hand_over(r, rpc);
		forget(r, rpc);
	}
	return abandoned;
}

uint64_t rpcs_oldest_ns(const struct rpcs *r)
{
	return list_empty(&r->all) ? TIME_UNKNOWN
				   : container_of(r->all.next, struct rpc, age)->op.start_ns;
}

void rpcs_clear(struct rpcs *r)
{
	map_clear(&r->by_id);
	vec_free(&r->replied_ns);
}

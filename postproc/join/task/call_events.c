/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * call_events.c - follow calls through their events. call_result.c turns them into operations.
 */
#include "join/state.h"

/* A pause is given in ticks, and the task must then get a CPU again. */
#define PAUSE_SLACK_NS 20000000

static enum io_op op_of(enum call call)
{
	switch (call) {
	case CALL_OPEN:
	case CALL_OPENAT:
	case CALL_OPENAT2:
	case CALL_CREAT:
		return IO_OPEN;
	case CALL_CLOSE:
		return IO_CLOSE;
	case CALL_WRITE:
	case CALL_PWRITE64:
	case CALL_WRITEV:
	case CALL_PWRITEV:
	case CALL_PWRITEV2:
		return IO_WRITE;
	case CALL_FSYNC:
	case CALL_FDATASYNC:
	case CALL_SYNC_FILE_RANGE:
	case CALL_SYNC:
	case CALL_SYNCFS:
	case CALL_MSYNC:
		return IO_SYNC;
	default:
		return IO_READ;
	}
}

static struct call_state *current_call(const struct thread *thread)
{
	if (thread->call)
		return thread->call;
	return thread->async ? thread->async->call : NULL;
}

struct call_state *call_using(const struct thread *thread, const struct file *file, bool write)
{
	struct call_state *call = current_call(thread);

	/* After a loss the thread may have left the call long ago. */
	if (!call || call->op.unsure)
		return NULL;
	if (call->second && write && (!file || file == call->second->op.file))
		return call->second;
	if (!file || file == call->op.file || file->type != FILE_REGULAR)
		return call;

	/* A call's buffer may be a mapped file, and a submitter has gone on to other things. */
	return file == thread->fault || call->op.call.async ? NULL : call;
}

struct extent call_bytes(const struct call_state *call)
{
	const struct op_call *c = &call->op.call;

	if (c->offset == OFFSET_UNKNOWN || (c->op == IO_WRITE && (c->mode & MODE_APPEND)))
		return EXTENT_ALL;
	return extent_of(c->offset, c->size_bytes);
}

static void set_file(struct call_state *call, const struct file *file)
{
	call->op.file = file_hold(file);
	if (file && file->path) {
		path_drop(call->op.call.path);
		call->op.call.path = path_hold(file->path);
	}
}

static void start_sync(struct join *j, struct call_state *call, const struct file *file,
		       struct extent bytes)
{
	call->syncs = true;
	call->sync_bytes = bytes;
	waits_watch(j, call, file);
}

static struct extent sync_extent(uint64_t offset, uint64_t size_bytes)
{
	if (offset == OFFSET_UNKNOWN)
		return EXTENT_ALL;
	return extent_of(offset, size_bytes ? size_bytes : UINT64_MAX);
}

/* Starts to look for the I/O that the call will wait for. */
static void watch(struct join *j, struct call_state *call)
{
	const struct op_call *c = &call->op.call;

	if (c->call == CALL_SYNC_FILE_RANGE)
		start_sync(j, call, call->op.file, sync_extent(c->offset, c->size_bytes));
	else if (c->op == IO_SYNC)
		start_sync(j, call, call->op.file, EXTENT_ALL);
	else if (c->op == IO_WRITE && (c->mode & MODE_SYNC))
		start_sync(j, call, call->op.file, call_bytes(call));
	else if (c->op == IO_READ && !(c->mode & MODE_DIRECT))
		waits_watch(j, call, call->op.file);
}

static struct call_state *new_call(struct join *j, const struct thread *thread,
				   const struct event *ev)
{
	struct call_state *call = pool_get(&j->calls.pool, sizeof(*call));
	struct op_call *c = &call->op.call;

	call->ref = ref_new(j);
	call->ref->call = call->first = call;
	call->spans = vec_over(call->first_spans);
	call->waits = vec_over(call->first_waits);
	call->op.kind = OP_CALL;
	call->op.start_ns = j->now_ns;
	call->op.unsure = join_lost_since(j, j->now_ns);
	call->op.process = process_hold(thread->process);
	call->op.tid = thread->tid;
	c->call = ev->call.call;
	c->fd = ev->call.fd;
	c->mode = ev->call.mode;
	c->flags = ev->call.flags;
	c->offset = ev->call.offset;
	c->size_bytes = ev->call.size_bytes;
	set_file(call, file_of(j, ev));
	return call;
}

static struct call_state *start_call(struct join *j, struct thread *thread, const struct event *ev,
				     enum io_op op)
{
	struct call_state *call = new_call(j, thread, ev);

	call->op.call.op = op;
	if (thread->previous)
		call->op.call.previous = &ref_hold(thread->previous)->pub;
	list_append(&j->calls.all, &call->age);
	j->calls.count++;
	watch(j, call);
	return call;
}

void call_on_enter(struct join *j, const struct event *ev)
{
	struct thread *thread = thread_of(j, ev);

	if (thread->call)
		call_abandon(j, thread->call);
	thread_move_on(j, thread);
	if (ev->call.call == CALL_UNKNOWN)
		return;
	thread->call = start_call(j, thread, ev, op_of(ev->call.call));
	thread->call->thread = thread;
	if (!thread->call->op.call.path)
		thread->call->op.call.path = path_new(ev->text);
}

void call_on_target(struct join *j, const struct event *ev)
{
	struct thread *thread = thread_of(j, ev);
	struct call_state *call = thread->call;
	struct call_state *target;

	if (!call || call->op.call.op != IO_READ || call->second || ev->file_type == FILE_NONE)
		return;
	if (call->op.file) {
		target = call->second = new_call(j, thread, ev);
		target->first = call;
		target->op.start_ns = call->op.start_ns;
		target->op.call.call = call->op.call.call;
		target->op.call.flags = call->op.call.flags;
		target->op.call.size_bytes = call->op.call.size_bytes;
		target->op.call.second_half = true;
	} else {
		target = call;
		set_file(target, file_of(j, ev));
		target->op.call.fd = ev->call.fd;
		target->op.call.mode = ev->call.mode;
		target->op.call.offset = ev->call.offset;
	}
	target->op.call.op = IO_WRITE;
	watch(j, target);
}

void call_on_vfs(struct join *j, const struct event *ev)
{
	const struct file *file = file_of(j, ev);
	struct call_state *call = call_using(thread_of(j, ev), file, ev->call.op != IO_READ);

	if (!call || !file)
		return;
	if (ev->call.op == IO_SYNC) {
		if (call->op.call.call == CALL_MSYNC && !call->op.file) {
			set_file(call, file);
			call->op.call.offset = ev->call.offset;
		}
		start_sync(j, call, file, sync_extent(ev->call.offset, ev->call.size_bytes));
	} else if (file == call->op.file && ev->call.op == call->op.call.op && !call->positioned &&
		   !call->op.call.async) {
		call->positioned = true;
		if (call->op.call.offset != ev->call.offset) {
			call->op.call.offset = ev->call.offset;
			watch(j, call);
		}
	}
}

/* Returns false for an open of something that is not traced, such as a terminal. */
static bool note_opened(struct join *j, struct call_state *call, const struct event *ev)
{
	struct op_call *c = &call->op.call;
	const struct file *file = ev->result.value < 0 ? NULL : file_of(j, ev);

	if (!c->path)
		c->path = path_new(ev->text);
	c->fd = file ? (int32_t)ev->result.value : -1;
	file_drop(call->op.file);
	set_file(call, file);
	return file || ev->result.value < 0;
}

void call_on_exit(struct join *j, const struct event *ev)
{
	struct thread *thread = thread_of(j, ev);
	struct call_state *call = thread->call;

	if (call && j->now_ns - call->op.start_ns != ev->result.elapsed_ns) {
		call_abandon(j, call);
		call = NULL;
	}
	thread_move_on(j, thread);
	if (!call) {
		j->loss.unmatched_completions++;
		return;
	}
	if (call->op.call.op == IO_OPEN && !note_opened(j, call, ev)) {
		call_discard(j, call);
		return;
	}
	if (ev->result.offset != OFFSET_UNKNOWN)
		(call->second ? call->second : call)->op.call.offset = ev->result.offset;
	call_finish(j, call, ev->result.value);
}

static struct call_state *find_async(struct join *j, uint64_t id)
{
	struct map_node *node = map_find(&j->calls.async, id);

	return node ? container_of(node, struct call_state, node) : NULL;
}

/* io_uring tries again from a worker, or for the rest of a short read. */
static bool is_retry(struct join *j, const struct call_state *call, const struct event *ev)
{
	struct extent bytes = call_bytes(call);

	return !call->op.unsure && call->op.file == file_of(j, ev) &&
	       call->op.call.op == ev->call.op && ev->call.offset >= bytes.start &&
	       ev->call.offset <= bytes.end;
}

void call_on_submit(struct join *j, const struct event *ev)
{
	struct thread *thread = thread_of(j, ev);
	struct call_state *call = find_async(j, ev->call.id);

	if (call && !is_retry(j, call, ev)) {
		call_abandon(j, call);
		call = NULL;
	}
	thread_move_on(j, thread);
	if (ev->call.call == CALL_UNKNOWN || ev->call.op > IO_SYNC)
		return;
	if (!call) {
		call = start_call(j, thread, ev, ev->call.op);
		call->op.call.async = true;
		map_insert(&j->calls.async, &call->node, ev->call.id);
	}
	call->direct_bytes = 0;
	thread->async = ref_hold(call->ref);
}

void call_on_done(struct join *j, const struct event *ev)
{
	struct call_state *call = find_async(j, ev->result.id);

	/* Ids are reused at once, so across a loss this may be the end of another request. */
	if (call && call->op.unsure) {
		call_abandon(j, call);
		call = NULL;
	}
	if (call)
		call_finish(j, call, ev->result.value);
	else
		j->loss.unmatched_completions++;
}

void call_end_pause(struct join *j, struct call_state *call)
{
	if (!call->pause.end)
		return;
	call->pause.end = MIN(call->pause.end, j->now_ns);
	call_add_span(j, call, PART_THROTTLED, call->pause);
	call->pause.end = 0;
}

void call_on_throttle(struct join *j, const struct event *ev)
{
	struct call_state *call = call_using(thread_of(j, ev), NULL, false);

	if (!call)
		return;
	call_end_pause(j, call);
	call->pause = extent_of(j->now_ns, add_capped(ev->throttle.pause_ns, PAUSE_SLACK_NS));
}

static void abandon_oldest(struct join *j)
{
	call_abandon(j, container_of(list_pop(&j->calls.all), struct call_state, age));
}

void calls_trim(struct join *j)
{
	for (; j->calls.count > MAX_CALLS; j->loss.evicted_operations++)
		abandon_oldest(j);
}

void calls_clear(struct join *j)
{
	while (!list_empty(&j->calls.all))
		abandon_oldest(j);
	map_clear(&j->calls.async);
	pool_clear(&j->calls.pool);
}

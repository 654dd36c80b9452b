/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * call_events.c - start calls, learn their files and offsets, and end them.
 */
#include "join/task/call_events.h"

#include <string.h>

#include "join/task/call_result.h"
#include "join/task/watchers.h"

/* A pause is given in ticks, and the task must then get a CPU again. */
#define PAUSE_SLACK_NS 20000000

static void set_file(struct call_state *call, const struct file *file)
{
	call->op.file = file_hold(file);
	if (file && file->path) {
		path_drop(call->op.call.path);
		call->op.call.path = path_hold(file->path);
	}
}

/* Makes the call watch this file, which may be NULL, in place of any other. */
static void watch_file(struct tasks *t, struct call_state *call, const struct file *file)
{
	if (call_syncs_file_systems(call->op.call.call)) {
		if (!list_linked(&call->watch))
			list_append(&t->wide_syncs, &call->watch);
	} else if (file) {
		watchers_add(t, call, file);
	}
}

static void start_sync(struct tasks *t, struct call_state *call, const struct file *file,
		       struct extent bytes)
{
	call->syncs = true;
	call->sync_bytes = bytes;
	watch_file(t, call, file);
}

static struct extent sync_extent(uint64_t offset, uint64_t size_bytes)
{
	if (offset == OFFSET_UNKNOWN)
		return EXTENT_ALL;
	return extent_of(offset, size_bytes ? size_bytes : UINT64_MAX);
}

/* Starts to look for the I/O that the call will wait for. */
static void watch(struct tasks *t, struct call_state *call)
{
	const struct op_call *c = &call->op.call;

	if (call_infos[c->call].syncs == SYNCS_RANGE)
		start_sync(t, call, call->op.file, sync_extent(c->offset, c->size_bytes));
	else if (c->op == IO_SYNC)
		start_sync(t, call, call->op.file, EXTENT_ALL);
	else if (c->op == IO_WRITE && (c->mode & MODE_SYNC))
		start_sync(t, call, call->op.file, call_bytes(call));
	else if (c->op == IO_READ && !(c->mode & MODE_DIRECT))
		watch_file(t, call, call->op.file);
}

static struct call_state *new_call(struct tasks *t, const struct task *task, const struct event *ev)
{
	struct call_state *call =
		pool_take(&t->pool, sizeof(*call), offsetof(struct call_state, first_waits));
	struct op_call *c = &call->op.call;

	call->ref = ref_new(&t->core->handover);
	call->ref->call = call->first = call;
	wait_log_init(&call->waits, &call->first_waits, &t->stretch_room, &c->timing,
		      t->core->now_ns);
	call->misses = vec_over(call->first_misses);
	call->op.kind = OP_CALL;
	call->op.start_ns = t->core->now_ns;
	call->op.unsure = core_lost_since(t->core, t->core->now_ns);
	call->op.process = process_hold(task->thread.process);
	call->op.tid = task->thread.tid;
	c->call = ev->call.call;
	c->fd = ev->call.fd;
	c->mode = ev->call.mode;
	c->flags = ev->call.flags;
	c->offset = ev->call.offset;
	c->size_bytes = ev->call.size_bytes;
	set_file(call, file_of(&t->core->files, ev));
	return call;
}

/* The thread does something else, so whatever it was in has ended unseen. */
static void leave_call(struct tasks *t, struct task *task)
{
	if (task->call)
		call_abandon(t, task->call);
	task_move_on(t, task);
}

static struct call_state *start_call(struct tasks *t, struct task *task, const struct event *ev,
				     enum io_op op)
{
	struct call_state *call = new_call(t, task, ev);

	call->op.call.op = op;
	if (task->previous)
		call->op.call.previous = &ref_hold(task->previous)->pub;
	list_append(&t->calls, &call->age);
	t->call_count++;
	watch(t, call);
	return call;
}

void call_on_enter(struct tasks *t, const struct event *ev)
{
	struct task *task = task_of(t, ev);

	leave_call(t, task);
	task->call = start_call(t, task, ev, call_infos[ev->call.call].op);
	task->call->task = task;
	if (!task->call->op.call.path)
		task->call->op.call.path = path_new(ev->text);
}

static struct event as_call(const struct event *ev, uint64_t offset, uint64_t size_bytes)
{
	struct event call = *ev;

	memset(&call.call, 0, sizeof(call.call));
	call.call.call = CALL_FAULT;
	call.call.fd = -1;
	call.call.offset = offset;
	call.call.size_bytes = size_bytes;
	return call;
}

void call_on_fault(struct tasks *t, const struct event *ev)
{
	struct task *task = task_of(t, ev);
	const struct run *dirtied = &task->runs.of[RUN_DIRTY];
	struct event start = as_call(ev, OFFSET_UNKNOWN, t->core->page_size);
	struct call_state *fault;

	/* A pause for dirty pages follows the page that was one too many. */
	if (ev->file_type == FILE_NONE && dirtied->ref) {
		start.file_type = dirtied->file->type;
		start.file = dirtied->file->id;
	}
	if (task->call)
		call_abandon(t, task->call);
	fault = task->call = start_call(t, task, &start, IO_FAULT);
	fault->task = task;
	fault->lingers = true;
	if (fault->op.file) {
		cached_file(fault->op.file)->is_program |= ev->fault.executable;
		fault->op.call.flags =
			cached_file(fault->op.file)->is_program ? FAULT_IN_PROGRAM : 0;
	}
}

void call_on_mapped_page(struct tasks *t, const struct event *ev, bool was_read_ahead)
{
	struct task *task = task_of(t, ev);
	struct event start = as_call(ev, ev->page.offset, ev->page.size_bytes);
	struct call_state *call = task->call, *fault = call;

	if (!call || call->op.unsure || (call->lingers && !call_is_fault(call)))
		return;
	if (!call_is_fault(call)) {
		call_drop_fault(t, call);
		fault = call->fault = new_call(t, task, &start);
		fault->first = call;
		fault->op.call.op = IO_FAULT;
	}
	fault->op.call.offset = ev->page.offset;
	if (was_read_ahead)
		fault->op.call.flags |= FAULT_READ_AHEAD;
	watch_file(t, fault, fault->op.file);
}

void call_on_end(struct tasks *t, const struct event *ev)
{
	struct call_state *call = task_of(t, ev)->call;

	if (call && call->lingers)
		call_abandon(t, call);
}

void call_on_target(struct tasks *t, const struct event *ev)
{
	struct task *task = task_of(t, ev);
	struct call_state *call = task->call;
	struct call_state *target;

	if (!call || call->op.call.op != IO_READ || call->second || ev->file_type == FILE_NONE)
		return;
	if (call->op.file) {
		target = call->second = new_call(t, task, ev);
		target->first = call;
		target->op.start_ns = call->op.start_ns;
		target->op.call.call = call->op.call.call;
		target->op.call.flags = call->op.call.flags;
		target->op.call.size_bytes = call->op.call.size_bytes;
		target->op.call.second_half = true;
	} else {
		target = call;
		set_file(target, file_of(&t->core->files, ev));
		target->op.call.fd = ev->call.fd;
		target->op.call.mode = ev->call.mode;
		target->op.call.offset = ev->call.offset;
	}
	target->op.call.op = IO_WRITE;
	watch(t, target);
}

/* Returns the path from the root, if the directory that a relative one starts from is known. */
static const char *whole_path(const struct file *directory, const char *text)
{
	if (!directory || !directory->path)
		return path_new(text);
	while (text[0] == '.' && (text[1] == '/' || !text[1]))
		text += 1 + strspn(text + 1, "/");

	g_autofree char *whole = g_build_filename(directory->path, text, NULL);

	return path_new(whole);
}

void call_on_path(struct tasks *t, const struct event *ev)
{
	struct task *task = task_of(t, ev);
	struct call_state *call = call_using(task, NULL, false);
	const struct file *directory = file_of(&t->core->files, ev);
	const char **path;

	if (!call || (call->op.call.op != IO_METADATA && call->op.call.op != IO_OPEN))
		return;
	path = ev->path.second ? &call->op.call.second_path : &call->op.call.path;
	path_drop(*path);
	*path = whole_path(directory, ev->text);
	if (ev->path.second)
		return;
	if (!(task->thread.flags & THREAD_OWN_ROOT))
		call->op.call.mount = mount_of_path(&t->core->mounts, *path, t->core->now_ns);
	if (!call->op.call.mount && directory)
		call->op.call.mount = directory->mount;
}

void call_on_vfs(struct tasks *t, const struct event *ev)
{
	const struct file *file = file_of(&t->core->files, ev);
	struct call_state *call = call_using(task_of(t, ev), file, ev->call.op != IO_READ);

	if (!call || !file)
		return;
	if (ev->call.op == IO_SYNC) {
		if (call_infos[call->op.call.call].syncs == SYNCS_MAPPING && !call->op.file) {
			set_file(call, file);
			call->op.call.offset = ev->call.offset;
		}
		start_sync(t, call, file, sync_extent(ev->call.offset, ev->call.size_bytes));
	} else if (file == call->op.file && ev->call.op == call->op.call.op && !call->positioned &&
		   !call->op.call.async) {
		call->positioned = true;
		if (call->op.call.offset != ev->call.offset) {
			call->op.call.offset = ev->call.offset;
			watch(t, call);
		}
	}
}

/* Returns false for an open of something that is not traced, such as a terminal. */
static bool note_opened(struct tasks *t, struct call_state *call, const struct event *ev)
{
	struct op_call *c = &call->op.call;
	const struct file *file = ev->result.value < 0 ? NULL : file_of(&t->core->files, ev);

	if (!c->path)
		c->path = path_new(ev->text);
	c->fd = file ? (int32_t)ev->result.value : -1;
	file_drop(call->op.file);
	set_file(call, file);
	return file || ev->result.value < 0;
}

void call_on_exit(struct tasks *t, const struct event *ev)
{
	struct task *task = task_of(t, ev);
	struct call_state *call = task->call;

	if (call &&
	    (call->lingers || t->core->now_ns - call->op.start_ns != ev->result.elapsed_ns)) {
		call_abandon(t, call);
		call = NULL;
	}
	task_move_on(t, task);
	if (!call) {
		t->core->loss.counts[LOSS_UNMATCHED_COMPLETIONS]++;
		return;
	}
	if (call->op.call.op == IO_OPEN && !note_opened(t, call, ev)) {
		call_discard(t, call);
		return;
	}
	if (ev->result.offset != OFFSET_UNKNOWN)
		(call->second ? call->second : call)->op.call.offset = ev->result.offset;
	if (ev->result.lingers && !call->op.unsure)
		call_linger(t, call, ev->result.value);
	else
		call_finish(t, call, ev->result.value);
}

static struct call_state *find_async(struct tasks *t, uint64_t id)
{
	struct map_node *node = map_find(&t->async, id);

	return node ? container_of(node, struct call_state, node) : NULL;
}

/* io_uring tries again from a worker, or for the rest of a short read. */
static bool is_retry(struct tasks *t, const struct call_state *call, const struct event *ev)
{
	struct extent bytes = call_bytes(call);

	return !call->op.unsure && call->op.file == file_of(&t->core->files, ev) &&
	       call->op.call.op == ev->call.op && ev->call.offset >= bytes.start &&
	       ev->call.offset <= bytes.end;
}

void call_on_submit(struct tasks *t, const struct event *ev)
{
	struct task *task = task_of(t, ev);
	struct call_state *call = find_async(t, ev->call.id);

	call_on_end(t, ev);
	if (call && !is_retry(t, call, ev)) {
		call_abandon(t, call);
		call = NULL;
	}
	task_move_on(t, task);
	if (!call) {
		call = start_call(t, task, ev, ev->call.op);
		call->op.call.async = true;
		map_insert(&t->async, &call->node, ev->call.id);
	}
	call->direct_bytes = 0;
	task->async = ref_hold(call->ref);
}

void call_on_done(struct tasks *t, const struct event *ev)
{
	struct call_state *call = find_async(t, ev->result.id);

	/* Ids are reused at once, so across a loss this may be the end of another request. */
	if (call && call->op.unsure) {
		call_abandon(t, call);
		call = NULL;
	}
	if (call)
		call_finish(t, call, ev->result.value);
	else
		t->core->loss.counts[LOSS_UNMATCHED_COMPLETIONS]++;
}

void call_on_throttle(struct tasks *t, const struct event *ev)
{
	struct task *task = task_of(t, ev);
	struct call_state *call = call_using(task, NULL, false);

	task->dirty_limit_bytes = ev->throttle.limit_bytes;
	/* The host's follows its free memory, and may have been read a moment earlier. */
	task->dirty_limit_is_cgroups =
		ev->throttle.limit_bytes < ev->throttle.host_limit_bytes / 8 * 7;
	if (!call)
		return;
	call_end_pause(call, t->core->now_ns);
	call->pause = extent_of(t->core->now_ns, add_capped(ev->throttle.pause_ns, PAUSE_SLACK_NS));
}

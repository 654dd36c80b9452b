/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * page_events.c - make runs and faults of page events, and note each page's first dirtier.
 */
#include "join/task/page_events.h"

#include "join/task/cache_hits.h"
#include "join/task/call_events.h"

static void on_fault(struct tasks *t, struct task *task, const struct file *file,
		     const struct event *ev)
{
	struct op op = {
		.kind = OP_FAULT,
		.start_ns = t->core->now_ns,
		.end_ns = t->core->now_ns,
		.background = true,
		.process = task->thread.process,
		.file = file,
		.tid = task->thread.tid,
		.page = { PAGE_FAULT, CLASS_MMAP, ev->page.offset, ev->page.size_bytes, 0 },
	};

	/* Without the sched layer, faults are instants and nothing more, as in release 1.0.0. */
	if (task->fault != file || !t->core->follows_threads) {
		task_move_on(t, task);
		task->fault = file_hold(file);
	}
	if (t->core->follows_threads)
		op.page.readahead_used_bytes = cached_file_touch(
			t->ranges, file, extent_of(ev->page.offset, ev->page.size_bytes));
	call_on_mapped_page(t, ev, op.page.readahead_used_bytes);
	handover_op(&t->core->handover, &op, NULL);
}

/* Writeback that cannot write a page now dirties it again, which does not make it the owner. */
static bool is_redirty(const struct task *task, const struct call_state *call,
		       const struct file *file, struct extent bytes)
{
	struct extent part;

	if (call ? call->op.call.op != IO_SYNC : !(task->thread.flags & THREAD_KERNEL))
		return false;
	return call || ranges_first(cached_file(file)->dirty, bytes, &part);
}

static enum io_class class_outside_call(const struct task *task, const struct file *file,
					enum page_op op)
{
	if (task->thread.flags & THREAD_TRACER)
		return CLASS_TRACER;
	if (task->fault == file)
		return CLASS_MMAP;
	return op == PAGE_DIRTY ? CLASS_WRITEBACK : CLASS_SYSCALL;
}

static void on_activity(struct tasks *t, struct task *task, const struct file *file,
			const struct event *ev)
{
	bool dirty = ev->page.op == PAGE_DIRTY;
	struct call_state *call = call_using(task, file, dirty);
	struct run *run;
	struct run next = {
		.op = ev->page.op,
		.io_class = call ? CLASS_SYSCALL : class_outside_call(task, file, ev->page.op),
		.tid = task->thread.tid,
		.file = file,
		.process = call ? call->op.process : task->thread.process,
		.cause = call ? call->ref : NULL,
		.bytes = extent_of(ev->page.offset, MIN(ev->page.size_bytes, MAX_RUN_BYTES)),
		.time = extent_of(t->core->now_ns, ev->page.duration_ns),
	};

	if (!extent_size(next.bytes) || file_is_metadata(file, call) ||
	    (dirty && is_redirty(task, call, file, next.bytes)))
		return;
	run = runs_extend(t->core, call ? &call->runs : &task->runs, &next);
	/* A kernel thread may only be putting back a page whose true dirtier was forgotten. */
	if (dirty && t->ranges->forgot_dirty && !t->core->has_loop_devices && !call &&
	    (task->thread.flags & THREAD_KERNEL))
		return;
	if (dirty)
		cached_file_dirty(t->ranges, file, next.bytes,
				  (struct range_owner){ run->ref, run->process, t->core->now_ns });
	else if (call && ev->page.op == PAGE_ADD)
		cache_hits_note_added(t, call, file, next.bytes);
}

/* The last close of a removed file frees its pages, which may take long and never sleep. */
static void on_delete(struct tasks *t, const struct file *file, const struct event *ev)
{
	struct task *task = (struct task *)thread_find(&t->core->threads, ev->tid);
	struct call_state *call = task ? task->call : NULL;

	if (call && call->lingers && call->op.call.op == IO_CLOSE && call->op.file == file)
		call->op.end_ns =
			MAX(call->op.end_ns, add_capped(t->core->now_ns, ev->page.duration_ns));
	cached_file_evict(t->ranges, file, extent_of(ev->page.offset, ev->page.size_bytes));
}

void page_on_event(struct tasks *t, const struct event *ev)
{
	const struct file *file = file_of(&t->core->files, ev);
	struct task *task;

	if (!file)
		return;
	if (ev->page.op == PAGE_DELETE) {
		on_delete(t, file, ev);
		return;
	}
	task = task_of(t, ev);
	if (task->call)
		call_end_pause(task->call, t->core->now_ns);
	if (ev->page.op == PAGE_FAULT)
		on_fault(t, task, file, ev);
	else
		on_activity(t, task, file, ev);
}

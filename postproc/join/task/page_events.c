/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * page_events.c - gather page events into runs, and remember each dirty page's first dirtier.
 */
#include "join/state.h"

/* The schema counts a run's pages in 32 bits. */
#define MAX_RUN_BYTES (1ULL << 40)

void run_close(struct join *j, struct run *run)
{
	struct op op;

	if (!run->open)
		return;
	run->open = false;
	run->ref->run = NULL;
	op = (struct op){
		.kind = OP_PAGE,
		.start_ns = run->time.start,
		.end_ns = run->time.end,
		.unsure = join_lost_since(j, run->time.start),
		.background = !run->cause,
		.process = run->process,
		.file = run->file,
		.tid = run->tid,
		.page = { run->op, run->io_class, run->bytes.start, extent_size(run->bytes) },
	};
	if (run->cause)
		handover_cause(j, run->cause, LINK_EXACT);
	handover_op(j, &op, run->ref);
}

static void run_end(struct join *j, struct run *run)
{
	if (!run->ref)
		return;
	run_close(j, run);
	ref_drop(j, run->ref);
	file_drop(run->file);
	process_drop(run->process);
	run->ref = NULL;
}

void runs_end(struct join *j, struct runs *runs)
{
	if (!runs->any)
		return;
	for (size_t i = 0; i < RUN_KINDS; i++)
		run_end(j, &runs->of[i]);
	runs->any = false;
}

static bool continues(const struct run *run, const struct run *next)
{
	return run->open && run->op == next->op && run->file == next->file &&
	       run->io_class == next->io_class && run->bytes.end == next->bytes.start &&
	       next->bytes.end - run->bytes.start <= MAX_RUN_BYTES;
}

static struct run *extend(struct join *j, struct runs *runs, const struct run *next)
{
	size_t kind = next->op == PAGE_ADD ? RUN_ADD : RUN_DIRTY;
	struct run *run;

	if (next->op == PAGE_READAHEAD_SYNC || next->op == PAGE_READAHEAD_ASYNC)
		kind = RUN_READAHEAD;
	run = &runs->of[kind];
	if (continues(run, next)) {
		run->bytes.end = next->bytes.end;
		run->time.end = MAX(run->time.end, next->time.end);
		return run;
	}
	run_end(j, run);
	*run = *next;
	run->open = runs->any = true;
	run->ref = ref_new(j);
	run->ref->run = run->cause ? NULL : run;
	file_hold(run->file);
	process_hold(run->process);
	if (kind == RUN_READAHEAD)
		run_close(j, run);
	return run;
}

static void on_fault(struct join *j, struct thread *thread, const struct file *file,
		     const struct event *ev)
{
	struct op op = {
		.kind = OP_FAULT,
		.start_ns = j->now_ns,
		.end_ns = j->now_ns,
		.background = true,
		.process = thread->process,
		.file = file,
		.tid = thread->tid,
		.page = { PAGE_FAULT, CLASS_MMAP, ev->page.offset, ev->page.size_bytes },
	};

	thread_move_on(j, thread);
	thread->fault = file_hold(file);
	handover_op(j, &op, NULL);
}

/* Writeback that cannot write a page now dirties it again, which does not make it the owner. */
static bool is_redirty(const struct thread *thread, const struct call_state *call,
		       const struct file *file, struct extent bytes)
{
	struct extent part;

	if (call ? call->op.call.op != IO_SYNC : !(thread->flags & THREAD_KERNEL))
		return false;
	return call || ranges_first(file_state(file)->dirty, bytes, &part);
}

static void note_dirtier(struct join *j, const struct run *run, struct extent bytes)
{
	struct file_state *file = file_state(run->file);

	ranges_put(j, &file->dirty, bytes,
		   (struct range_owner){ run->ref, run->process, j->now_ns });
	process_hold(run->process);
	process_drop(file->last_dirtier);
	file->last_dirtier = run->process;
}

static enum io_class class_outside_call(const struct thread *thread, const struct file *file,
					enum page_op op)
{
	if (thread->flags & THREAD_TRACER)
		return CLASS_TRACER;
	if (thread->fault == file)
		return CLASS_MMAP;
	return op == PAGE_DIRTY ? CLASS_WRITEBACK : CLASS_SYSCALL;
}

static void on_activity(struct join *j, struct thread *thread, const struct file *file,
			const struct event *ev)
{
	bool dirty = ev->page.op == PAGE_DIRTY;
	struct call_state *call = call_using(thread, file, dirty);
	struct run *run;
	struct run next = {
		.op = ev->page.op,
		.io_class = call ? CLASS_SYSCALL : class_outside_call(thread, file, ev->page.op),
		.tid = thread->tid,
		.file = file,
		.process = call ? call->op.process : thread->process,
		.cause = call ? call->ref : NULL,
		.bytes = extent_of(ev->page.offset, MIN(ev->page.size_bytes, MAX_RUN_BYTES)),
		.time = extent_of(j->now_ns, ev->page.duration_ns),
	};

	if (!extent_size(next.bytes) || file_is_metadata(file, call) ||
	    (dirty && is_redirty(thread, call, file, next.bytes)))
		return;
	run = extend(j, call ? &call->runs : &thread->runs, &next);
	if (dirty)
		note_dirtier(j, run, next.bytes);
	else if (call && ev->page.op == PAGE_ADD && !join_sees_reads_of(j, file))
		call_add_miss(j, call, next.bytes);
}

void page_on_event(struct join *j, const struct event *ev)
{
	const struct file *file = file_of(j, ev);
	struct thread *thread;

	if (!file)
		return;
	if (ev->page.op == PAGE_DELETE) {
		struct extent bytes = extent_of(ev->page.offset, ev->page.size_bytes);

		ranges_remove(j, &file_state(file)->dirty, bytes);
		ranges_remove(j, &file_state(file)->unread, bytes);
		return;
	}
	thread = thread_of(j, ev);
	if (thread->call)
		call_end_pause(j, thread->call);
	if (ev->page.op == PAGE_FAULT)
		on_fault(j, thread, file, ev);
	else
		on_activity(j, thread, file, ev);
}

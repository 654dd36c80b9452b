/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * page_reads.c - a read asks for its own pages, and a fault for one.
 */
#include "join/task/page_reads.h"

/*
 * Only faults show the use of a mapping, and few of its pages have one. Programs are run here and
 * there, and a file that is first touched at its start is mostly read on from there.
 */
static bool shows_its_use(const struct call_state *fault, const struct file *file)
{
	return !cached_file(file)->is_program && fault->op.call.offset;
}

struct page_read page_read_begin(struct tasks *t, struct task *task, const struct file *file,
				 struct extent bytes)
{
	struct call_state *call = call_using(task, file, false);
	struct page_read read = { call, call ? &call->runs : &task->runs,
				  call ? call->op.process : task->thread.process, CLASS_SYSCALL,
				  bytes };

	if (!call && task->fault == file) {
		read.io_class = CLASS_MMAP;
		read.call = call = fault_using(task, file) ? task->call : NULL;
	}
	if (!call && (task->thread.flags & THREAD_TRACER))
		read.io_class = CLASS_TRACER;
	if (!call || call->op.file != file ||
	    (call_is_fault(call) ? !shows_its_use(call, file) : call->op.call.op != IO_READ))
		return read;

	struct extent asked = extent_round(call_bytes(call), t->core->page_size);

	read.asked.start = CLAMP(asked.start, bytes.start, bytes.end);
	read.asked.end = CLAMP(asked.end, read.asked.start, bytes.end);
	ranges_put(t->ranges, &cached_file(file)->unread,
		   (struct extent){ bytes.start, read.asked.start }, (struct range_owner){ 0 });
	ranges_put(t->ranges, &cached_file(file)->unread,
		   (struct extent){ read.asked.end, bytes.end }, (struct range_owner){ 0 });
	return read;
}

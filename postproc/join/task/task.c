/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * task.c - find the call that an event belongs to.
 */
#include "join/task/task.h"

static struct call_state *current_call(const struct task *task)
{
	if (task->call)
		return task->call;
	return task->async ? task->async->call : NULL;
}

struct call_state *call_using(const struct task *task, const struct file *file, bool write)
{
	struct call_state *call = current_call(task);

	/* After a loss the thread may have left the call long ago. */
	if (!call || call->op.unsure)
		return NULL;
	/* What a fault does to its file's pages is no call's. */
	if (call->lingers)
		return file && file->type == FILE_REGULAR ? NULL : call;
	if (call->second && write && (!file || file == call->second->op.file))
		return call->second;
	if (file && file == task->fault && call->op.call.op == IO_METADATA)
		return NULL; /* mmap has populated the mapping */
	if (!file || file == call->op.file || file->type != FILE_REGULAR)
		return call;

	/* A call's buffer may be a mapped file, and a submitter has gone on to other things. */
	return file == task->fault || call->op.call.async ? NULL : call;
}

struct call_state *fault_using(const struct task *task, const struct file *file)
{
	struct call_state *call = task->call && !task->call->op.unsure ? task->call : NULL;

	if (call && !call_is_fault(call))
		call = call->fault;
	return call && call->op.file == file && task->fault == file ? call : NULL;
}

static void forget_activity(struct tasks *t, struct task *task)
{
	ref_drop(&t->core->handover, task->async);
	task->async = NULL;
	file_drop(task->fault);
	task->fault = NULL;
	runs_end(t->core, &task->runs);
}

void task_move_on(struct tasks *t, struct task *task)
{
	if (task->async || task->fault || task->runs.any)
		forget_activity(t, task);
}

bool tasks_syncing(const struct tasks *t, const struct file *file)
{
	list_each (node, &t->wide_syncs) {
		if (call_syncs_device(container_of(node, struct call_state, watch), file->id.dev))
			return true;
	}
	return false;
}

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * task_events.c - keep what a task is doing in step with its thread's life.
 */
#include "join/task/task_events.h"

#include "join/task/call_result.h"

/* Ends whatever it was doing, since it will never come back to that. */
static void stop(struct tasks *t, struct task *task)
{
	if (task->call)
		call_abandon(t, task->call);
	task_move_on(t, task);
}

static void forget(void *context, struct thread *thread)
{
	struct tasks *t = context;
	struct task *task = (struct task *)thread;

	stop(t, task);
	ref_drop(&t->core->handover, task->previous);
	wait_queue_drop(task->commit);
	sleep_list_clear(&task->history);
	sleep_list_clear(&task->wakes);
}

void tasks_init(struct tasks *t, struct core *core, struct ranges *ranges)
{
	t->core = core;
	t->ranges = ranges;
	t->stretch_room = MAX_STRETCHES;
	list_init(&t->calls);
	list_init(&t->wide_syncs);
	threads_init(&core->threads, (struct thread_user){ sizeof(struct task), forget, t });
}

void task_on_thread(struct tasks *t, const struct event *ev)
{
	struct task *task = (struct task *)thread_name(&t->core->threads, ev);

	task->is_jbd2 =
		((ev->thread.flags & THREAD_KERNEL) || (t->core->lacks & LACKS_THREAD_FLAGS)) &&
		strncmp(ev->thread.comm, "jbd2/", strlen("jbd2/")) == 0;
}

void task_on_fork(struct tasks *t, const struct event *ev)
{
	struct task *parent = task_of(t, ev);
	struct task *child = (struct task *)thread_fork(&t->core->threads, &parent->thread, ev);

	if (child)
		child->previous = ref_hold(parent->previous);
}

/* A thread that execs takes over its leader's tid. */
void task_on_exec(struct tasks *t, const struct event *ev)
{
	struct threads *threads = &t->core->threads;
	struct task *task = task_of(t, ev);
	struct task *old = (struct task *)thread_find(threads, ev->exec.old_tid);

	task_move_on(t, task);
	thread_revive(threads, &task->thread);
	thread_forget_title(&task->thread);
	if (old && old != task) {
		ref_drop(&t->core->handover, task->previous);
		task->previous = ref_hold(old->previous);
		thread_remove(threads, &old->thread);
	}
}

void task_on_exit(struct tasks *t, const struct event *ev)
{
	struct thread *thread = thread_find(&t->core->threads, ev->tid);

	if (!thread || thread->exited)
		return;
	stop(t, (struct task *)thread);
	thread_exit(&t->core->threads, thread, t->core->now_ns);
}

void task_on_file_name(struct tasks *t, const struct event *ev)
{
	struct core *core = t->core;
	const struct file *file = file_of(&core->files, ev);
	const char *old_path;

	if (!file || !ev->text || !ev->text[0] || (file->path && (ev->name.flags & NAME_STAND_IN)))
		return;
	old_path = file_set_name(&core->files, file, ev);
	if (ev->name.flags & NAME_RENAMED) {
		struct op op = {
			.kind = OP_RENAME,
			.start_ns = core->now_ns,
			.end_ns = core->now_ns,
			.process = task_of(t, ev)->thread.process,
			.tid = ev->tid,
			.file = file,
			.old_path = old_path,
		};

		handover_op(&core->handover, &op, NULL);
	}
	path_drop(old_path);
}

void tasks_on_gap(struct tasks *t)
{
	list_each (node, &t->calls) {
		struct call_state *call = container_of(node, struct call_state, age);

		call->op.unsure = call_goes_on(call) || call_is_fault(call);
		if (!call_goes_on(call))
			call_abandon(t, call);
	}
}

static uint64_t oldest_run_ns(const struct list *threads)
{
	uint64_t oldest_ns = TIME_UNKNOWN;

	list_each (node, threads) {
		const struct runs *runs =
			&((struct task *)container_of(node, struct thread, age))->runs;

		for (const struct run *run = runs->of; run < runs->of + RUN_KINDS; run++)
			if (run->open)
				oldest_ns = MIN(oldest_ns, run->time.start);
	}
	return oldest_ns;
}

uint64_t tasks_oldest_ns(const struct tasks *t, bool with_locks, bool with_runs)
{
	const struct threads *threads = &t->core->threads;
	uint64_t oldest_ns = TIME_UNKNOWN;

	if (with_runs)
		oldest_ns = MIN(oldest_run_ns(&threads->alive), oldest_run_ns(&threads->exited));
	list_each (node, &t->calls) {
		const struct op *op = &container_of(node, struct call_state, age)->op;

		if (!(op->file && op->file->fs == FS_PSEUDO) &&
		    (with_locks || !call_infos[op->call.call].takes_file_lock))
			return MIN(oldest_ns, op->start_ns);
	}
	return oldest_ns;
}

void tasks_clear(struct tasks *t)
{
	calls_abandon_oldest(t, 0);
	map_clear(&t->async);
	map_clear(&t->cells);
	pool_clear(&t->pool);
	threads_clear(&t->core->threads);
}

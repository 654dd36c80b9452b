/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * sleeps.c - make a thread's absence a sleep and a wait for the CPU, each with its holders.
 *
 * A waker's event comes first, while its own call is still in flight. What it was doing is kept
 * with the sleeper, whose event then says what it had been waiting for.
 */
#include "join/sched/sleeps.h"

static struct call_state *followed_call(const struct task *task)
{
	return task->call && !task->call->op.unsure ? task->call : NULL;
}

void sched_on_wake(struct sched *s, const struct event *ev)
{
	struct task *waker = task_of(s->tasks, ev);
	struct task *sleeper = (struct task *)thread_find(&s->tasks->core->threads, ev->wake.tid);
	uint64_t now_ns = s->tasks->core->now_ns;
	struct holder chain[MAX_HOLDERS] = { { .process = waker->thread.process,
					       .link = LINK_INFERRED } };
	struct wait wake = {
		.time = { now_ns - MIN(now_ns, ev->wake.slept_ns), now_ns },
		.kind = WAIT_SLEEP,
		.sleep = { .obstacle = OBSTACLE_BUSY_CPU, .holders = chain, .holder_count = 1 }
	};

	if (!sleeper || sleeper == waker)
		return;
	if (!ev->wake.gives_cpu) {
		sleep_list_clear(&sleeper->wakes);
		wake.sleep.obstacle = OBSTACLE_UNKNOWN;
		wake.sleep.holder_count = holders_of_waker(chain, waker, wake.time,
							   stacks_find(&s->stacks, ev->wake.stack));
	}
	sleep_list_add(&sleeper->wakes, &wake);
}

/* Gives the wait the holders of a wake-up of this kind during it, if there was one. */
static void take_holders(struct wait *wait, const struct task *task, enum obstacle kind)
{
	for (uint32_t i = 0; i < task->wakes.count; i++) {
		const struct wait *wake = vec_at(&task->wakes, struct wait, i);

		if (wake->sleep.obstacle == kind && wake->time.end >= wait->time.start) {
			wait->sleep.holders = wake->sleep.holders;
			wait->sleep.holder_count = wake->sleep.holder_count;
		}
	}
}

/* What the functions leave open, the waker, the file system or the last pause may tell. */
static enum obstacle obstacle_of(const struct task *task, const struct sleep_wait *sleep,
				 uint32_t flags)
{
	enum obstacle obstacle = sleep->stack ? sleep->stack->obstacle : OBSTACLE_UNKNOWN;
	const struct file *file = task->call ? task->call->op.file : NULL;

	if (obstacle == OBSTACLE_HOST_DIRTY && task->dirty_limit_is_cgroups)
		return OBSTACLE_CGROUP_DIRTY;
	if (obstacle == OBSTACLE_UNKNOWN && !sleep->stack && (flags & AWAY_IO_WAIT))
		obstacle = OBSTACLE_DISK;
	if (obstacle == OBSTACLE_BUFFER_LOCK &&
	    (!sleep->holder_count || (sleep->holders->process->flags & THREAD_KERNEL)))
		obstacle = OBSTACLE_DISK;
	if (obstacle == OBSTACLE_DISK && file && file->fs == FS_NETWORK)
		return OBSTACLE_SERVER;
	return obstacle == OBSTACLE_DISK && file && file->fs == FS_FUSE ? OBSTACLE_DAEMON
									: obstacle;
}

static uint32_t infer_holders(const struct sched *s, const struct call_state *call,
			      const struct wait *sleep, struct holder *chain)
{
	enum reason reason = obstacle_reason(sleep->sleep.obstacle);

	if (sleep->sleep.obstacle == OBSTACLE_FREEZE)
		return holders_of_freeze(chain, &s->freezes, call, sleep->time);
	if (call && reason == REASON_LOCK && sleep->unfinished)
		return holders_of_lock(chain, s->tasks, call, sleep);
	if (call && !sleep_culprit(&sleep->sleep) &&
	    (sleep->sleep.obstacle == OBSTACLE_JOURNAL_BUFFER ||
	     sleep->sleep.obstacle == OBSTACLE_TRANSACTION))
		return holders_of_commit(chain, s->tasks, call, sleep);
	if (call && reason == REASON_QUEUED)
		*chain = (struct holder){ .process = call->ahead, .link = LINK_INFERRED };
	else if (call && reason == REASON_PAGE_WRITEBACK && call->op.file)
		*chain = (struct holder){ .process = cached_file(call->op.file)->last_writer,
					  .link = LINK_INFERRED };
	else
		return 0;
	return chain->process && !process_same(chain->process, call->op.process);
}

/* chain is room for holders that no waker gave. */
static void name_holders(const struct sched *s, const struct call_state *call, struct wait *wait,
			 struct holder *chain)
{
	struct sleep_wait *sleep = &wait->sleep;
	enum reason reason = obstacle_reason(sleep->obstacle);
	uint32_t count = infer_holders(s, call, wait, chain);

	/* These end with the completion of some I/O, whichever thread passes that on. */
	if (count || reason == REASON_QUEUED || reason == REASON_PAGE_WRITEBACK ||
	    !obstacle_infos[sleep->obstacle].holder_words) {
		sleep->holders = chain;
		sleep->holder_count = count;
	}
	/* So does a worker that only comes to say that there is room in the journal. */
	if (reason == REASON_JOURNAL && sleep->holder_count == 1 && !sleep->holders->ns &&
	    !sleep_culprit(sleep))
		sleep->holder_count = 0;
	/* One that waited for the same thing only passes it on. */
	while (sleep->holder_count && sleep->holders->obstacle == sleep->obstacle &&
	       sleep->holders->ns > extent_size(wait->time) / 2 &&
	       (sleep->holder_count > 1 || reason != REASON_LOCK)) {
		sleep->holders++;
		sleep->holder_count--;
	}
}

static void count(struct task *task, struct wait *wait)
{
	struct call_state *call = followed_call(task);

	wait->kind = WAIT_SLEEP;
	wait->reason = obstacle_reason(wait->sleep.obstacle);
	wait->sleep.count = 1;
	wait->sleep.ns = extent_size(wait->time);
	if (call)
		wait_log_sleep(&call->waits, wait);
	if (!wait->unfinished && wait->sleep.ns)
		sleep_list_remember(&task->history, wait);
}

static void count_sleep(struct sched *s, struct task *task, struct wait *wait, uint32_t flags)
{
	struct holder chain[MAX_HOLDERS];

	take_holders(wait, task, OBSTACLE_UNKNOWN);
	wait->sleep.obstacle = obstacle_of(task, &wait->sleep, flags);
	if (obstacle_reason(wait->sleep.obstacle) == REASON_DIRTY_LIMIT)
		wait->sleep.limit_bytes = task->dirty_limit_bytes;
	name_holders(s, followed_call(task), wait, chain);
	count(task, wait);
	wait->sleep.holders = NULL;
}

static void count_cpu_wait(struct task *task, struct wait *wait, uint32_t flags)
{
	wait->sleep.obstacle = flags & AWAY_CPU_LIMIT ? OBSTACLE_CPU_MAX : OBSTACLE_BUSY_CPU;
	if (wait->sleep.obstacle == OBSTACLE_BUSY_CPU)
		take_holders(wait, task, OBSTACLE_BUSY_CPU);
	count(task, wait);
}

void sched_on_away(struct sched *s, const struct event *ev)
{
	struct task *task = task_of(s->tasks, ev);
	uint64_t now_ns = s->tasks->core->now_ns;
	uint64_t since_ns = now_ns - MIN(now_ns, ev->away.ns);
	uint64_t woken_ns = now_ns - MIN(now_ns - since_ns, ev->away.runnable_ns);
	bool still = ev->away.flags & AWAY_STILL;

	if (woken_ns > since_ns && !(still && woken_ns < now_ns))
		count_sleep(
			s, task,
			&(struct wait){ .time = { since_ns, woken_ns },
					.unfinished = still,
					.sleep.stack = stacks_find(&s->stacks, ev->away.stack) },
			ev->away.flags);
	if (woken_ns < now_ns)
		count_cpu_wait(task,
			       &(struct wait){ .time = { woken_ns, now_ns }, .unfinished = still },
			       ev->away.flags);
	if (!still && task->wakes.count)
		sleep_list_clear(&task->wakes);
}

void sched_on_reclaim(struct sched *s, const struct event *ev)
{
	static const enum obstacle obstacles[RECLAIM_COUNT] = {
		[RECLAIM_NONE] = OBSTACLE_RUNNING,
		[RECLAIM_HOST] = OBSTACLE_HOST_MEMORY,
		[RECLAIM_CGROUP] = OBSTACLE_MEMORY_MAX,
		[RECLAIM_COMPACTION] = OBSTACLE_COMPACTION,
	};
	struct call_state *call = followed_call(task_of(s->tasks, ev));

	if (call)
		wait_log_run(&call->waits, s->tasks->core->now_ns, obstacles[ev->reclaim]);
}

void sched_on_ioctl(struct sched *s, const struct event *ev)
{
	freezes_note(&s->freezes, task_of(s->tasks, ev)->call);
}

void sched_on_end(struct sched *s)
{
	list_each (node, &s->tasks->calls) {
		struct call_state *call = container_of(node, struct call_state, age);
		const struct wait *absence = vec_last(&call->waits.absence, struct wait);
		struct holder chain[MAX_HOLDERS];
		struct wait sleep;

		if (!absence)
			continue;
		sleep = *absence;
		sleep.sleep.holder_count = 0;
		name_holders(s, call, &sleep, chain);
		if (!sleep.sleep.holder_count)
			continue;
		wait_hold(&sleep);
		wait_log_sleep(&call->waits, &sleep);
		wait_drop(&sleep);
	}
}

void sched_clear(struct sched *s)
{
	freezes_clear(&s->freezes);
	stacks_clear(&s->stacks);
}

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * task.h - what each thread is doing, and so what its page and block events are part of.
 */
#ifndef JOIN_TASK_TASK_H
#define JOIN_TASK_TASK_H

#include "join/cache/cached_file.h"
#include "join/task/wait_queue.h"

struct task {
	struct thread thread;
	bool is_jbd2;
	struct call_state *call;   /* the synchronous call that it is in */
	struct ref *async;         /* what it submitted last, until it starts something else */
	const struct file *fault;  /* what it faulted on last, likewise */
	struct ref *previous;      /* its last synchronous call */
	struct wait_queue *commit; /* the transaction that it is committing */
	struct runs runs;          /* page activity outside any call */

	/* See join/sched. */
	struct vec history; /* a sleep list */
	struct vec wakes;   /* likewise: who has let it go on, since it was last on a CPU */
	uint64_t dirty_limit_bytes;
	bool dirty_limit_is_cgroups;
};

struct tasks {
	struct core *core;
	struct ranges *ranges;

	struct list calls; /* in flight, oldest first */
	uint32_t call_count;
	uint32_t stretch_room;
	struct map async;
	struct map cells; /* see watchers.c */
	uint64_t stamp;
	struct list wide_syncs; /* sync and syncfs */
	struct pool pool;
};

/* That of the thread that made the event, borrowed until the event has been handled. */
static inline struct task *task_of(struct tasks *t, const struct event *ev)
{
	return (struct task *)thread_of(&t->core->threads, ev);
}

/*
 * The call that a task's page or block event is part of, or NULL. file is NULL if the event
 * concerns no file's data.
 */
struct call_state *call_using(const struct task *task, const struct file *file, bool write);

/* What waits for the page of this file that the task has faulted on; or NULL. */
struct call_state *fault_using(const struct task *task, const struct file *file);

/* Forgets the fault or submission that its page and block events were put down to. */
void task_move_on(struct tasks *t, struct task *task);

/* Whether a sync or syncfs that covers the file is running. */
bool tasks_syncing(const struct tasks *t, const struct file *file);

#endif

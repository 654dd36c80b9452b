/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * threads.h - threads and processes: their names, their parents, and what each thread is doing.
 */
#ifndef JOIN_CORE_THREADS_H
#define JOIN_CORE_THREADS_H

#include "base/map.h"
#include "join/task/page_events.h"

struct thread {
	struct map_node node;
	struct list age;
	uint32_t tid;
	uint32_t flags; /* enum thread_flag */
	bool is_jbd2;
	bool exited;
	uint64_t exit_ns;
	struct process *process;

	struct call_state *call;  /* the synchronous call that it is in */
	struct ref *async;        /* what it submitted last, until it starts something else */
	struct ref *previous;     /* its last synchronous call */
	const struct file *fault; /* what it faulted on last, likewise */
	struct commit *commit;    /* the transaction that it is committing */
	struct runs runs;         /* page activity outside any call */
};

struct threads {
	struct map by_tid;
	struct map processes;
	struct list alive, exited; /* least recently seen first */
	uint32_t exited_count;
	uint64_t last_serial;
};

/* Both accept NULL. */
const struct process *process_hold(const struct process *process);
void process_drop(const struct process *process);

void threads_init(struct threads *t);

/* The thread that made the event, borrowed until the event has been handled. */
struct thread *thread_of(struct join *j, const struct event *ev);

/* Forgets the fault or submission that its page and block events were put down to. */
void thread_move_on(struct join *j, struct thread *thread);

void thread_on_name(struct join *j, const struct event *ev);
void thread_on_fork(struct join *j, const struct event *ev);
void thread_on_exec(struct join *j, const struct event *ev);
void thread_on_exit(struct join *j, const struct event *ev);

void threads_trim(struct join *j);

/* Ends every thread, and with it its call and page runs. */
void threads_clear(struct join *j);

#endif

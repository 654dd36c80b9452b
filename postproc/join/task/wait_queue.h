/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * wait_queue.h - those who wait for one thing whose end will be announced, such as a commit.
 */
#ifndef JOIN_TASK_WAIT_QUEUE_H
#define JOIN_TASK_WAIT_QUEUE_H

#include "join/task/call.h"

struct waiter {
	struct call_state *call; /* NULL for a process whose calls are not traced */
	const struct process *process;
};

/* The first member of whatever is waited for, which is freed with the last hold. */
struct wait_queue {
	uint32_t count;
	enum reason reason;
	enum link link;     /* between the I/O that is done for it and its waiters */
	bool started;       /* or else it may have ended before anybody came to wait */
	struct vec waiters; /* struct waiter */
};

struct wait_queue *wait_queue_hold(struct wait_queue *queue); /* this and the next accept NULL */
void wait_queue_drop(struct wait_queue *queue);

/* Adds a waiter, or returns false if the queue is full. A call leaves the queue that it was in. */
bool wait_queue_enter(struct wait_queue *queue, struct waiter waiter, uint64_t now_ns);

/* Takes the call out of its queue, if it is in one, and tells it that it has waited until now. */
void wait_queue_leave(struct call_state *call, uint64_t now_ns);

/* Does the same for every waiter. */
void wait_queue_release(struct wait_queue *queue, uint64_t now_ns);

/* Tells a call in a queue that it has waited at least until now. */
void wait_queue_charge(struct call_state *call, uint64_t now_ns);

#endif

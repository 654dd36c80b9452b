/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * thread_order.h - what each call of a timed graph follows in its own thread, and the pauses.
 *
 * Calls, forks and exits must come in the order of their starts. Threads are numbered from 1, since
 * tids are reused, and each asynchronous request in flight counts as a thread of its own.
 */
#ifndef CHAKRA_THREAD_ORDER_H
#define CHAKRA_THREAD_ORDER_H

#include "chakra/data_order.h"
#include "chakra/et_writer.h"

struct thread_order;

/* Borrows the writer, for the pauses. */
struct thread_order *thread_order_new(struct et_writer *writer);

/* Takes an EVENT_FORK or an EVENT_TASK_EXIT. */
void thread_order_event(struct thread_order *t, const struct event *ev);

/*
 * Writes the pause before a call, if there is one, and adds what the call follows to an empty vec
 * of marks. Returns the number of its thread.
 */
uint64_t thread_order_find(struct thread_order *t, const struct op *op, struct vec *needed);

/* Then takes the call's own node. */
void thread_order_note(struct thread_order *t, struct mark mark);

void thread_order_free(struct thread_order *t);

#endif

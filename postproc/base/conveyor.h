/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * conveyor.h - a ring of slots that go round between their owner and some threads.
 *
 * The owner holds one slot at a time, and sends it off to get the next. The threads work on several
 * at once, and then finish them one by one in the order of sending. With no threads the same work
 * is done as a slot is sent, so the results cannot depend on their number.
 */
#ifndef BASE_CONVEYOR_H
#define BASE_CONVEYOR_H

#include <stddef.h>

struct conveyor_plan {
	void *context;
	size_t slot_bytes;
	unsigned threads;
	/* Each may be NULL. The last is called for every slot, by conveyor_free. */
	void (*work)(void *context, void *slot);
	void (*finish)(void *context, void *slot);
	void (*clear)(void *slot);
};

struct conveyor;

/* The slots start zeroed. Threads that cannot be made are done without. */
struct conveyor *conveyor_new(struct conveyor_plan plan);

/* The one that the owner holds. */
void *conveyor_slot(const struct conveyor *c);

/* Returns the next: one that is new, or else the oldest that was sent, once it is finished. */
void *conveyor_send(struct conveyor *c);

/* Returns once all that were sent are finished. */
void conveyor_drain(struct conveyor *c);

/* Drains it first. */
void conveyor_free(struct conveyor *c);

#endif

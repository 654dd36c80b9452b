/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * holders.h - say who was in a sleeper's way, and who was in that one's in turn.
 *
 * Each function fills a chain of MAX_HOLDERS, which borrows until the event has been handled, and
 * returns its length.
 */
#ifndef JOIN_SCHED_HOLDERS_H
#define JOIN_SCHED_HOLDERS_H

#include "join/task/task.h"

#define KEPT_FREEZES 16U

/* The latest requests to freeze a file system. A zeroed table is empty. */
struct freezes {
	struct freeze {
		const struct process *process; /* held; NULL if the place is unused */
		uint32_t dev;
		struct extent time; /* until the request to thaw */
	} all[KEPT_FREEZES];
	unsigned next;
};

/* Takes an ioctl that has just begun. */
void freezes_note(struct freezes *freezes, const struct call_state *call);

/* When the oldest began that has not been thawed, or TIME_UNKNOWN. */
uint64_t freezes_oldest_ns(const struct freezes *freezes);

void freezes_clear(struct freezes *freezes);

/* For a task that ends a sleep of this time now. stack is its own, or NULL. */
uint32_t holders_of_waker(struct holder *chain, const struct task *waker, struct extent time,
			  const struct kernel_stack *stack);

/* For a call that slept in a frozen file system. Whoever thaws one need not have frozen it. */
uint32_t holders_of_freeze(struct holder *chain, const struct freezes *freezes,
			   const struct call_state *call, struct extent time);

/* For a call that waits for a lock still: an older call on its file, which does not wait so. */
uint32_t holders_of_lock(struct holder *chain, const struct tasks *tasks,
			 const struct call_state *call, const struct wait *sleep);

/* For a call that a commit is in the way of: an older call that asked for one, and waits still. */
uint32_t holders_of_commit(struct holder *chain, const struct tasks *tasks,
			   const struct call_state *call, const struct wait *sleep);

#endif

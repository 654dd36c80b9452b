/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * stacks.h - the table of kernel stacks, by their ids.
 */
#ifndef JOIN_SCHED_STACKS_H
#define JOIN_SCHED_STACKS_H

#include "join/core/core.h"

/* A zeroed table is empty. */
struct stacks {
	struct map by_id;
	struct vec all;
};

void stacks_on_stack(struct stacks *stacks, struct core *core, const struct event *ev);

/* Returns NULL for 0, and for an id whose record was not seen. */
const struct kernel_stack *stacks_find(const struct stacks *stacks, uint32_t id);

void stacks_clear(struct stacks *stacks);

#endif

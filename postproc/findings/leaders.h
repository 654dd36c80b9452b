/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * leaders.h - find the process with the most weight among any number, in constant memory.
 *
 * A newcomer takes over the lightest slot and inherits its weight as doubt, so a process with more
 * than a quarter of all weight is always in a slot. A zeroed struct is empty.
 */
#ifndef FINDINGS_LEADERS_H
#define FINDINGS_LEADERS_H

#include "model/op.h"

struct leader {
	uint64_t serial;
	uint32_t pid;
	uint32_t flags; /* enum thread_flag */
	char comm[16];
	const struct title *title;
	const struct cgroup *cgroup;
	uint64_t weight, inherited;
};

struct leaders {
	struct leader slots[4];
	uint64_t total;
};

/* A NULL process adds to the total alone. */
void leaders_add(struct leaders *l, const struct process *process, uint64_t weight);

/* The heaviest, if it is certain to have this share of the total; or NULL. */
const struct leader *leaders_first(const struct leaders *l, double share);

/* The weight that was given to any process. */
uint64_t leaders_named(const struct leaders *l);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * stalls.h - count the time that calls lost to each obstacle, with who held it and the worst case.
 */
#ifndef FINDINGS_STALLS_H
#define FINDINGS_STALLS_H

#include <glib.h>

#include "findings/leaders.h"
#include "findings/usage.h"

struct stall {
	enum obstacle obstacle;
	struct usage calls; /* their time in it */
	uint64_t sleeps;
	struct leaders culprits;     /* by time; the total includes that which has none */
	struct leaders victims;      /* likewise */
	const struct device *device; /* that the worst call waited for; or NULL */
	enum call call;              /* that it was */
	char *words, *holders;       /* on its longest sleep, safe on a terminal */
};

/* A zeroed one is empty. */
struct stalls {
	GArray *all; /* of struct stall; NULL until there is one */
};

/* Whether the findings on syncs and on contention are the ones to tell of this sleep. */
static inline bool stall_is_ordinary(const struct op_call *call, enum obstacle obstacle)
{
	return obstacle == OBSTACLE_FLUSHER ||
	       (obstacle == OBSTACLE_COMMIT && (call->op == IO_SYNC || (call->mode & MODE_SYNC)));
}

void stalls_count(struct stalls *stalls, const struct op *call);

/* The one of this reason that took most time; or NULL. It is borrowed until the next count. */
const struct stall *stalls_worst(const struct stalls *stalls, enum reason reason);

void stalls_clear(struct stalls *stalls);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * ranges.h - sets of disjoint byte ranges of a file, each range with its owner.
 *
 * A set is a GTree pointer that is NULL while it is empty. All sets share one cap, and the oldest
 * range goes first.
 */
#ifndef JOIN_CACHE_RANGES_H
#define JOIN_CACHE_RANGES_H

#include "base/extent.h"
#include "join/core/handover.h"

struct range_owner {
	struct ref *run;               /* may be NULL */
	const struct process *process; /* likewise */
	uint64_t since_ns;
};

struct ranges {
	struct handover *handover; /* that the runs belong to */
	struct list all;           /* oldest first */
	uint32_t count;
};

/* Replaces whatever the set had there. */
void ranges_put(struct ranges *ranges, GTree **set, struct extent bytes, struct range_owner owner);

/* Returns the owner of the lowest part of `bytes` that the set has, borrowed, or NULL. */
const struct range_owner *ranges_first(GTree *set, struct extent bytes, struct extent *part);

/* Returns how many bytes it removed. */
uint64_t ranges_remove(struct ranges *ranges, GTree **set, struct extent bytes);

/* Brings all sets within their cap. Returns how many ranges it removed. */
uint64_t ranges_trim(struct ranges *ranges);

#endif

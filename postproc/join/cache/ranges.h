/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * ranges.h - sets of disjoint byte ranges of a file, each range with its owner.
 *
 * A set is a GTree pointer that is NULL while it is empty. All sets share one cap. A range takes 40
 * bytes, since a database's host has millions of scattered dirty pages.
 */
#ifndef JOIN_CACHE_RANGES_H
#define JOIN_CACHE_RANGES_H

#include "base/extent.h"
#include "join/core/core.h"

struct range_owner {
	struct ref *run;               /* may be NULL */
	const struct process *process; /* likewise */
	uint64_t since_ns;             /* comes back true only as far as core_lost_since can tell */
};

struct ranges {
	struct core *core;
	struct list leaves;        /* least recently added to first */
	uint32_t weight;           /* what counts towards the cap */
	struct range_owner answer; /* of ranges_first */

	/* A cap or a late start has cost ranges, so any page that is in no set may have been in
	 * one. */
	bool forgot_dirty, forgot_unread;
};

/* Replaces whatever the set had there. */
void ranges_put(struct ranges *ranges, GTree **set, struct extent bytes, struct range_owner owner);

/*
 * Returns the owner of the lowest part of `bytes` that the set has, or NULL. It is borrowed until
 * the next call of any function here.
 */
const struct range_owner *ranges_first(GTree *set, struct extent bytes, struct extent *part);

/* Returns how many bytes it removed. */
uint64_t ranges_remove(struct ranges *ranges, GTree **set, struct extent bytes);

/* Brings all sets within their cap. Returns how many ranges it removed. */
uint64_t ranges_trim(struct ranges *ranges);

#endif

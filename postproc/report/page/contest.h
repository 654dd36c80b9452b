/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * contest.h - the ids of the slowest few among some operations.
 */
#ifndef REPORT_PAGE_CONTEST_H
#define REPORT_PAGE_CONTEST_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define CONTEST_PLACES 20U

struct entrant {
	uint64_t ns, id;
};

/* The slowest first. A zeroed one is empty. */
struct contest {
	struct entrant best[CONTEST_PLACES];
};

/* Says whether it has won one of the first so many places. Of equals, the earlier stays ahead. */
static inline bool contest_enter(struct contest *c, size_t places, struct entrant e)
{
	size_t place = places;

	for (; place && c->best[place - 1].ns < e.ns; place--)
		if (place < places)
			c->best[place] = c->best[place - 1];
	if (place < places)
		c->best[place] = e;
	return place < places;
}

static inline void contest_merge(struct contest *into, const struct contest *from)
{
	for (size_t i = 0; i < CONTEST_PLACES; i++)
		contest_enter(into, CONTEST_PLACES, from->best[i]);
}

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * intervals.h - totals for each interval of a capture, as soon as the interval has passed.
 *
 * An operation counts in the interval in which the join hands it over, so each counts exactly once
 * and no interval is revised. One that is stuck is also listed in each interval that it outlasts.
 */
#ifndef SUMMARY_INTERVALS_H
#define SUMMARY_INTERVALS_H

#include "summary/totals.h"

/* A longer stretch without any event becomes one interval. */
#define INTERVALS_IDLE_LIMIT 1000U

/* The caller sets every member, and owns the totals. */
struct intervals {
	struct totals *totals;
	const struct source *source;
	uint64_t length_ns;
	void (*emit)(void *context, const struct totals *t);
	void *context;
	bool for_people; /* so pseudo files are left out */
};

struct consumer intervals_consumer(struct intervals *intervals);

#endif

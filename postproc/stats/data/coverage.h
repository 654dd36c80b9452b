/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * coverage.h - how much time a set of intervals covers, when they come in roughly their order.
 */
#ifndef STATS_DATA_COVERAGE_H
#define STATS_DATA_COVERAGE_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define COVERAGE_LIMIT 2048U

/* Zero it. */
struct coverage {
	uint64_t total_ns;
	uint64_t first_ns, floor_ns; /* the intervals between these are no longer kept one by one */
	uint64_t forgotten_ns;       /* what those covered */
	GArray *kept;
};

/* Returns false if the interval reaches into forgotten time, so that the total may be too low. */
bool coverage_add(struct coverage *c, uint64_t start_ns, uint64_t end_ns);

/* Frees the intervals, and keeps their total. */
void coverage_forget(struct coverage *c);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * changes.h - what differs between two runs by more than two runs of one workload do.
 *
 * stap2chakra(1) states the rules.
 */
#ifndef SUMMARY_DIFF_CHANGES_H
#define SUMMARY_DIFF_CHANGES_H

#include "summary/diff/side.h"

enum measure {
	MEASURE_TIME,    /* ns for each */
	MEASURE_LONGEST, /* ns */
	MEASURE_BYTES,   /* a second */
	MEASURE_COUNT,   /* likewise */
};

/* How much longer each one took for one reason; negative for less. */
struct shift {
	const char *reason;
	double ns;
};

struct change {
	const struct figures *subject; /* one side's */
	enum measure measure;
	double values[2], rates[2]; /* before and after; the latter in calls or requests a second */
	double weight;              /* the time that it makes for, in seconds a second */
	struct shift shifts[REASON_COUNT]; /* the largest first */
	size_t shift_count;
};

struct comparison {
	const struct side *sides[2];
	bool has[LEVEL_COUNT]; /* both do, in the same terms */
	bool same_reasons;     /* otherwise the shifts are of breakdown_ns's parts */
	bool same_work;        /* in other lengths of time, so that rates are not compared */
	GArray *changes; /* of struct change: calls and files, groups, devices; each by weight */
};

/* Borrows the sides. The caller frees the changes. */
struct comparison changes_find(const struct side *before, const struct side *after);

static inline double side_rate(const struct side *side, uint64_t amount)
{
	return amount * 1e9 / MAX(side->duration_ns, 1);
}

#endif

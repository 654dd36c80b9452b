/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * timeline.h - calls and requests over time, in a fixed number of columns.
 *
 * When the capture outgrows the columns, neighbours are merged. An operation counts in the column
 * of its end.
 */
#ifndef REPORT_PAGE_TIMELINE_H
#define REPORT_PAGE_TIMELINE_H

#include <glib.h>

#include "base/histogram.h"
#include "select/consumer.h"

#define TIMELINE_COLUMNS 200U
#define TIMELINE_POINTS 3000U
/* Latency bins rise evenly on a logarithmic scale, from 100 ns to 100 s. The ends take the rest. */
#define TIMELINE_FIRST_BIN_NS 100U
#define TIMELINE_BINS_PER_DECADE 6U
#define TIMELINE_BINS 54U

/* The page knows the series by their numbers. */
enum series {
	SERIES_READ,
	SERIES_WRITE,
	SERIES_SYNC, /* or flushes */
	SERIES_OTHER,
	TIMELINE_SERIES
};

struct column {
	uint64_t counts[TIMELINE_SERIES], bytes[TIMELINE_SERIES];
	uint64_t heat[TIMELINE_BINS];
};

/* A sampled read or write. */
struct point {
	uint64_t time_ns, offset;
	uint64_t size_bytes;
	uint32_t lot; /* it stays while this is a multiple of the step */
	bool write;
};

struct track {
	const struct device *device; /* NULL for the calls, and for all disks together */
	uint64_t count;
	struct column columns[TIMELINE_COLUMNS];
	uint64_t bins[TIMELINE_SERIES][TIMELINE_BINS];
	struct histogram latency_ns[TIMELINE_SERIES];
	struct point points[TIMELINE_POINTS];
	size_t point_count;
	uint32_t point_step; /* about one in this many was kept */
};

struct timeline {
	uint64_t origin_ns, column_ns;
	size_t column_count;
	bool unsure[TIMELINE_COLUMNS]; /* records were lost */
	struct track calls;
	struct track disks;    /* the bottom devices; it has no points */
	GPtrArray *devices;    /* of struct track; at the end, the busiest first and none NULL */
	GHashTable *untracked; /* the devices that came too late for a track of their own */
	const struct source *source;
};

/* The caller frees it. */
struct timeline *timeline_new(const struct source *source);

struct consumer timeline_consumer(struct timeline *t);

void timeline_free(struct timeline *t);

#endif

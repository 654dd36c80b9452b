/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * snapshot.h - all that top can show of one interval, kept after its totals have moved on.
 *
 * Every text in it is safe on a terminal.
 */
#ifndef REPORT_TOP_SNAPSHOT_H
#define REPORT_TOP_SNAPSHOT_H

#include "report/folds.h"

struct device_line {
	char *name;
	uint64_t requests[BLOCK_OP_COUNT], bytes[BLOCK_OP_COUNT], errors;
	uint64_t time_ns, p99_ns, longest_ns; /* of all its requests */
};

/* One way to divide the I/O. */
struct view {
	const char *heading;
	struct folds folds;
};

struct snapshot {
	uint64_t length_ns;
	char *title;
	char *loss; /* why the interval is incomplete; or NULL */
	struct known known;
	struct io_totals all;
	GArray *devices; /* of struct device_line, the busiest first */
	GArray *views;   /* of struct view: one for each of the totals' groupings, then processes */
	GPtrArray *stuck; /* of sentences, the longest first */
	uint64_t stuck_count;
};

/* The totals are finished. The caller frees the result. */
struct snapshot *snapshot_new(const struct totals *t);

void snapshot_free(struct snapshot *s);

#endif

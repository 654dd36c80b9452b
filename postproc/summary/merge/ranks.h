/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * ranks.h - a row for each summary that went into a merge, and what the rows say together.
 */
#ifndef SUMMARY_MERGE_RANKS_H
#define SUMMARY_MERGE_RANKS_H

#include "base/error.h"
#include "summary/fields.h"

#define RANKS_LIMIT 65536U

struct rank {
	struct fields *row; /* of rank_shape */
	const char *file;
	int64_t start_us; /* of the time covered; 0 if unknown */
	bool overlaps;    /* another traced its host at the same time */
};

/* Zero it. */
struct ranks {
	struct rank *all; /* once finished, by rank and host */
	size_t count, overlapping;
	bool finished; /* the rows then belong to the summary */
};

/* Each borrows the file's name. The first reads a summary, the second a row of a merged one. */
int ranks_add_summary(struct ranks *r, const struct fields *summary, const char *file,
		      struct error *err);
int ranks_take_row(struct ranks *r, struct fields *row, const char *file, struct error *err);

/*
 * Gives the merged summary its ranks, slowest_rank and start_time. There is at least one rank.
 * Returns -1 if a summary was given twice.
 */
int ranks_finish(struct ranks *r, struct fields *summary, struct error *err);

void ranks_clear(struct ranks *r);

#endif

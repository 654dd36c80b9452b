/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * ranks.h - a row for each summary that went into a merge, and what the rows say together.
 */
#ifndef SUMMARY_MERGE_RANKS_H
#define SUMMARY_MERGE_RANKS_H

#include "summary/merge/sums.h"

#define RANKS_LIMIT 65536U

struct rank {
	int64_t rank;            /* negative if there is none */
	char *host, *start_time; /* either may be NULL */
	uint64_t from_ns, duration_ns, events;
	bool complete, has_calls;
	uint64_t calls, bytes, call_ns;
	bool overlaps; /* another traced its host at the same time */

	int64_t start_us; /* of the time covered; 0 if unknown */
	const char *file;
};

/* Zero it. */
struct ranks {
	GPtrArray *rows;            /* of struct rank; once finished, by rank and host */
	const struct rank *slowest; /* NULL unless all have calls */
	uint64_t median_call_ns;
	size_t overlapping;
};

/* Each borrows the file's name. The first takes a summary, the second a row of a merged one. */
int ranks_add_summary(struct ranks *r, const json_t *summary, const char *file, struct error *err);
int ranks_add_row(struct ranks *r, const json_t *row, const char *file, struct error *err);

/* Returns -1 if a summary was given twice. */
int ranks_finish(struct ranks *r, struct error *err);

void ranks_clear(struct ranks *r);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * merge.h - combine the summaries of many ranks into one.
 *
 * The result does not depend on their order, unless a table outgrows its limit.
 */
#ifndef SUMMARY_MERGE_MERGE_H
#define SUMMARY_MERGE_MERGE_H

#include "summary/merge/ranks.h"
#include "summary/stored_groups.h"

#define MERGE_ROW_LIMIT 65536U

struct merge {
	struct fields
		*summary; /* of summary_shape; its tables get their rows when it is finished */
	struct ranks ranks;
	struct unknown_keys unknown; /* which the merge leaves out */
	const struct grouping *by; /* for the caller to set; NULL keeps the summaries' own groups */
	const char
		*other_groups; /* the first summary whose groups differ, so that all are left out */

	struct merged_table *tables; /* for each field of the summary */
	uint64_t buckets;
};

struct merge *merge_new(void);

/* Borrows the path. After -1 the merge can only be freed. */
int merge_add(struct merge *m, const char *path, struct error *err);

/* Call it once, after one summary or more. Returns -1 if a summary was given twice. */
int merge_finish(struct merge *m, struct error *err);

void merge_free(struct merge *m);

#endif

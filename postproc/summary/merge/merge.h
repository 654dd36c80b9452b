/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * merge.h - combine the summaries of many ranks into one.
 *
 * The result does not depend on their order, unless a table outgrows its limit.
 */
#ifndef SUMMARY_MERGE_MERGE_H
#define SUMMARY_MERGE_MERGE_H

#include "summary/merge/ranks.h"
#include "summary/summary_reader.h"

#define MERGE_ROW_LIMIT 65536U

struct merged_row {
	char *key;       /* what rows with the same identity have in common */
	uint64_t weight; /* heavier rows come first, and are kept */
	json_t *value;   /* a sum; or, in a table without a shape, a row as it was read */
};

struct merged_table {
	const struct shape *shape;
	bool present, unknown; /* in some summary, it was there; it was null */
	GPtrArray *rows;       /* of struct merged_row */
	GHashTable *by_key;
};

struct merge {
	struct sums sums;
	json_t *head; /* of summary_shape */
	struct ranks ranks;
	struct merged_table tables[SUMMARY_TABLES]; /* but for TABLE_RANKS */
};

struct merge *merge_new(void);

/* Borrows the path. After -1 the merge can only be freed. */
int merge_add(struct merge *m, const char *path, struct error *err);

/* After one summary or more. */
int merge_finish(struct merge *m, struct error *err);

void merge_free(struct merge *m);

#endif

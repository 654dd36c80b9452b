/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * rows.h - a table with a limit, which folds its lighter half away when it is full.
 */
#ifndef SUMMARY_ROWS_H
#define SUMMARY_ROWS_H

#include "base/map.h"

/* The first member of whatever the table holds. */
struct row {
	struct map_node node;
};

struct row_type {
	/* For qsort, over pointers to rows: a total order, the heaviest first. */
	int (*compare)(const void *a, const void *b);
	/* Adds a row to the one that stands for all others, unless that is NULL, and frees it. */
	void (*fold)(struct row *other, struct row *row);
	size_t limit;
};

/* Zero it, and set type and other. Look rows up in the map. */
struct rows {
	const struct row_type *type;
	struct row *other;
	struct map map;
	struct row **all;
	size_t count, capacity;
	uint64_t evicted;
};

/* Takes the row. Any other may be evicted. */
void rows_insert(struct rows *rows, struct row *row, uint64_t key);

void rows_sort(struct rows *rows);

/* Frees every row. The table can be used again. */
void rows_clear(struct rows *rows);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * rows.c - a table with a limit, which folds its lighter half away when it is full.
 */
#include "summary/rows.h"

#include <stdlib.h>

#include "base/alloc.h"

void rows_sort(struct rows *rows)
{
	if (rows->count)
		qsort(rows->all, rows->count, sizeof(*rows->all), rows->type->compare);
}

static void evict_half(struct rows *rows)
{
	rows_sort(rows);
	while (rows->count > rows->type->limit / 2) {
		struct row *row = rows->all[--rows->count];

		map_remove(&rows->map, &row->node);
		rows->type->fold(rows->other, row);
		rows->evicted++;
	}
}

void rows_insert(struct rows *rows, struct row *row, uint64_t key)
{
	if (rows->count == rows->type->limit)
		evict_half(rows);
	if (rows->count == rows->capacity) {
		rows->capacity = rows->capacity ? 2 * rows->capacity : 64;
		rows->all = xreallocarray(rows->all, rows->capacity, sizeof(*rows->all));
	}
	rows->all[rows->count++] = row;
	map_insert(&rows->map, &row->node, key);
}

void rows_clear(struct rows *rows)
{
	for (size_t i = 0; i < rows->count; i++)
		rows->type->fold(NULL, rows->all[i]);
	free(rows->all);
	map_clear(&rows->map);
	*rows = (struct rows){ .type = rows->type, .other = rows->other };
}

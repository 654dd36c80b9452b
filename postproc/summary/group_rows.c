/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * group_rows.c - find, order and fold the rows of groups.
 */
#include "summary/group_rows.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "model/cap_table.h"

static int compare_groups(const void *left, const void *right)
{
	const struct group_totals *a = *(void *const *)left, *b = *(void *const *)right;
	uint64_t x = io_totals_weight(&a->io), y = io_totals_weight(&b->io);

	return x == y ? strcmp(a->name, b->name) : (x < y) - (x > y);
}

static void fold_group(struct row *other, struct row *row)
{
	struct group_totals *group = (struct group_totals *)row;

	if (other)
		io_totals_add(&((struct group_totals *)other)->io, &group->io);
	free(group->name);
	free(group);
}

static const struct row_type group_row_type = { compare_groups, fold_group, MAX_GROUP_ROWS };

struct groups *groups_new(const struct grouping *by)
{
	struct groups *g = xcalloc(1, sizeof(*g));

	g->by = by;
	g->rows = (struct rows){ .type = &group_row_type, .other = &g->other.row };
	g->scratch = g_string_new(NULL);
	return g;
}

struct io_totals *groups_find(struct groups *g, const struct group_subject *subject)
{
	const char *name = grouping_name(g->by, subject, g->scratch);

	if (!name)
		return &g->other.io;

	uint64_t key = g_str_hash(name);
	struct group_totals *row = (struct group_totals *)map_find(&g->rows.map, key);

	while (row && strcmp(row->name, name) != 0)
		row = (struct group_totals *)map_find_next(&row->row.node);
	if (!row) {
		row = xcalloc(1, sizeof(*row));
		row->name = xstrdup(name);
		rows_insert(&g->rows, &row->row, key);
	}
	return &row->io;
}

void groups_empty(struct groups *g)
{
	rows_clear(&g->rows);
	g->other = (struct group_totals){ 0 };
}

void groups_free(void *groups)
{
	struct groups *g = groups;

	if (!g)
		return;
	rows_clear(&g->rows);
	g_string_free(g->scratch, TRUE);
	free(g);
}

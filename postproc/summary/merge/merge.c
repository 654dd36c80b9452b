/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * merge.c - match the rows of summaries' tables, and keep the tables within their limits.
 */
#include "summary/merge/merge.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/stream.h"
#include "summary/merge/sums.h"
#include "summary/shapes.h"
#include "training/data_ops.h"

#define OTHER_KEY "~" /* sorts after every other key, since those are JSON */

struct merged_row {
	char *key;            /* what rows with the same identity have in common */
	uint64_t weight;      /* heavier rows come first, and are kept */
	struct fields *value; /* a sum; or, if the shape keeps rows, a row as it was loaded */
};

struct merged_table {
	const struct shape *shape; /* NULL if the field is not a table */
	GPtrArray *rows;           /* of struct merged_row */
	GHashTable *by_key;
};

static void free_row(void *pointer)
{
	struct merged_row *row = pointer;

	fields_free(row->value);
	g_free(row->key);
	free(row);
}

struct merge *merge_new(void)
{
	struct merge *m = xcalloc(1, sizeof(*m));

	m->summary = shape_blank(&summary_shape);
	m->tables = xcalloc(m->summary->count, sizeof(*m->tables));
	for (uint32_t i = 0; i < m->summary->count; i++) {
		const struct field *field = &m->summary->all[i];

		m->tables[i] = (struct merged_table){
			field->type == TYPE_ROWS ? field->members->shape : NULL,
			g_ptr_array_new_with_free_func(free_row),
			g_hash_table_new(g_str_hash, g_str_equal),
		};
	}
	return m;
}

/* The values of the row's identity, as JSON. The caller frees them with g_free. */
static char *key_of(const struct shape *shape, const struct fields *row)
{
	GString *key = g_string_new(NULL);

	for (size_t i = 0; i < ARRAY_SIZE(shape->identity) && shape->identity[i]; i++) {
		const struct field *field = fields_find(row, shape->identity[i]);

		if (!field->known) {
			g_string_append(key, "null,");
		} else if (field->type == TYPE_TEXT) {
			json_t *string = json_string(field->text);
			char *text = json_dumps(string, JSON_ENCODE_ANY);

			g_string_append_printf(key, "%s,", text);
			free(text);
			json_decref(string);
		} else {
			g_string_append_printf(key, "%" PRIu64 ",", field->count);
		}
	}
	return g_string_free(key, FALSE);
}

static struct merged_row *append_row(struct merged_table *table, const char *key,
				     struct fields *value)
{
	struct merged_row *row = xcalloc(1, sizeof(*row));

	row->key = g_strdup(key);
	row->value = value;
	g_ptr_array_add(table->rows, row);
	return row;
}

static struct fields *sum_for(struct merged_table *table, const char *key)
{
	struct merged_row *row = g_hash_table_lookup(table->by_key, key);

	if (!row) {
		row = append_row(table, key, shape_blank(table->shape));
		g_hash_table_insert(table->by_key, row->key, row);
	}
	return row->value;
}

/* Adds a row's figures to the "other" row, and clears what says whose they were. */
static int add_to_other(struct merge *m, struct merged_table *table, struct fields *row,
			struct error *err)
{
	for (uint32_t i = 0; i < row->count; i++)
		if (row->all[i].rule == SUM_SAME || row->all[i].optional)
			row->all[i].known = false;
	fields_set(row, "other", true, true);
	return sums_add(sum_for(table, OTHER_KEY), row, &m->buckets, err);
}

static int compare_weights(const void *a, const void *b)
{
	const struct merged_row *x = *(void *const *)a, *y = *(void *const *)b;

	if (x->weight != y->weight)
		return x->weight > y->weight ? -1 : 1;
	return strcmp(x->key, y->key);
}

static void sort_by_bytes(struct merged_table *table)
{
	for (guint i = 0; i < table->rows->len; i++) {
		struct merged_row *row = table->rows->pdata[i];
		const struct fields *sum = row->value;

		row->weight = fields_count(sum, "read_bytes") + fields_count(sum, "write_bytes") +
			      fields_count(sum, "device_read_bytes") +
			      fields_count(sum, "device_write_bytes");
		if (strcmp(row->key, OTHER_KEY) == 0)
			row->weight = 0;
	}
	g_ptr_array_sort(table->rows, compare_weights);
}

static int fold_lighter_half(struct merge *m, struct merged_table *table, struct error *err)
{
	struct field *evictions = fields_find(fields_find(m->summary, "loss")->members,
					      loss_name(table->shape->evictions));

	sum_for(table, OTHER_KEY);
	sort_by_bytes(table);

	guint first = MERGE_ROW_LIMIT / 2, count = table->rows->len - 1 - first;

	for (guint i = first; i < first + count; i++) {
		struct merged_row *row = table->rows->pdata[i];

		if (add_to_other(m, table, row->value, err) < 0)
			return -1;
		g_hash_table_remove(table->by_key, row->key);
	}
	g_ptr_array_remove_range(table->rows, first, count);
	evictions->count = MIN(evictions->count + count, (uint64_t)INT64_MAX);
	return 0;
}

static int add_row(struct merge *m, struct merged_table *table, struct fields *row,
		   struct error *err)
{
	const struct shape *shape = table->shape;
	g_autofree char *key = key_of(shape, row);

	if (shape->folds && !fields_find(row, shape->identity[0])->known)
		return add_to_other(m, table, row, err);
	if (sums_add(sum_for(table, key), row, &m->buckets, err) < 0)
		return -1;
	if (table->rows->len <= MERGE_ROW_LIMIT)
		return 0;
	if (!shape->folds)
		return error_set(err, "there are more than the limit of %u", MERGE_ROW_LIMIT);
	return fold_lighter_half(m, table, err);
}

static int compare_kept(const void *a, const void *b)
{
	static const char *const ties[] = { "rank", "start_ns", "pid", "id" };
	const struct merged_row *x = *(void *const *)a, *y = *(void *const *)b;
	int order = strcmp(x->key, y->key);

	order = order ? order : compare_weights(a, b);
	for (size_t i = 0; !order && i < ARRAY_SIZE(ties); i++) {
		uint64_t p = fields_count(x->value, ties[i]), q = fields_count(y->value, ties[i]);

		order = (p > q) - (p < q);
	}
	return order ? order
		     : g_strcmp0(fields_text(x->value, "host"), fields_text(y->value, "host"));
}

/* Sorts the rows by identity and length, and drops all but the longest of each identity. */
static void keep_longest(struct merged_table *table)
{
	struct merged_row **rows = (struct merged_row **)table->rows->pdata;
	size_t limit = table->shape->kept;
	guint kept = 0;

	g_ptr_array_sort(table->rows, compare_kept);
	for (guint i = 0; i < table->rows->len; i++) {
		struct merged_row *row = rows[i];

		if (kept >= limit && strcmp(rows[kept - limit]->key, row->key) == 0)
			continue;
		rows[i] = rows[kept];
		rows[kept++] = row;
	}
	g_ptr_array_set_size(table->rows, kept);
}

/* Takes a row of a table whose rows are kept or dropped, and never added. */
static int offer_row_take(struct merged_table *table, struct fields *row, struct error *err)
{
	g_autofree char *key = key_of(table->shape, row);
	size_t most = (DATA_SET_COUNT + 1) * table->shape->kept;

	append_row(table, key, row)->weight = fields_count(row, "duration_ns");
	if (table->rows->len > most)
		keep_longest(table);
	if (table->rows->len > most)
		return error_set(err, "there are more kinds than a summary has");
	return 0;
}

static int add_table(struct merge *m, const struct summary_file *file, const struct field *field,
		     struct merged_table *table, struct error *err)
{
	size_t place = 0;

	for (size_t index = 0;; index++) {
		struct fields *row = NULL;
		int result = summary_next_row(file, field, &place, &row, err);

		if (result == 0)
			return 0;
		if (result > 0 && table->shape == &rank_shape)
			result = ranks_take_row(&m->ranks, g_steal_pointer(&row), file->path, err);
		else if (result > 0 && table->shape->kept)
			result = offer_row_take(table, g_steal_pointer(&row), err);
		else if (result > 0)
			result = add_row(m, table, row, err);
		fields_free(row);
		if (result < 0)
			return error_wrap(err, "%s[%zu]", field->key, index);
	}
}

static int add_file(struct merge *m, const struct summary_file *file, struct error *err)
{
	size_t ranks_before = m->ranks.count;

	if (m->summary->started && !m->other_groups &&
	    g_strcmp0(fields_text(m->summary, "grouped_by"),
		      fields_text(file->head, "grouped_by")) != 0)
		m->other_groups = file->path;
	if (sums_add(m->summary, file->head, &m->buckets, err) < 0)
		return -1;
	if (!fields_text(fields_find(m->summary, "capture")->members, "format"))
		return error_set(err, "capture: format: is not that of the summaries before it");
	for (uint32_t i = 0; i < file->head->count; i++)
		if (m->tables[i].shape &&
		    add_table(m, file, &file->head->all[i], &m->tables[i], err) < 0)
			return -1;
	/* A merged summary has brought its own ranks. */
	if (m->ranks.count > ranks_before)
		return 0;
	return ranks_add_summary(&m->ranks, file->head, file->path, err);
}

int merge_add(struct merge *m, const char *path, struct error *err)
{
	struct summary_file file;
	int result = summary_read_take(&file, stream_new(path, NULL, err), path, &m->unknown, err);

	if (result == 0 &&
	    (stored_groups_make(&file, m->by, err) < 0 || add_file(m, &file, err) < 0))
		result = error_wrap(err, "%s", path);
	summary_clear(&file);
	return result;
}

static void sort_table(struct merged_table *table)
{
	if (table->shape->folds)
		sort_by_bytes(table);
	else if (table->shape->kept)
		keep_longest(table);
	else
		g_ptr_array_sort(table->rows, compare_weights);
}

static const GPtrArray *rows_of(const struct merge *m, const char *key)
{
	return m->tables[fields_find(m->summary, key) - m->summary->all].rows;
}

/* Sets how many of each set's data operations are not listed. Both tables are sorted by key. */
static void count_omitted(struct merge *m)
{
	const GPtrArray *ops = rows_of(m, "data_ops"), *sets = rows_of(m, "data_op_totals");

	for (guint i = 0, op = 0; i < sets->len; i++) {
		const struct merged_row *set = sets->pdata[i];
		uint64_t left = fields_count(set->value, "count");

		for (int order;
		     op < ops->len &&
		     (order = strcmp(((struct merged_row *)ops->pdata[op])->key, set->key)) <= 0;
		     op++)
			left -= left && order == 0;
		fields_set(set->value, "omitted", fields_find(set->value, "count")->known, left);
	}
}

static void move_rows(struct fields *into, struct merged_table *table)
{
	for (guint i = 0; i < table->rows->len; i++) {
		struct merged_row *row = table->rows->pdata[i];

		if (table->shape->derive)
			table->shape->derive(row->value);
		fields_take(into, NULL, g_steal_pointer(&row->value));
	}
}

int merge_finish(struct merge *m, struct error *err)
{
	for (uint32_t i = 0; i < m->summary->count; i++)
		if (m->tables[i].shape)
			sort_table(&m->tables[i]);
	count_omitted(m);
	fields_find(m->summary, "groups")->known &= !m->other_groups;
	for (uint32_t i = 0; i < m->summary->count; i++)
		if (m->tables[i].shape)
			move_rows(m->summary->all[i].members, &m->tables[i]);
	return ranks_finish(&m->ranks, m->summary, err);
}

void merge_free(struct merge *m)
{
	for (uint32_t i = 0; i < m->summary->count; i++) {
		g_hash_table_unref(m->tables[i].by_key);
		g_ptr_array_unref(m->tables[i].rows);
	}
	free(m->tables);
	ranks_clear(&m->ranks);
	fields_free(m->summary);
	free(m);
}

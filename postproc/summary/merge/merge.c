/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * merge.c - match the rows of summaries' tables, and keep the tables within their limits.
 */
#include "summary/merge/merge.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "summary/totals.h"
#include "training/data_ops.h"

#define OTHER_KEY "~" /* after every other, which are JSON */

struct table_kind {
	const struct shape *shape; /* NULL if rows are chosen, not added */
	const char *identity[4];
	const char *evictions; /* the loss counter; NULL if the table cannot be folded */
	size_t kept;           /* of the rows of one identity, without a shape */
	bool optional;
};

static const struct table_kind kinds[SUMMARY_TABLES] = {
	[TABLE_RANKS] = { .optional = true },
	[TABLE_DEVICES] = { .shape = device_shape, .identity = { "host", "dev", "name" } },
	[TABLE_PROCESSES] = { .shape = process_shape,
			      .identity = { "pid", "comm", "rank", "host" },
			      .evictions = "evicted_process_rows" },
	[TABLE_FILES] = { .shape = file_shape,
			  .identity = { "path" },
			  .evictions = "evicted_file_rows" },
	[TABLE_SLOWEST] = { .kept = TOTALS_SLOWEST },
	[TABLE_DATA_OP_TOTALS] = { .shape = data_set_shape,
				   .identity = { "kind", "grouped_by", "direction" },
				   .optional = true },
	[TABLE_DATA_OPS] = { .identity = { "kind", "grouped_by", "direction" },
			     .kept = DATA_OPS_LISTED,
			     .optional = true },
};

static void free_row(void *pointer)
{
	struct merged_row *row = pointer;

	json_decref(row->value);
	g_free(row->key);
	free(row);
}

struct merge *merge_new(void)
{
	struct merge *m = xcalloc(1, sizeof(*m));

	m->head = json_object();
	for (size_t i = 0; i < SUMMARY_TABLES; i++) {
		m->tables[i].shape = kinds[i].shape;
		m->tables[i].rows = g_ptr_array_new_with_free_func(free_row);
		m->tables[i].by_key = g_hash_table_new(g_str_hash, g_str_equal);
	}
	return m;
}

static char *key_of(const struct table_kind *kind, const json_t *row)
{
	GString *key = g_string_new(NULL);

	for (size_t i = 0; i < ARRAY_SIZE(kind->identity) && kind->identity[i]; i++) {
		char *text = json_dumps(json_object_get(row, kind->identity[i]), JSON_ENCODE_ANY);

		g_string_append_printf(key, "%s,", text ? text : "");
		free(text);
	}
	return g_string_free(key, FALSE);
}

static struct merged_row *append_row(struct merged_table *table, const char *key, json_t *value)
{
	struct merged_row *row = xcalloc(1, sizeof(*row));

	row->key = g_strdup(key);
	row->value = value;
	g_ptr_array_add(table->rows, row);
	return row;
}

static json_t *sum_for(struct merged_table *table, const char *key)
{
	struct merged_row *row = g_hash_table_lookup(table->by_key, key);

	if (!row) {
		row = append_row(table, key, json_object());
		g_hash_table_insert(table->by_key, row->key, row);
	}
	return row->value;
}

static int add_to_other(struct merge *m, struct merged_table *table, json_t *row, struct error *err)
{
	json_t *other = sum_for(table, OTHER_KEY);

	for (const char *const *key = table->shape[0].keys; *key; key++)
		json_object_set_new(row, *key, json_null());
	json_object_del(row, "deleted");
	json_object_del(row, "path_truncated");
	json_object_set_new(row, "other", json_true());
	return sums_add(&m->sums, table->shape, other, row, err);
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
		const json_t *sum = row->value;

		row->weight = sums_count(sum, "read_bytes") + sums_count(sum, "write_bytes") +
			      sums_count(sum, "device_read_bytes") +
			      sums_count(sum, "device_write_bytes");
		if (strcmp(row->key, OTHER_KEY) == 0)
			row->weight = 0;
	}
	g_ptr_array_sort(table->rows, compare_weights);
}

static int fold_lighter_half(struct merge *m, enum summary_table which, struct error *err)
{
	struct merged_table *table = &m->tables[which];
	json_t *evictions =
		json_object_get(json_object_get(m->head, "loss"), kinds[which].evictions);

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
	json_integer_set(evictions, MIN(json_integer_value(evictions), INT64_MAX - count) + count);
	return 0;
}

static int add_row(struct merge *m, enum summary_table which, json_t *row, struct error *err)
{
	const struct table_kind *kind = &kinds[which];
	struct merged_table *table = &m->tables[which];
	g_autofree char *key = key_of(kind, row);

	if (kind->evictions && json_is_null(json_object_get(row, kind->identity[0])))
		return add_to_other(m, table, row, err);
	if (sums_add(&m->sums, kind->shape, sum_for(table, key), row, err) < 0)
		return -1;
	if (table->rows->len <= MERGE_ROW_LIMIT)
		return 0;
	if (!kind->evictions)
		return error_set(err, "there are more than the limit of %u", MERGE_ROW_LIMIT);
	return fold_lighter_half(m, which, err);
}

static int compare_chosen(const void *a, const void *b)
{
	static const char *const ties[] = { "rank", "start_ns", "pid", "id" };
	const struct merged_row *x = *(void *const *)a, *y = *(void *const *)b;
	int order = strcmp(x->key, y->key);

	order = order ? order : compare_weights(a, b);
	for (size_t i = 0; !order && i < ARRAY_SIZE(ties); i++) {
		uint64_t p = sums_count(x->value, ties[i]), q = sums_count(y->value, ties[i]);

		order = (p > q) - (p < q);
	}
	return order ? order
		     : g_strcmp0(json_string_value(json_object_get(x->value, "host")),
				 json_string_value(json_object_get(y->value, "host")));
}

/* Keeps the longest rows of each identity. */
static void choose(struct merged_table *table, size_t limit)
{
	struct merged_row **rows = (struct merged_row **)table->rows->pdata;
	guint kept = 0;

	g_ptr_array_sort(table->rows, compare_chosen);
	for (guint i = 0; i < table->rows->len; i++) {
		struct merged_row *row = rows[i];

		if (kept >= limit && strcmp(rows[kept - limit]->key, row->key) == 0)
			continue;
		rows[i] = rows[kept];
		rows[kept++] = row;
	}
	g_ptr_array_set_size(table->rows, kept);
}

static int offer_row(struct merge *m, enum summary_table which, json_t *row, struct error *err)
{
	struct merged_table *table = &m->tables[which];
	g_autofree char *key = key_of(&kinds[which], row);
	size_t most = DATA_SET_COUNT * kinds[which].kept;

	if (!json_is_integer(json_object_get(row, "duration_ns")))
		return error_set(err, "duration_ns: expected a whole number");
	append_row(table, key, json_incref(row))->weight = sums_count(row, "duration_ns");
	if (table->rows->len > most + kinds[which].kept)
		choose(table, kinds[which].kept);
	if (table->rows->len > most + kinds[which].kept)
		return error_set(err, "there are more kinds than a summary has");
	return 0;
}

/* The rows of a merged summary know their own. */
static void give_origin(json_t *row, const json_t *summary)
{
	json_t *rank = json_object_get(summary, "rank");
	json_t *host = json_object_get(json_object_get(summary, "capture"), "host");

	if (!json_object_get(row, "rank"))
		json_object_set(row, "rank", rank ? rank : json_null());
	if (!json_object_get(row, "host"))
		json_object_set(row, "host", host);
}

static int add_table(struct merge *m, const struct summary_file *file, enum summary_table which,
		     const char *path, struct error *err)
{
	const char *name = summary_table_name(which);
	const json_t *member = json_object_get(file->members, name);
	size_t place = 0;

	if (member ? !json_is_null(member) && !json_is_array(member) : !kinds[which].optional)
		return error_set(err, "%s: expected an array", name);
	m->tables[which].present |= member != NULL;
	m->tables[which].unknown |= json_is_null(member);
	for (size_t index = 0;; index++) {
		json_t *row = NULL;
		int result = summary_next_row(file, which, &place, &row, err);

		if (result == 0)
			return 0;
		give_origin(row, file->members);
		if (result > 0 && which == TABLE_RANKS)
			result = ranks_add_row(&m->ranks, row, path, err);
		else if (result > 0)
			result = (kinds[which].shape ? add_row : offer_row)(m, which, row, err);
		json_decref(row);
		if (result < 0)
			return error_wrap(err, "%s[%zu]", name, index);
	}
}

static int add_file(struct merge *m, const struct summary_file *file, const char *path,
		    struct error *err)
{
	if (sums_add(&m->sums, summary_shape, m->head, file->members, err) < 0)
		return -1;
	if (!json_is_object(json_object_get(m->head, "loss")))
		return error_set(err, "loss: expected an object");
	if (!json_is_string(json_object_get(json_object_get(m->head, "capture"), "format")))
		return error_set(err, "capture: format: is not that of the summaries before it");
	if (!file->rows[TABLE_RANKS]->len &&
	    ranks_add_summary(&m->ranks, file->members, path, err) < 0)
		return -1;
	for (enum summary_table table = 0; table < SUMMARY_TABLES; table++)
		if (add_table(m, file, table, path, err) < 0)
			return -1;
	return 0;
}

int merge_add(struct merge *m, const char *path, struct error *err)
{
	struct summary_file file;
	int result = summary_read(&file, path, err);

	if (result == 0 && add_file(m, &file, path, err) < 0)
		result = error_wrap(err, "%s", path);
	summary_clear(&file);
	return result;
}

static void set_ratio(json_t *file, const char *key, const char *device_key, const char *call_key,
		      double extra_bytes)
{
	double device_bytes = (double)sums_count(file, device_key) + extra_bytes;
	double call_bytes = (double)sums_count(file, call_key);
	bool known = call_bytes > 0 && json_is_integer(json_object_get(file, device_key));

	json_object_set_new(file, key,
			    known ? json_real(round(1000 * device_bytes / call_bytes) / 1000)
				  : json_null());
}

/* What follows from the sums, and cannot itself be added. */
static void derive(struct merge *m)
{
	const GPtrArray *files = m->tables[TABLE_FILES].rows, *ops = m->tables[TABLE_DATA_OPS].rows;
	const GPtrArray *sets = m->tables[TABLE_DATA_OP_TOTALS].rows;
	const struct rank *first = NULL;

	for (guint i = 0; i < files->len; i++) {
		json_t *file = ((struct merged_row *)files->pdata[i])->value;

		set_ratio(file, "read_amplification", "device_read_bytes", "read_bytes",
			  -(double)sums_count(file, "mmap_bytes"));
		set_ratio(file, "write_amplification", "device_write_bytes", "write_bytes",
			  (double)sums_count(file, "journal_bytes"));
	}
	for (guint i = 0, op = 0; i < sets->len; i++) {
		const struct merged_row *set = sets->pdata[i];
		uint64_t left = sums_count(set->value, "count");

		for (int order;
		     op < ops->len &&
		     (order = strcmp(((struct merged_row *)ops->pdata[op])->key, set->key)) <= 0;
		     op++)
			left -= left && order == 0;
		json_object_set_new(set->value, "omitted", json_integer(left));
	}
	for (guint i = 0; i < m->ranks.rows->len; i++) {
		const struct rank *rank = m->ranks.rows->pdata[i];

		if (rank->start_us && (!first || rank->start_us < first->start_us))
			first = rank;
	}
	json_object_set_new(json_object_get(m->head, "capture"), "start_time",
			    first ? json_string(first->start_time) : json_null());
}

int merge_finish(struct merge *m, struct error *err)
{
	if (ranks_finish(&m->ranks, err) < 0)
		return -1;
	for (size_t i = 0; i < SUMMARY_TABLES; i++) {
		if (kinds[i].evictions)
			sort_by_bytes(&m->tables[i]);
		else if (kinds[i].shape)
			g_ptr_array_sort(m->tables[i].rows, compare_weights);
		else
			choose(&m->tables[i], kinds[i].kept);
	}
	derive(m);
	return 0;
}

void merge_free(struct merge *m)
{
	for (size_t i = 0; i < SUMMARY_TABLES; i++) {
		g_hash_table_unref(m->tables[i].by_key);
		g_ptr_array_unref(m->tables[i].rows);
	}
	ranks_clear(&m->ranks);
	json_decref(m->head);
	sums_clear(&m->sums);
	free(m);
}

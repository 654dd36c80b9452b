/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * merged.c - write sums by their shapes, and chosen rows as they were read.
 */
#include "summary/merge/merged.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "summary/summary_writer.h"

struct writer {
	struct json_writer w;
	const struct merge *merge;
	const struct rewriter *rewriter;
};

static char *shown(const struct rewriter *rewriter, const char *name)
{
	return rewriter && name ? rewriter->text(rewriter->context, name) : g_strdup(name);
}

static void write_text(struct writer *out, const char *key, const char *text)
{
	static const char *const names[] = { "host", "path", "comm", "span", NULL };
	g_autofree char *copy =
		shown(key && g_strv_contains(names, key) ? out->rewriter : NULL, text);

	jw_string(&out->w, key, out->rewriter && g_strcmp0(key, "options") == 0 ? NULL : copy);
}

static void write_value(struct writer *out, const char *key, json_t *value)
{
	struct json_writer *w = &out->w;
	uint64_t number;
	const char *name;
	json_t *member;

	if (split_number(value, &number)) {
		jw_uint(w, key, number);
	} else if (json_is_integer(value)) {
		jw_int(w, key, json_integer_value(value));
	} else if (json_is_real(value)) {
		jw_real(w, key, json_real_value(value));
	} else if (json_is_boolean(value)) {
		jw_bool(w, key, json_is_true(value));
	} else if (json_is_array(value)) {
		jw_array(w, key);
		if (!json_is_object(json_array_get(value, 0)))
			jw_one_line(w);
		for (size_t i = 0; i < json_array_size(value); i++)
			write_value(out, NULL, json_array_get(value, i));
		jw_array_end(w);
	} else if (json_is_object(value)) {
		jw_object(w, key);
		jw_one_line(w);
		json_object_foreach(value, name, member)
		{
			if (is_plain_key(name))
				write_value(out, name, member);
		}
		jw_object_end(w);
	} else {
		write_text(out, key, json_string_value(value));
	}
}

static void write_members(struct writer *out, const struct shape *shape, const json_t *sum);

static void write_sum(struct writer *out, const char *key, const struct shape *shape,
		      const json_t *sum, bool one_line)
{
	jw_object(&out->w, key);
	if (one_line)
		jw_one_line(&out->w);
	write_members(out, shape, sum);
	jw_object_end(&out->w);
}

static void write_map(struct writer *out, const char *key, const struct shape *shape, json_t *map)
{
	g_autoptr(GList) names = NULL;

	for (void *at = json_object_iter(map); at; at = json_object_iter_next(map, at))
		names = g_list_insert_sorted(names, (char *)json_object_iter_key(at),
					     (GCompareFunc)strcmp);
	jw_object(&out->w, key);
	for (const GList *name = names; name; name = name->next)
		write_sum(out, name->data, shape, json_object_get(map, name->data), false);
	jw_object_end(&out->w);
}

static void write_members(struct writer *out, const struct shape *shape, const json_t *sum)
{
	for (; shape->keys; shape++) {
		for (const char *const *key = shape->keys; *key; key++) {
			json_t *value = json_object_get(sum, *key);

			if (!value)
				continue;
			if (json_is_null(value) || shape->rule < SUM_STAT)
				write_value(out, *key, value);
			else if (shape->rule == SUM_STAT)
				summary_write_stat(&out->w, *key,
						   sums_histogram(&out->merge->sums, value));
			else if (shape->rule == SUM_OBJECT)
				write_sum(out, *key, shape->shape, value, false);
			else
				write_map(out, *key, shape->shape, value);
		}
	}
}

static void write_table(struct writer *out, enum summary_table which)
{
	const struct merged_table *table = &out->merge->tables[which];

	if (table->unknown)
		jw_null(&out->w, summary_table_name(which));
	if (table->unknown || !table->present)
		return;
	jw_array(&out->w, summary_table_name(which));
	for (guint i = 0; i < table->rows->len; i++) {
		const struct merged_row *row = table->rows->pdata[i];

		if (table->shape)
			write_sum(out, NULL, table->shape, row->value,
				  which == TABLE_FILES || which == TABLE_PROCESSES);
		else
			write_value(out, NULL, row->value);
	}
	jw_array_end(&out->w);
}

static void open_rank(struct writer *out, const char *key, const struct rank *rank)
{
	jw_object(&out->w, key);
	jw_one_line(&out->w);
	jw_uint_if(&out->w, "rank", rank->rank >= 0, rank->rank);
	write_text(out, "host", rank->host);
	jw_uint_if(&out->w, "call_ns", rank->has_calls, rank->call_ns);
}

static void write_ranks(struct writer *out, const struct ranks *ranks)
{
	struct json_writer *w = &out->w;

	if (ranks->slowest) {
		open_rank(out, "slowest_rank", ranks->slowest);
		jw_uint(w, "median_call_ns", ranks->median_call_ns);
		jw_object_end(w);
	} else {
		jw_null(w, "slowest_rank");
	}
	jw_array(w, "ranks");
	for (guint i = 0; i < ranks->rows->len; i++) {
		const struct rank *rank = ranks->rows->pdata[i];

		open_rank(out, NULL, rank);
		jw_uint_if(w, "calls", rank->has_calls, rank->calls);
		jw_uint_if(w, "bytes", rank->has_calls, rank->bytes);
		jw_string(w, "start_time", rank->start_time);
		jw_uint(w, "from_ns", rank->from_ns);
		jw_uint(w, "duration_ns", rank->duration_ns);
		jw_uint(w, "events", rank->events);
		jw_bool(w, "complete", rank->complete);
		jw_bool(w, "overlaps", rank->overlaps);
		jw_object_end(w);
	}
	jw_array_end(w);
}

void merged_write(FILE *out, const struct merge *m, const struct rewriter *rewriter)
{
	struct writer writer = { { .out = out, .indent_depth = SUMMARY_INDENT_DEPTH },
				 m,
				 rewriter };

	jw_object(&writer.w, NULL);
	jw_string(&writer.w, "schema", SUMMARY_SCHEMA);
	jw_null(&writer.w, "rank");
	write_ranks(&writer, &m->ranks);
	write_members(&writer, summary_shape, m->head);
	for (enum summary_table table = TABLE_RANKS + 1; table < SUMMARY_TABLES; table++)
		write_table(&writer, table);
	jw_object_end(&writer.w);
}

void merged_describe(FILE *out, const struct merge *m, const struct rewriter *rewriter)
{
	const struct rank *slowest = m->ranks.slowest;

	if (!slowest) {
		fputs("No rank is the slowest, as not every summary has calls.\n", out);
		return;
	}

	g_autofree char *host = shown(rewriter, slowest->host);

	fprintf(out, "The slowest of %u is ", m->ranks.rows->len);
	if (slowest->rank >= 0)
		fprintf(out, "rank %" PRId64 " ", slowest->rank);
	fputs("on ", out);
	text_print(out, host ? host : "an unknown host");
	fprintf(out, ": %s in calls, against a median of %s.\n",
		text_duration(slowest->call_ns).text, text_duration(m->ranks.median_call_ns).text);
}

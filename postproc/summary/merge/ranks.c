/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * ranks.c - find the slowest rank, and the summaries that would count something twice.
 */
#include "summary/merge/ranks.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "summary/shapes.h"

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

int ranks_take_row(struct ranks *r, struct fields *row, const char *file, struct error *err)
{
	const char *start_time = fields_text(row, "start_time");
	g_autoptr(GDateTime) start =
		start_time ? g_date_time_new_from_iso8601(start_time, NULL) : NULL;
	struct rank rank = { .row = row, .file = file };

	if (start)
		rank.start_us = g_date_time_to_unix(start) * G_USEC_PER_SEC +
				g_date_time_get_microsecond(start) +
				(int64_t)(fields_count(row, "from_ns") / 1000);
	r->all = xreallocarray(r->all, r->count + 1, sizeof(*r->all));
	r->all[r->count++] = rank;
	if (r->count > RANKS_LIMIT)
		return error_set(err, "there are more ranks than the limit of %u", RANKS_LIMIT);
	return 0;
}

/* Sets each field of into that from has under the same key. */
static void copy_shared(struct fields *into, const struct fields *from)
{
	for (uint32_t i = 0; i < into->count; i++) {
		const struct field *field = fields_find(from, into->all[i].key);

		if (field)
			field_assign(&into->all[i], field);
	}
}

/* Sets a field of the row to the sum of a figure over all calls; to null if one lacks it. */
static void sum_calls(struct fields *row, const char *key, const struct field *syscalls,
		      const char *figure)
{
	bool known = syscalls->known;
	uint64_t sum = 0;

	for (uint32_t i = 0; i < syscalls->members->count; i++) {
		const struct field *field = fields_find(syscalls->members->all[i].members, figure);

		known &= field->known;
		sum += field->type == TYPE_STAT ? field->stat->sum : field->count;
	}
	fields_set(row, key, known, sum);
}

int ranks_add_summary(struct ranks *r, const struct fields *summary, const char *file,
		      struct error *err)
{
	const struct field *syscalls = fields_find(summary, "syscalls");
	struct fields *row = shape_blank(&rank_shape);

	copy_shared(row, summary);
	copy_shared(row, fields_find(summary, "capture")->members);
	copy_shared(row, fields_find(summary, "loss")->members);
	sum_calls(row, "calls", syscalls, "count");
	sum_calls(row, "bytes", syscalls, "bytes");
	sum_calls(row, "call_ns", syscalls, "latency_ns");
	return ranks_take_row(r, row, file, err);
}

/* Orders two ranks by a number or a text of their rows, null first. */
static int compare_by(const struct rank *x, const struct rank *y, const char *key)
{
	const struct field *a = fields_find(x->row, key), *b = fields_find(y->row, key);

	if (!a->known || !b->known)
		return ORDER(a->known, b->known);
	return a->type == TYPE_TEXT ? g_strcmp0(a->text, b->text) : ORDER(a->count, b->count);
}

/* Orders by host and start. Ranks that compare equal are of one summary. */
static int compare_places(const void *a, const void *b)
{
	static const char *const ties[] = { "start_time", "rank", "duration_ns", "events",
					    "call_ns" };
	const struct rank *x = a, *y = b;
	int order = compare_by(x, y, "host");

	order = order ? order : ORDER(x->start_us, y->start_us);
	for (size_t i = 0; !order && i < ARRAY_SIZE(ties); i++)
		order = compare_by(x, y, ties[i]);
	return order;
}

static int compare_ranks(const void *a, const void *b)
{
	int order = compare_by(a, b, "rank");

	return order ? order : compare_places(a, b);
}

static int compare_times(const void *a, const void *b)
{
	int order = compare_by(a, b, "call_ns");

	return order ? order : compare_ranks(b, a);
}

/* Less a microsecond, so that rounding cannot make neighbouring intervals overlap. */
static int64_t end_us(const struct rank *rank)
{
	return rank->start_us + (int64_t)(fields_count(rank->row, "duration_ns") / 1000) - 1;
}

static int find_repeats(struct ranks *r, struct error *err)
{
	struct rank *latest = NULL;

	qsort(r->all, r->count, sizeof(*r->all), compare_places);
	for (struct rank *rank = r->all; rank < r->all + r->count; rank++) {
		if (rank > r->all && compare_places(rank - 1, rank) == 0)
			return error_set(err,
					 "%s and %s hold the same summary, which would count twice",
					 rank[-1].file, rank->file);
		if (!fields_text(rank->row, "host") || !rank->start_us)
			continue;
		if (latest && compare_by(latest, rank, "host") != 0)
			latest = NULL;
		if (latest && rank->start_us < end_us(latest))
			latest->overlaps = rank->overlaps = true;
		if (!latest || end_us(rank) > end_us(latest))
			latest = rank;
	}
	return 0;
}

static void find_slowest(struct ranks *r, struct field *slowest)
{
	qsort(r->all, r->count, sizeof(*r->all), compare_times);
	/* A rank without calls sorts first, and might have been the slowest. */
	slowest->known = fields_find(r->all[0].row, "call_ns")->known;
	copy_shared(slowest->members, r->all[r->count - 1].row);
	fields_set(slowest->members, "median_call_ns", true,
		   fields_count(r->all[(r->count - 1) / 2].row, "call_ns"));
}

int ranks_finish(struct ranks *r, struct fields *summary, struct error *err)
{
	struct field *rows = fields_find(summary, "ranks");
	struct field *start = fields_find(fields_find(summary, "capture")->members, "start_time");
	const struct rank *first = NULL;

	if (find_repeats(r, err) < 0)
		return -1;
	find_slowest(r, fields_find(summary, "slowest_rank"));
	qsort(r->all, r->count, sizeof(*r->all), compare_ranks);
	for (struct rank *rank = r->all; rank < r->all + r->count; rank++) {
		r->overlapping += rank->overlaps;
		fields_set(rank->row, "overlaps", true, rank->overlaps);
		fields_take(rows->members, NULL, rank->row);
		if (rank->start_us && (!first || rank->start_us < first->start_us))
			first = rank;
	}
	rows->known = r->finished = true;
	start->known = false;
	if (first)
		field_assign(start, fields_find(first->row, "start_time"));
	return 0;
}

void ranks_clear(struct ranks *r)
{
	for (size_t i = 0; !r->finished && i < r->count; i++)
		fields_free(r->all[i].row);
	free(r->all);
}

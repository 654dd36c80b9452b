/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * ranks.c - find the slowest rank, and the summaries that would count something twice.
 */
#include "summary/merge/ranks.h"

#include <stdlib.h>

#include "base/alloc.h"

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

static void free_rank(void *row)
{
	struct rank *rank = row;

	g_free(rank->host);
	g_free(rank->start_time);
	free(rank);
}

static char *copy_text(const json_t *object, const char *key)
{
	return g_strdup(json_string_value(json_object_get(object, key)));
}

static struct rank *add(struct ranks *r, const json_t *number, const json_t *capture,
			const char *file)
{
	struct rank *rank = xmalloc(sizeof(*rank));

	*rank = (struct rank){
		.rank = json_is_integer(number) ? json_integer_value(number) : -1,
		.host = copy_text(capture, "host"),
		.start_time = copy_text(capture, "start_time"),
		.from_ns = sums_count(capture, "from_ns"),
		.duration_ns = sums_count(capture, "duration_ns"),
		.events = sums_count(capture, "events"),
		.file = file,
	};

	g_autoptr(GDateTime) start =
		rank->start_time ? g_date_time_new_from_iso8601(rank->start_time, NULL) : NULL;

	if (start)
		rank->start_us = g_date_time_to_unix(start) * G_USEC_PER_SEC +
				 g_date_time_get_microsecond(start) +
				 (int64_t)(rank->from_ns / 1000);
	if (!r->rows)
		r->rows = g_ptr_array_new_with_free_func(free_rank);
	g_ptr_array_add(r->rows, rank);
	return rank;
}

static int check_limit(const struct ranks *r, struct error *err)
{
	if (r->rows->len > RANKS_LIMIT)
		return error_set(err, "there are more ranks than the limit of %u", RANKS_LIMIT);
	return 0;
}

int ranks_add_summary(struct ranks *r, const json_t *summary, const char *file, struct error *err)
{
	struct rank *rank =
		add(r, json_object_get(summary, "rank"), json_object_get(summary, "capture"), file);
	json_t *syscalls = json_object_get(summary, "syscalls"), *call;
	const char *name;

	rank->complete =
		json_is_true(json_object_get(json_object_get(summary, "loss"), "complete"));
	rank->has_calls = json_is_object(syscalls);
	json_object_foreach(syscalls, name, call)
	{
		rank->calls += sums_count(call, "count");
		rank->bytes += sums_count(call, "bytes");
		rank->call_ns += sums_count(json_object_get(call, "latency_ns"), "sum");
	}
	return check_limit(r, err);
}

int ranks_add_row(struct ranks *r, const json_t *row, const char *file, struct error *err)
{
	struct rank *rank = add(r, json_object_get(row, "rank"), row, file);

	rank->complete = json_is_true(json_object_get(row, "complete"));
	rank->has_calls = json_is_integer(json_object_get(row, "call_ns"));
	rank->calls = sums_count(row, "calls");
	rank->bytes = sums_count(row, "bytes");
	rank->call_ns = sums_count(row, "call_ns");
	return check_limit(r, err);
}

static int compare_places(const void *a, const void *b)
{
	const struct rank *x = *(struct rank *const *)a, *y = *(struct rank *const *)b;
	int order = g_strcmp0(x->host, y->host);

	order = order ? order : ORDER(x->start_us, y->start_us);
	order = order ? order : g_strcmp0(x->start_time, y->start_time);
	order = order ? order : ORDER(x->rank, y->rank);
	order = order ? order : ORDER(x->duration_ns, y->duration_ns);
	order = order ? order : ORDER(x->events, y->events);
	return order ? order : ORDER(x->call_ns, y->call_ns);
}

static int compare_ranks(const void *a, const void *b)
{
	const struct rank *x = *(struct rank *const *)a, *y = *(struct rank *const *)b;

	return x->rank != y->rank ? ORDER(x->rank, y->rank) : compare_places(a, b);
}

static int compare_times(const void *a, const void *b)
{
	const struct rank *x = *(struct rank *const *)a, *y = *(struct rank *const *)b;

	return x->call_ns != y->call_ns ? ORDER(x->call_ns, y->call_ns) : compare_ranks(b, a);
}

/* Less a microsecond, so that rounding cannot make neighbouring intervals overlap. */
static int64_t end_us(const struct rank *rank)
{
	return rank->start_us + (int64_t)(rank->duration_ns / 1000) - 1;
}

static int find_repeats(struct ranks *r, struct error *err)
{
	struct rank **rows = (struct rank **)r->rows->pdata, *latest = NULL;

	g_ptr_array_sort(r->rows, compare_places);
	for (guint i = 0; i < r->rows->len; i++) {
		struct rank *rank = rows[i];

		if (i && compare_places(&rows[i - 1], &rows[i]) == 0)
			return error_set(err,
					 "%s and %s hold the same summary, which would count twice",
					 rows[i - 1]->file, rank->file);
		if (!rank->host || !rank->start_us)
			continue;
		if (latest && g_strcmp0(latest->host, rank->host) != 0)
			latest = NULL;
		if (latest && rank->start_us < end_us(latest))
			latest->overlaps = rank->overlaps = true;
		if (!latest || end_us(rank) > end_us(latest))
			latest = rank;
	}
	return 0;
}

int ranks_finish(struct ranks *r, struct error *err)
{
	struct rank **rows = (struct rank **)r->rows->pdata;
	guint count = r->rows->len;

	if (find_repeats(r, err) < 0)
		return -1;
	g_ptr_array_sort(r->rows, compare_times);
	r->slowest = rows[count - 1];
	r->median_call_ns = rows[(count - 1) / 2]->call_ns;
	for (guint i = 0; i < count; i++) {
		r->overlapping += rows[i]->overlaps;
		if (!rows[i]->has_calls)
			r->slowest = NULL;
	}
	g_ptr_array_sort(r->rows, compare_ranks);
	return 0;
}

void ranks_clear(struct ranks *r)
{
	g_clear_pointer(&r->rows, g_ptr_array_unref);
}

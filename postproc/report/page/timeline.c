/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * timeline.c - calls and requests over time, in a fixed number of columns.
 */
#include "report/page/timeline.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/map.h"
#include "select/filter.h"

/* Doubling makes 1 ms of it, and later nearly a second. */
#define FIRST_COLUMN_NS 15625U
#define DEVICE_LIMIT 512U /* a track takes 200 KB */

static void clear_track(struct track *track)
{
	for (size_t i = 0; i < TIMELINE_SERIES; i++)
		histogram_clear(&track->latency_ns[i]);
}

static void free_track(void *track)
{
	if (track)
		clear_track(track);
	free(track);
}

struct timeline *timeline_new(const struct source *source)
{
	struct timeline *t = xcalloc(1, sizeof(*t));

	t->source = source;
	t->origin_ns = source->filter ? filter_settings(source->filter)->from_ns : 0;
	t->column_ns = FIRST_COLUMN_NS;
	t->devices = g_ptr_array_new_with_free_func(free_track);
	t->untracked = g_hash_table_new(NULL, NULL);
	return t;
}

static void merge_columns(struct track *track)
{
	for (size_t i = 0; track && i < TIMELINE_COLUMNS; i++) {
		struct column from = track->columns[i], *into = &track->columns[i / 2];

		memset(&track->columns[i], 0, sizeof(from));
		for (size_t s = 0; s < TIMELINE_SERIES; s++) {
			into->counts[s] += from.counts[s];
			into->bytes[s] += from.bytes[s];
		}
		for (size_t bin = 0; bin < TIMELINE_BINS; bin++)
			into->heat[bin] += from.heat[bin];
	}
}

static size_t column_at(struct timeline *t, uint64_t time_ns)
{
	uint64_t since_ns = time_ns - MIN(time_ns, t->origin_ns);

	while (since_ns / t->column_ns >= TIMELINE_COLUMNS) {
		merge_columns(&t->calls);
		merge_columns(&t->disks);
		for (size_t i = 0; i < t->devices->len; i++)
			merge_columns(t->devices->pdata[i]);
		for (size_t i = 0; i < TIMELINE_COLUMNS; i++) {
			bool unsure = t->unsure[i];

			t->unsure[i] = false;
			t->unsure[i / 2] |= unsure;
		}
		t->column_ns *= 2;
		t->column_count = (t->column_count + 1) / 2;
	}

	size_t column = since_ns / t->column_ns;

	t->column_count = MAX(t->column_count, column + 1);
	return column;
}

static void count(struct track *track, size_t column, size_t series, uint64_t bytes, uint64_t ns)
{
	/* The nudge keeps an exact power of ten out of the bin below it. */
	double decades = log10(MAX(ns, TIMELINE_FIRST_BIN_NS) / (double)TIMELINE_FIRST_BIN_NS);
	size_t bin = MIN(decades * TIMELINE_BINS_PER_DECADE + 1e-9, TIMELINE_BINS - 1);

	track->count++;
	track->columns[column].counts[series]++;
	track->columns[column].bytes[series] += bytes;
	track->columns[column].heat[bin]++;
	track->bins[series][bin]++;
	histogram_add(&track->latency_ns[series], ns);
}

/* Lots are scrambled, since every nth point of two alternating streams would show only one. */
static void sample(struct track *track, struct point point)
{
	point.lot = map_mix(map_mix(track->count, 0), 0) >> 32;
	track->point_step = MAX(track->point_step, 1);
	while (track->point_count == TIMELINE_POINTS && track->point_step < 1U << 31) {
		track->point_step *= 2;
		track->point_count = 0;
		for (size_t i = 0; i < TIMELINE_POINTS; i++) {
			if (track->points[i].lot % track->point_step == 0)
				track->points[track->point_count++] = track->points[i];
		}
	}
	if (point.lot % track->point_step == 0 && track->point_count < TIMELINE_POINTS)
		track->points[track->point_count++] = point;
}

static enum series series_of(enum direction direction, bool syncs)
{
	if (direction == DIRECTION_NONE)
		return syncs ? SERIES_SYNC : SERIES_OTHER;
	return direction == DIRECTION_READ ? SERIES_READ : SERIES_WRITE;
}

static void add_call(struct timeline *t, const struct op *op, size_t column)
{
	const struct op_call *call = &op->call;
	uint64_t bytes = op_call_bytes(call);
	size_t series = series_of(io_op_direction(call->op), call->op == IO_SYNC);

	if (call->second_half)
		t->calls.columns[column].bytes[series] += bytes;
	else
		count(&t->calls, column, series, bytes, op->end_ns - op->start_ns);
	if (bytes && call->offset != OFFSET_UNKNOWN)
		sample(&t->calls,
		       (struct point){ op->end_ns, call->offset, bytes, 0, call->op == IO_WRITE });
}

static void add_request(struct timeline *t, const struct op *op, size_t column)
{
	const struct op_block *block = &op->block;
	uint32_t index = block->device->index;
	uint64_t bytes = block_op_transfers(block->op) ? block->done_bytes : 0;
	size_t series = series_of(block_op_direction(block->op), block->op == BLOCK_FLUSH);

	if (block->bottom)
		count(&t->disks, column, series, bytes, op->end_ns - op->start_ns);
	if (index >= DEVICE_LIMIT) {
		g_hash_table_add(t->untracked, (void *)block->device);
		return;
	}
	if (index >= t->devices->len)
		g_ptr_array_set_size(t->devices, index + 1);
	if (!t->devices->pdata[index])
		t->devices->pdata[index] = xcalloc(1, sizeof(struct track));

	struct track *track = t->devices->pdata[index];

	track->device = block->device;
	count(track, column, series, bytes, op->end_ns - op->start_ns);
	if (bytes)
		sample(track, (struct point){ op->end_ns, block->sector * SECTOR_BYTES, bytes, 0,
					      block->op == BLOCK_WRITE });
}

static void add(void *context, const struct op *op)
{
	struct timeline *t = context;

	if (op->kind == OP_CALL && !op->incomplete && !op_is_pseudo(op))
		add_call(t, op, column_at(t, op->end_ns));
	else if (op->kind == OP_BLOCK && !op->incomplete)
		add_request(t, op, column_at(t, op->end_ns));
}

static uint64_t end_of_window(const struct timeline *t)
{
	return t->source->filter ? filter_settings(t->source->filter)->to_ns : TIME_UNKNOWN;
}

static void mark_gap(struct timeline *t, const struct event *ev)
{
	if (ev->gap.until_ns < t->origin_ns || ev->time_ns > end_of_window(t))
		return;

	/* A gap whose end is not known must not stretch the axis. */
	uint64_t until_ns = ev->gap.until_ns == TIME_UNKNOWN ? ev->time_ns : ev->gap.until_ns;
	size_t last = column_at(t, CLAMP(until_ns, ev->time_ns, end_of_window(t)));

	for (size_t column = column_at(t, ev->time_ns); column <= last; column++)
		t->unsure[column] = true;
}

static void observe(void *context, const struct event *ev)
{
	struct timeline *t = context;

	/* A capture that has lost its oldest files begins late. */
	if (ev->kind == EVENT_HEADER && !t->source->events && !t->column_count)
		t->origin_ns = MAX(t->origin_ns, ev->time_ns);
	else if (ev->kind == EVENT_GAP)
		mark_gap(t, ev);
}

static int busier_first(const void *a, const void *b)
{
	const struct track *x = *(struct track *const *)a, *y = *(struct track *const *)b;

	if (x->count != y->count)
		return x->count > y->count ? -1 : 1;
	return (int)x->device->index - (int)y->device->index;
}

static void finish(void *context)
{
	struct timeline *t = context;

	column_at(t, MIN(t->source->now_ns, end_of_window(t)));
	while (g_ptr_array_remove_fast(t->devices, NULL))
		;
	g_ptr_array_sort(t->devices, busier_first);
}

struct consumer timeline_consumer(struct timeline *t)
{
	return (struct consumer){ .context = t, .op = add, .event = observe, .finish = finish };
}

void timeline_free(struct timeline *t)
{
	if (!t)
		return;
	clear_track(&t->calls);
	clear_track(&t->disks);
	g_ptr_array_unref(t->devices);
	g_hash_table_unref(t->untracked);
	free(t);
}

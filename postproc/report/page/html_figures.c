/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * html_figures.c - the page's numbers: cubes, samples, and percentiles that no cube holds.
 */
#include "report/page/html_figures.h"

#include "base/alloc.h"

#define EXACT_LIMIT 4096U /* devices, and RPCs of mounts */

void html_tags(struct json_writer *w, const struct tags *tags)
{
	for (enum dimension d = 0; d < DIM_COUNT; d++)
		jw_uint(w, NULL, tags->of[d]);
}

/* Its tags, repeats and column, and then pairs of a measure and its value. */
static void write_cell(struct json_writer *w, const struct cube_cell *cell)
{
	jw_array(w, NULL);
	html_tags(w, &cell->address.tags);
	jw_uint(w, NULL, cell->address.repeats);
	jw_int(w, NULL, cell->column);
	for (const struct figure *f = cell->figures; f < cell->figures + cell->count; f++) {
		jw_uint(w, NULL, f->measure);
		jw_int(w, NULL, (int64_t)f->value);
	}
	jw_array_end(w);
}

static void write_cubes(struct json_writer *w, const struct ledger *l)
{
	jw_array(w, "cubes");
	for (const struct cube *c = l->cubes; c < l->cubes + LEDGER_CUBES; c++) {
		if (!ledger_needs(l, c))
			continue;
		jw_object(w, NULL);
		jw_uint(w, "dimensions", c->dimensions);
		jw_uint(w, "column_ns", c->column_ns);
		jw_uint(w, "columns", c->column_count);
		jw_array(w, "cells");
		for (size_t i = 0; i < c->cells->len; i++)
			if (((const struct cube_cell *)c->cells->pdata[i])->count)
				write_cell(w, c->cells->pdata[i]);
		jw_array_end(w);
		jw_object_end(w);
	}
	jw_array_end(w);
}

#define MEASURE_NAME(id, name) name,

static void write_key(struct json_writer *w)
{
	static const char *const measures[] = { MEASURE_TABLE(MEASURE_NAME) };

	jw_array(w, "measures");
	for (size_t i = 0; i < ARRAY_SIZE(measures); i++)
		jw_word(w, NULL, measures[i]);
	jw_array_end(w);
	jw_array(w, "reasons");
	for (enum reason reason = 0; reason < REASON_COUNT; reason++)
		jw_word(w, NULL, reason_name(reason));
	jw_array_end(w);
	jw_object(w, "bins");
	jw_uint(w, "first_ns", FIRST_BIN_NS);
	jw_uint(w, "per_decade", BINS_PER_DECADE);
	jw_uint(w, "count", BIN_COUNT);
	jw_object_end(w);
}

/* A point is its tags, time, offset and size. */
static void write_offsets(struct json_writer *w, const char *key, const struct offsets *o)
{
	jw_object(w, key);
	jw_uint(w, "step", 1U << o->halvings);
	jw_array(w, "points");
	for (const struct point *p = o->points; p < o->points + o->count; p++) {
		jw_array(w, NULL);
		html_tags(w, &p->tags);
		jw_uint(w, NULL, p->time_ns);
		jw_uint(w, NULL, p->bytes.start);
		jw_uint(w, NULL, extent_size(p->bytes));
		jw_array_end(w);
	}
	jw_array_end(w);
	jw_object_end(w);
}

/* The owner is a device's number, a mount's slot, or 0 for a call. */
static void write_percentiles(struct json_writer *w, const char *of, uint32_t owner,
			      const char *name, const struct histogram *h)
{
	if (!h->count)
		return;
	jw_array(w, NULL);
	jw_word(w, NULL, of);
	jw_uint(w, NULL, owner);
	jw_name(w, NULL, name);
	jw_uint(w, NULL, histogram_percentile(h, 500));
	jw_uint(w, NULL, histogram_percentile(h, 990));
	jw_array_end(w);
}

static void write_exact(struct json_writer *w, const struct totals *t)
{
	size_t rpcs = 0;

	jw_array(w, "percentiles");
	for (enum call call = 0; call < CALL_COUNT; call++)
		write_percentiles(w, "call", 0, call_name(call), &t->calls[call].latency_ns);
	for (size_t i = 0; i < MIN(t->device_count, EXACT_LIMIT); i++)
		for (enum block_op op = 0; op < BLOCK_OP_COUNT; op++)
			write_percentiles(w, "request", t->devices[i]->device.dev,
					  block_op_name(op), &t->devices[i]->ops[op].total_ns);
	for (size_t i = 0; i < t->mounts->len; i++) {
		const struct mount_totals *mount = t->mounts->pdata[i];

		for (size_t n = 0; n < mount->rpcs->len && rpcs++ < EXACT_LIMIT; n++) {
			const struct rpc_totals *sum = mount->rpcs->pdata[n];

			write_percentiles(w, "rpc", mount->slot, sum->procedure,
					  &sum->round_trip_ns);
		}
	}
	jw_array_end(w);
}

void html_figures(struct json_writer *w, const struct page *p)
{
	const struct totals *t = p->diagnosis->totals;

	write_key(w);
	jw_uint(w, "origin_ns", t->start_ns);
	jw_uint(w, "end_ns", t->end_ns);
	jw_array(w, "lost");
	for (size_t i = 0; i < p->lost->len; i++) {
		jw_array(w, NULL);
		jw_uint(w, NULL, g_array_index(p->lost, struct extent, i).start);
		jw_uint(w, NULL, g_array_index(p->lost, struct extent, i).end);
		jw_array_end(w);
	}
	jw_array_end(w);
	jw_array(w, "stacking");
	for (size_t i = 0; i < p->stacking->len; i++)
		jw_uint(w, NULL, g_array_index(p->stacking, uint32_t, i));
	jw_array_end(w);
	write_cubes(w, &p->ledger);
	jw_object(w, "offsets");
	write_offsets(w, "call", &p->ledger.of_calls);
	write_offsets(w, "request", &p->ledger.of_requests);
	jw_object_end(w);
	write_exact(w, t);
}

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * counters.c - keep the changes of each interval, and add them up at the end.
 */
#include "export/counters.h"

#include <glib.h>
#include <stdlib.h>

#include "base/alloc.h"

struct interval {
	uint32_t owner;
	uint64_t index;
	int64_t change;    /* in the number in flight, over the interval */
	double surplus_ns; /* their time, less that of those in flight at its start */
	double read_bytes, write_bytes;
};

struct counters {
	GHashTable *intervals; /* a set */
	uint64_t interval_ns;
};

static guint hash_interval(const void *key)
{
	const struct interval *i = key;

	return map_mix(i->owner, i->index);
}

static int compare_intervals(const void *a, const void *b)
{
	const struct interval *x = a, *y = b;

	if (x->owner != y->owner)
		return x->owner < y->owner ? -1 : 1;
	return (x->index > y->index) - (x->index < y->index);
}

static gboolean same_interval(const void *a, const void *b)
{
	return compare_intervals(a, b) == 0;
}

static GHashTable *new_set(void)
{
	return g_hash_table_new_full(hash_interval, same_interval, free, NULL);
}

struct counters *counters_new(void)
{
	struct counters *c = xmalloc(sizeof(*c));

	*c = (struct counters){ new_set(), COUNTER_INTERVAL_NS };
	return c;
}

static void merge(struct counters *c, const struct interval *from)
{
	struct interval *into = g_hash_table_lookup(c->intervals, from);

	if (!into) {
		into = xmalloc(sizeof(*into));
		*into = *from;
		g_hash_table_add(c->intervals, into);
		return;
	}
	into->change += from->change;
	into->surplus_ns += from->surplus_ns;
	into->read_bytes += from->read_bytes;
	into->write_bytes += from->write_bytes;
}

static GList *in_order(const struct counters *c)
{
	return g_list_sort(g_hash_table_get_keys(c->intervals), compare_intervals);
}

static void lengthen(struct counters *c)
{
	GHashTable *old = c->intervals;
	g_autoptr(GList) all = in_order(c);

	c->intervals = new_set();
	for (const GList *node = all; node; node = node->next) {
		struct interval half = *(struct interval *)node->data;

		if (half.index % 2 == 0)
			half.surplus_ns += (double)half.change * (double)c->interval_ns;
		half.index /= 2;
		merge(c, &half);
	}
	g_hash_table_unref(old);
	c->interval_ns *= 2;
}

static struct interval change_at(const struct counters *c, uint32_t owner, uint64_t time_ns,
				 int change)
{
	return (struct interval){
		.owner = owner,
		.index = time_ns / c->interval_ns,
		.change = change,
		.surplus_ns = change * (double)(c->interval_ns - time_ns % c->interval_ns),
	};
}

void counters_add(struct counters *c, uint32_t owner, struct extent time, enum direction direction,
		  uint64_t bytes)
{
	struct interval start = change_at(c, owner, time.start, 1);
	struct interval end = change_at(c, owner, time.end, -1);

	end.read_bytes = direction == DIRECTION_READ ? (double)bytes : 0;
	end.write_bytes = direction == DIRECTION_WRITE ? (double)bytes : 0;
	merge(c, &start);
	merge(c, &end);
	while (g_hash_table_size(c->intervals) > COUNTER_INTERVAL_LIMIT &&
	       c->interval_ns <= UINT64_MAX / 2)
		lengthen(c);
}

uint64_t counters_interval_ns(const struct counters *c)
{
	return c->interval_ns;
}

void counters_visit(const struct counters *c,
		    void (*visit)(void *context, const struct counter_sample *sample),
		    void *context)
{
	g_autoptr(GList) all = in_order(c);
	double length_ns = (double)c->interval_ns;
	int64_t in_flight = 0;

	for (const GList *node = all; node; node = node->next) {
		const struct interval *i = node->data;
		struct interval next = { .owner = i->owner, .index = i->index + 1 };
		struct counter_sample sample = {
			.owner = i->owner,
			.time_ns = i->index * c->interval_ns,
			.read_bytes_per_s = i->read_bytes * 1e9 / length_ns,
			.write_bytes_per_s = i->write_bytes * 1e9 / length_ns,
			.depth = (double)in_flight + i->surplus_ns / length_ns,
		};

		visit(context, &sample);
		in_flight += i->change;
		if (!g_hash_table_contains(c->intervals, &next))
			visit(context,
			      &(struct counter_sample){ i->owner, sample.time_ns + c->interval_ns,
							0, 0, (double)in_flight });
	}
}

void counters_free(struct counters *c)
{
	if (!c)
		return;
	g_hash_table_unref(c->intervals);
	free(c);
}

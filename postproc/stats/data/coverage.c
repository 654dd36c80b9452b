/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * coverage.c - a sorted array of disjoint intervals, of which the oldest are folded into a sum.
 */
#include "stats/data/coverage.h"

struct interval {
	uint64_t start_ns, end_ns;
};

static struct interval *at(const struct coverage *c, guint i)
{
	return &g_array_index(c->kept, struct interval, i);
}

static void forget_first(struct coverage *c, guint count)
{
	if (!count)
		return;
	if (!c->forgotten_ns)
		c->first_ns = at(c, 0)->start_ns;
	for (guint i = 0; i < count; i++)
		c->forgotten_ns += at(c, i)->end_ns - at(c, i)->start_ns;
	c->floor_ns = at(c, count - 1)->end_ns;
	g_array_remove_range(c->kept, 0, count);
}

bool coverage_add(struct coverage *c, uint64_t start_ns, uint64_t end_ns)
{
	bool exact = start_ns >= c->floor_ns || start_ns >= end_ns;

	if (!exact && start_ns <= c->first_ns && end_ns >= c->floor_ns) {
		c->total_ns -= c->forgotten_ns;
		c->forgotten_ns = c->floor_ns = 0;
		exact = true;
	}
	start_ns = MAX(start_ns, c->floor_ns);
	if (start_ns >= end_ns)
		return exact;
	if (!c->kept)
		c->kept = g_array_new(FALSE, FALSE, sizeof(struct interval));

	struct interval merged = { start_ns, end_ns };
	guint to = c->kept->len;

	while (to && at(c, to - 1)->start_ns > end_ns)
		to--;

	guint from = to;

	for (; from && at(c, from - 1)->end_ns >= start_ns; from--) {
		const struct interval *old = at(c, from - 1);

		merged.start_ns = MIN(merged.start_ns, old->start_ns);
		merged.end_ns = MAX(merged.end_ns, old->end_ns);
		c->total_ns -= old->end_ns - old->start_ns;
	}
	if (to > from)
		g_array_remove_range(c->kept, from, to - from);
	g_array_insert_val(c->kept, from, merged);
	c->total_ns += merged.end_ns - merged.start_ns;
	if (c->kept->len == COVERAGE_LIMIT)
		forget_first(c, COVERAGE_LIMIT / 2);
	return exact;
}

void coverage_forget(struct coverage *c)
{
	if (c->kept)
		forget_first(c, c->kept->len);
	g_clear_pointer(&c->kept, g_array_unref);
}

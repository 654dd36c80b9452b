/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * busy.c - divide the time in which a device had work among its requests.
 */
#include "base/busy.h"

#include <glib.h>
#include <string.h>

static void forget_older_half(struct busy *b)
{
	b->count = BUSY_PERIODS / 2;
	b->forgotten_ns = b->periods[b->count - 1].end_ns;
	memcpy(b->periods, b->periods + b->count, b->count * sizeof(b->periods[0]));
}

uint64_t busy_add(struct busy *b, uint64_t start_ns, uint64_t end_ns)
{
	if (b->count == BUSY_PERIODS)
		forget_older_half(b);

	struct busy_period merged = { MAX(start_ns, b->forgotten_ns), end_ns };
	size_t after = b->count;
	uint64_t covered_ns = 0;

	if (merged.start_ns >= merged.end_ns)
		return 0;
	while (after && b->periods[after - 1].start_ns > end_ns)
		after--;

	size_t first = after;

	while (first && b->periods[first - 1].end_ns >= merged.start_ns) {
		const struct busy_period *period = &b->periods[--first];

		covered_ns += period->end_ns - period->start_ns;
		merged.start_ns = MIN(merged.start_ns, period->start_ns);
		merged.end_ns = MAX(merged.end_ns, period->end_ns);
	}
	memmove(b->periods + first + 1, b->periods + after, (b->count - after) * sizeof(merged));
	b->periods[first] = merged;
	b->count = first + 1 + b->count - after;
	return merged.end_ns - merged.start_ns - covered_ns;
}

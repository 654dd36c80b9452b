/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * breakdown.c - unions of spans.
 */
#include "join/breakdown.h"

#include <stdlib.h>

static int by_start(const void *left, const void *right)
{
	uint64_t a = ((const struct span *)left)->extent.start;
	uint64_t b = ((const struct span *)right)->extent.start;

	return (a > b) - (a < b);
}

void spans_sort(struct span *spans, uint32_t count)
{
	if (count > 1)
		qsort(spans, count, sizeof(*spans), by_start);
}

uint64_t spans_cover(const struct span *spans, uint32_t count, unsigned first, unsigned last,
		     struct extent within)
{
	uint64_t covered = 0;

	for (uint32_t i = 0; i < count; i++) {
		struct extent part = extent_common(spans[i].extent, within);

		if (spans[i].kind < first || spans[i].kind > last || !extent_size(part))
			continue;
		covered += extent_size(part);
		within.start = part.end;
	}
	return covered;
}

/* Each part gets what it adds to the union of the parts before it. */
void spans_break_down(const struct span *spans, uint32_t count, struct extent time,
		      uint64_t breakdown_ns[PART_COUNT])
{
	uint64_t before = 0;

	for (unsigned part = 0; part < PART_OTHER; part++) {
		uint64_t covered = spans_cover(spans, count, 0, part, time);

		breakdown_ns[part] = covered - before;
		before = covered;
	}
	breakdown_ns[PART_OTHER] = extent_size(time) - before;
}

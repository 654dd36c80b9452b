/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * breakdown.c - unions of spans.
 */
#include "join/task/breakdown.h"

#include <stdlib.h>

static int by_start(const void *left, const void *right)
{
	uint64_t a = ((const struct span *)left)->extent.start;
	uint64_t b = ((const struct span *)right)->extent.start;

	return (a > b) - (a < b);
}

void spans_sort(struct span *spans, uint32_t count)
{
	/* A call that waited for one bio has a few, nearly always in order already. */
	for (uint32_t i = 1; i < count; i++) {
		if (spans[i - 1].extent.start > spans[i].extent.start) {
			qsort(spans, count, sizeof(*spans), by_start);
			return;
		}
	}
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
	unsigned kinds = 0;

	for (uint32_t i = 0; i < count; i++)
		kinds |= 1U << spans[i].kind;
	for (unsigned part = 0; part < PART_OTHER; part++) {
		uint64_t covered =
			kinds >> part & 1 ? spans_cover(spans, count, 0, part, time) : before;

		breakdown_ns[part] = covered - before;
		before = covered;
	}
	breakdown_ns[PART_OTHER] = extent_size(time) - before;
}

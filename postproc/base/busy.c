/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * busy.c - divide the time in which a device had work among its requests.
 */
#include "base/busy.h"

#include <glib.h>
#include <string.h>

static void forget_older_half(struct busy *b)
{
	b->count = BUSY_SPANS / 2;
	b->forgotten_ns = b->spans[b->count - 1].end_ns;
	memcpy(b->spans, b->spans + b->count, b->count * sizeof(b->spans[0]));
}

uint64_t busy_add(struct busy *b, uint64_t start_ns, uint64_t end_ns)
{
	if (b->count == BUSY_SPANS)
		forget_older_half(b);

	struct busy_span merged = { MAX(start_ns, b->forgotten_ns), end_ns };
	size_t after = b->count;
	uint64_t covered_ns = 0;

	if (merged.start_ns >= merged.end_ns)
		return 0;
	while (after && b->spans[after - 1].start_ns > end_ns)
		after--;

	size_t first = after;

	while (first && b->spans[first - 1].end_ns >= merged.start_ns) {
		const struct busy_span *span = &b->spans[--first];

		covered_ns += span->end_ns - span->start_ns;
		merged.start_ns = MIN(merged.start_ns, span->start_ns);
		merged.end_ns = MAX(merged.end_ns, span->end_ns);
	}
	memmove(b->spans + first + 1, b->spans + after, (b->count - after) * sizeof(merged));
	b->spans[first] = merged;
	b->count = first + 1 + b->count - after;
	return merged.end_ns - merged.start_ns - covered_ns;
}

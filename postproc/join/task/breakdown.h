/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * breakdown.h - split a call's time into parts, and its bytes into hits and misses.
 */
#ifndef JOIN_TASK_BREAKDOWN_H
#define JOIN_TASK_BREAKDOWN_H

#include "base/extent.h"
#include "model/op.h"

/* A span's kind is an enum part, or one of these. */
enum {
	SPAN_FOREIGN = PART_COUNT, /* time spent waiting for I/O that the call did not cause */
	SPAN_MISS,                 /* not time, but bytes of the file that were not in the cache */
};

struct span {
	struct extent extent;
	unsigned kind;
};

/* The next two need their spans sorted by this. */
void spans_sort(struct span *spans, uint32_t count);

/* How much of `within` is covered by the spans of the kinds from `first` to `last`. */
uint64_t spans_cover(const struct span *spans, uint32_t count, unsigned first, unsigned last,
		     struct extent within);

void spans_break_down(const struct span *spans, uint32_t count, struct extent time,
		      uint64_t breakdown_ns[PART_COUNT]);

#endif

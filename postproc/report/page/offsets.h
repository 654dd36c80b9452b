/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * offsets.h - an even sample of where reads and writes went, in constant memory.
 */
#ifndef REPORT_PAGE_OFFSETS_H
#define REPORT_PAGE_OFFSETS_H

#include "report/page/subjects.h"

#define OFFSET_POINTS 4000U

struct point {
	struct tags tags;
	uint32_t lot; /* it stays while this is a multiple of the step */
	uint64_t time_ns;
	struct extent bytes;
};

/* A zeroed one is empty. */
struct offsets {
	struct point points[OFFSET_POINTS];
	size_t count;
	uint64_t offered;
	unsigned halvings; /* about one in two to this power was kept */
};

void offsets_add(struct offsets *o, struct tags tags, uint64_t time_ns, struct extent bytes);

/* After subjects_fold. */
void offsets_move(struct offsets *o, const struct subjects *s);

#endif

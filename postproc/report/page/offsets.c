/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * offsets.c - an even sample of where reads and writes went.
 */
#include "report/page/offsets.h"

#include "report/page/subject_folds.h"

static bool stays(const struct offsets *o, const struct point *point)
{
	return point->lot % (1U << o->halvings) == 0;
}

/* Lots are scrambled, since every nth point of two alternating streams would show only one. */
void offsets_add(struct offsets *o, struct tags tags, uint64_t time_ns, struct extent bytes)
{
	struct point point = { tags, map_mix(map_mix(o->offered++, 0), 0) >> 32, time_ns, bytes };

	while (o->count == OFFSET_POINTS && o->halvings < 31) {
		o->halvings++;
		o->count = 0;
		for (size_t i = 0; i < OFFSET_POINTS; i++)
			if (stays(o, &o->points[i]))
				o->points[o->count++] = o->points[i];
	}
	if (stays(o, &point) && o->count < OFFSET_POINTS)
		o->points[o->count++] = point;
}

void offsets_move(struct offsets *o, const struct subjects *s)
{
	for (size_t i = 0; i < o->count; i++)
		subjects_move(s, &o->points[i].tags);
}

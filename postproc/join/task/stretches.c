/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * stretches.c - merge, sort and measure stretches.
 */
#include "join/task/stretches.h"

bool stretches_add(struct vec *list, struct extent extent, uint32_t tags, uint32_t *room)
{
	uint32_t oldest = list->count - MIN(list->count, RECENT_STRETCHES);

	if (!extent_size(extent))
		return true;
	for (uint32_t i = list->count; i-- > oldest;) {
		struct stretch *old = vec_at(list, struct stretch, i);

		if (old->tags == tags && old->extent.end >= extent.start &&
		    old->extent.start <= extent.end) {
			old->extent.start = MIN(old->extent.start, extent.start);
			old->extent.end = MAX(old->extent.end, extent.end);
			return true;
		}
	}
	if (!*room)
		return false;
	--*room;
	*vec_push(list, struct stretch) = (struct stretch){ extent, tags };
	return true;
}

static int by_start(const void *left, const void *right)
{
	uint64_t a = ((const struct stretch *)left)->extent.start;
	uint64_t b = ((const struct stretch *)right)->extent.start;

	return (a > b) - (a < b);
}

void stretches_sort(struct vec *list)
{
	struct stretch *all = list->items;

	/* A call that waited for one bio has a few, nearly always in order already. */
	for (uint32_t i = 1; i < list->count; i++) {
		if (all[i - 1].extent.start > all[i].extent.start) {
			qsort(all, list->count, sizeof(*all), by_start);
			return;
		}
	}
}

uint64_t stretches_cover(const struct vec *list, uint32_t tags, struct extent within)
{
	const struct stretch *all = list->items;
	uint64_t covered = 0;

	for (uint32_t i = 0; i < list->count; i++) {
		struct extent part = extent_common(all[i].extent, within);

		if (!(all[i].tags & tags) || !extent_size(part))
			continue;
		covered += extent_size(part);
		within.start = part.end;
	}
	return covered;
}

void stretches_free(struct vec *list, uint32_t *room)
{
	*room += list->count;
	vec_free(list);
}

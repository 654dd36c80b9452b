/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * stretches.h - lists of extents, of time or of bytes, that may overlap, and their unions.
 */
#ifndef JOIN_TASK_STRETCHES_H
#define JOIN_TASK_STRETCHES_H

#include "base/extent.h"
#include "base/vec.h"

/* A stream of bios adds a few tags in turn, each mostly touching the last with the same tags. */
#define RECENT_STRETCHES 6U

struct stretch {
	struct extent extent;
	uint32_t tags; /* bits whose meaning is the list's owner's */
};

/*
 * Adds to a vec of stretches, or lengthens a recent one with the same tags. A new one uses up one
 * of *room; returns false if there is none left.
 */
bool stretches_add(struct vec *list, struct extent extent, uint32_t tags, uint32_t *room);

void stretches_sort(struct vec *list);

/* How much of `within` is covered by stretches with any of these tags. The list must be sorted. */
uint64_t stretches_cover(const struct vec *list, uint32_t tags, struct extent within);

/* Gives its room back. */
void stretches_free(struct vec *list, uint32_t *room);

#endif

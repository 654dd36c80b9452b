/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * extent.h - half-open ranges of bytes or of time, safe for any values that a file may hold.
 */
#ifndef BASE_EXTENT_H
#define BASE_EXTENT_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct extent {
	uint64_t start, end;
};

#define EXTENT_ALL ((struct extent){ 0, UINT64_MAX })

static inline uint64_t add_capped(uint64_t a, uint64_t b)
{
	return a + b < a ? UINT64_MAX : a + b;
}

static inline struct extent extent_of(uint64_t start, uint64_t size)
{
	return (struct extent){ start, add_capped(start, size) };
}

static inline uint64_t extent_size(struct extent e)
{
	return e.end > e.start ? e.end - e.start : 0;
}

static inline bool extent_is_all(struct extent e)
{
	return extent_size(e) == UINT64_MAX;
}

static inline struct extent extent_common(struct extent a, struct extent b)
{
	return (struct extent){ MAX(a.start, b.start), MIN(a.end, b.end) };
}

static inline bool extent_overlaps(struct extent a, struct extent b)
{
	return extent_size(extent_common(a, b)) > 0;
}

/* Widens it to whole units. */
static inline struct extent extent_round(struct extent e, uint32_t unit)
{
	if (!extent_size(e))
		return e;
	return (struct extent){ e.start - e.start % unit,
				add_capped(e.end, (unit - e.end % unit) % unit) };
}

#endif

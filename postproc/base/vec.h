/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * vec.h - a growing array that can start in storage of its owner's, for lists that are mostly
 * short.
 *
 * A zeroed vec is empty. Pushing may move the items.
 */
#ifndef BASE_VEC_H
#define BASE_VEC_H

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"

struct vec {
	void *items;
	uint32_t count;
	uint32_t capacity : 31;
	uint32_t on_heap : 1;
};

#define vec_over(array) ((struct vec){ .items = (array), .capacity = ARRAY_SIZE(array) })
#define vec_at(v, type, i) ((type *)(v)->items + (i))
#define vec_last(v, type) ((v)->count ? vec_at(v, type, (v)->count - 1) : NULL)
#define vec_push(v, type) ((type *)vec_extend(v, sizeof(type)))

static inline void vec_free(struct vec *v)
{
	if (v->on_heap)
		free(v->items);
	*v = (struct vec){ 0 };
}

/* Returns room for one more item, not zeroed. */
static inline void *vec_extend(struct vec *v, size_t item_size)
{
	if (v->count == v->capacity) {
		struct vec larger = { .count = v->count,
				      .capacity = v->count * 2 + 4,
				      .on_heap = 1 };

		larger.items = xreallocarray(NULL, larger.capacity, item_size);
		if (v->items)
			memcpy(larger.items, v->items, v->count * item_size);
		vec_free(v);
		*v = larger;
	}
	return (char *)v->items + item_size * v->count++;
}

#endif

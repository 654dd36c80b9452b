/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * pool.h - recycle objects of one size that come and go once an event.
 *
 * A zeroed pool is empty. Under AddressSanitizer nothing is recycled, so that it sees every use
 * after free.
 */
#ifndef BASE_POOL_H
#define BASE_POOL_H

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"

#if defined(__has_feature)
#if __has_feature(address_sanitizer)
#define POOL_KEEPS 0
#endif
#endif
#if defined(__SANITIZE_ADDRESS__) && !defined(POOL_KEEPS)
#define POOL_KEEPS 0
#endif
#ifndef POOL_KEEPS
#define POOL_KEEPS 1
#endif

struct pool {
	void *spare;
	void *slabs;
	char *fresh; /* what has never been used of the newest slab */
	size_t fresh_bytes;
	size_t slab_bytes; /* of the next */
};

/* Starts to bring an object into the cache. Nothing is read. */
static inline void prefetch_object(const void *object, size_t size)
{
	for (size_t at = 0; at < size; at += 64)
		__builtin_prefetch((const char *)object + at, 1);
}

/* Makes room for an object. */
void pool_grow(struct pool *pool, size_t size);

/*
 * Returns an object whose first `zeroed` bytes are 0. The size is the same at every call, and is
 * that of a struct with a pointer in it.
 */
static inline void *pool_take(struct pool *pool, size_t size, size_t zeroed)
{
	void *object = pool->spare;

	if (!POOL_KEEPS)
		return xcalloc(1, size);
	if (object) {
		pool->spare = *(void **)object;
	} else {
		if (pool->fresh_bytes < size)
			pool_grow(pool, size);
		object = pool->fresh;
		pool->fresh += size;
		pool->fresh_bytes -= size;
		prefetch_object(pool->fresh, size);
	}
	return memset(object, 0, zeroed);
}

static inline void *pool_get(struct pool *pool, size_t size)
{
	return pool_take(pool, size, size);
}

static inline void pool_put(struct pool *pool, void *object)
{
	if (!POOL_KEEPS) {
		free(object);
		return;
	}
	*(void **)object = pool->spare;
	pool->spare = object;
}

/* Every object must have been put back. */
void pool_clear(struct pool *pool);

#endif

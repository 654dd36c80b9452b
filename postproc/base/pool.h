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
};

/*
 * Returns an object whose first `zeroed` bytes are 0. The size is the same at every call, and at
 * least a pointer's.
 */
static inline void *pool_take(struct pool *pool, size_t size, size_t zeroed)
{
	void *object = pool->spare;

	if (!object)
		return xcalloc(1, size);
	pool->spare = *(void **)object;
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

/* Frees the objects that were put back. */
static inline void pool_clear(struct pool *pool)
{
	while (pool->spare) {
		void *object = pool->spare;

		pool->spare = *(void **)object;
		free(object);
	}
}

#endif

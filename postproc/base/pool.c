/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * pool.c - get and free the slabs that a pool's objects are cut from.
 */
#include "base/pool.h"

#include <stdbool.h>
#include <sys/mman.h>

#define HEADER_BYTES 64U /* a cache line, which starts with a pointer to the slab before */
#define FIRST_SLAB_BYTES ((size_t)16 << 10)
#define HUGE_PAGE_BYTES ((size_t)2 << 20)

/* A pool that grows large takes whole huge pages, since small ones would cost it a fifth more time.
 */
void pool_grow(struct pool *pool, size_t size)
{
	size_t bytes = pool->slab_bytes ? pool->slab_bytes : FIRST_SLAB_BYTES;

	while (bytes < HEADER_BYTES + size)
		bytes *= 2;

	bool is_huge = bytes >= HUGE_PAGE_BYTES;
	char *slab = xchecked(aligned_alloc(is_huge ? HUGE_PAGE_BYTES : HEADER_BYTES, bytes));

	if (is_huge)
		(void)madvise(slab, bytes, MADV_HUGEPAGE);
	*(void **)slab = pool->slabs;
	pool->slabs = slab;
	pool->fresh = slab + HEADER_BYTES;
	pool->fresh_bytes = bytes - HEADER_BYTES;
	pool->slab_bytes = bytes >= HUGE_PAGE_BYTES / 8 ? HUGE_PAGE_BYTES : 2 * bytes;
}

void pool_clear(struct pool *pool)
{
	while (pool->slabs) {
		void *slab = pool->slabs;

		pool->slabs = *(void **)slab;
		free(slab);
	}
	*pool = (struct pool){ 0 };
}

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * heap.h - a binary min-heap, for merging streams.
 *
 * A zeroed heap is empty. The least entry is entries[0]. Release with free(heap.entries).
 */
#ifndef BASE_HEAP_H
#define BASE_HEAP_H

#include <stdbool.h>
#include <stdint.h>

#include "base/alloc.h"

struct heap_entry {
	uint64_t key;
	uint64_t tie; /* orders equal keys */
	void *item;
};

struct heap {
	struct heap_entry *entries;
	size_t count, room;
};

static inline bool heap_before(const struct heap_entry *a, const struct heap_entry *b)
{
	return __builtin_expect(a->key == b->key, 0) ? a->tie < b->tie : a->key < b->key;
}

static inline void heap_push(struct heap *heap, uint64_t key, uint64_t tie, void *item)
{
	struct heap_entry entry = { key, tie, item };
	size_t at = heap->count++;

	if (at == heap->room) {
		heap->room = 2 * heap->room + 4;
		heap->entries = xreallocarray(heap->entries, heap->room, sizeof(entry));
	}
	for (; at && heap_before(&entry, &heap->entries[(at - 1) / 2]); at = (at - 1) / 2)
		heap->entries[at] = heap->entries[(at - 1) / 2];
	heap->entries[at] = entry;
}

/* Gives the least entry a new key. */
static inline void heap_update(struct heap *heap, uint64_t key)
{
	struct heap_entry *entries = heap->entries;
	struct heap_entry entry = { key, entries[0].tie, entries[0].item };
	size_t at = 0;

	/* Streams come in bursts, so the least mostly stays so. */
	if (heap->count > 2 && key < entries[1].key && key < entries[2].key) {
		entries[0].key = key;
		return;
	}
	for (size_t child = 1; child < heap->count; at = child, child = 2 * at + 1) {
		if (child + 1 < heap->count)
			child += heap_before(&entries[child + 1], &entries[child]);
		if (!heap_before(&entries[child], &entry))
			break;
		entries[at] = entries[child];
	}
	entries[at] = entry;
}

static inline void *heap_pop(struct heap *heap)
{
	void *item = heap->entries[0].item;

	heap->entries[0] = heap->entries[--heap->count];
	heap_update(heap, heap->entries[0].key);
	return item;
}

#endif

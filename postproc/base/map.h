/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * map.h - an intrusive hash table from 64-bit keys to nodes, for paths that run once an event.
 *
 * Unlike GHashTable it allocates nothing an entry, and holds several nodes under one key, so a
 * wider key can be hashed with map_mix and compared by the caller. A zeroed map is empty, and a
 * zeroed node is in no map.
 */
#ifndef BASE_MAP_H
#define BASE_MAP_H

#include <stddef.h>
#include <stdint.h>

struct map_node {
	struct map_node *next, **link;
	uint64_t key;
};

/* In a large map a node is seldom in the cache, so most keys that are absent stop at the marks. */
struct map_bucket {
	struct map_node *first;
	uint64_t marks; /* of the keys that have been here since it was last empty */
};

struct map {
	struct map_bucket *buckets;
	size_t count;
	unsigned bits;
};

static inline uint64_t map_mix(uint64_t a, uint64_t b)
{
	a *= 0xff51afd7ed558ccdULL;
	return (a ^ a >> 32) + b;
}

#define MAP_MULTIPLIER 0x9e3779b97f4a7c15ULL

static inline struct map_bucket *map_bucket(const struct map *map, uint64_t key)
{
	return &map->buckets[(key * MAP_MULTIPLIER) >> (64 - map->bits)];
}

static inline uint64_t map_mark(uint64_t key)
{
	return 1ULL << ((key * MAP_MULTIPLIER) >> 32 & 63);
}

static inline struct map_node *map_skip_to(struct map_node *node, uint64_t key)
{
	while (node && node->key != key)
		node = node->next;
	return node;
}

/* Nodes under one key come newest first. */
static inline struct map_node *map_find(const struct map *map, uint64_t key)
{
	if (!map->count)
		return NULL;

	const struct map_bucket *bucket = map_bucket(map, key);

	/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it cannot follow map_remove */
	return bucket->marks & map_mark(key) ? map_skip_to(bucket->first, key) : NULL;
}

/* For a key that will soon be looked for or inserted. */
static inline void map_prefetch(const struct map *map, uint64_t key)
{
	if (map->buckets)
		__builtin_prefetch(map_bucket(map, key), 1);
}

static inline struct map_node *map_find_next(const struct map_node *node)
{
	return map_skip_to(node->next, node->key);
}

void map_insert(struct map *map, struct map_node *node, uint64_t key);

/* Does nothing to a node that is in no map. */
static inline void map_remove(struct map *map, struct map_node *node)
{
	if (!node->link)
		return;
	*node->link = node->next;
	if (node->next)
		node->next->link = node->link;
	node->link = NULL;
	map->count--;
}

/* Frees the table, not the nodes. */
void map_clear(struct map *map);

#endif

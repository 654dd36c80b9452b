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

struct map {
	struct map_node **buckets;
	size_t count;
	unsigned bits;
};

static inline uint64_t map_mix(uint64_t a, uint64_t b)
{
	a *= 0xff51afd7ed558ccdULL;
	return (a ^ a >> 32) + b;
}

static inline struct map_node **map_bucket(const struct map *map, uint64_t key)
{
	return &map->buckets[(key * 0x9e3779b97f4a7c15ULL) >> (64 - map->bits)];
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
	return map->buckets ? map_skip_to(*map_bucket(map, key), key) : NULL;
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

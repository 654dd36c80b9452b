/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * map.c - insertion and growth.
 */
#include "base/map.h"

#include <stdlib.h>

#include "base/alloc.h"

#define FIRST_BITS 8
#define LAST_LEAP_BITS                                                                             \
	16       /* up to here a table grows fourfold, since each move misses the cache            \
		  */
#define AHEAD 16 /* buckets, whose nodes are fetched while one is moved */

static inline void push(struct map_bucket *bucket, struct map_node *node)
{
	struct map_node **head = &bucket->first;

	bucket->marks = (*head ? bucket->marks : 0) | map_mark(node->key);
	node->next = *head;
	node->link = head;
	if (*head)
		(*head)->link = &node->next;
	*head = node;
}

static __attribute__((noinline)) void grow(struct map *map)
{
	struct map_bucket *old = map->buckets;
	size_t old_size = old ? (size_t)1 << map->bits : 0;

	map->bits = old ? map->bits + (map->bits < LAST_LEAP_BITS ? 2 : 1) : FIRST_BITS;
	map->buckets = xcalloc((size_t)1 << map->bits, sizeof(*old));
	for (size_t i = 0; i < old_size; i++) {
		/* Reverse the chain first, so that pushing keeps the newest node in front. */
		struct map_node *oldest_first = NULL;

		if (i + AHEAD < old_size)
			__builtin_prefetch(old[i + AHEAD].first, 1);
		while (old[i].first) {
			struct map_node *node = old[i].first;

			old[i].first = node->next;
			node->next = oldest_first;
			oldest_first = node;
		}
		while (oldest_first) {
			struct map_node *node = oldest_first;

			oldest_first = node->next;
			push(map_bucket(map, node->key), node);
		}
	}
	free(old);
}

void map_insert(struct map *map, struct map_node *node, uint64_t key)
{
	if (!map->buckets || map->count >= (size_t)1 << map->bits)
		grow(map);
	node->key = key;
	push(map_bucket(map, key), node);
	map->count++;
}

void map_clear(struct map *map)
{
	free(map->buckets);
	*map = (struct map){ 0 };
}

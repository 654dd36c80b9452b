/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * pieces.h - the ranges of queued bios, by position, until a request takes them.
 *
 * A request is matched to its bios by walking its sectors, so merges need no bookkeeping, and
 * inputs without ids go the same way. Ids only choose between bios at one position.
 */
#ifndef JOIN_BLOCK_PIECES_H
#define JOIN_BLOCK_PIECES_H

#include "join/block/bios.h"

/* Of bios or requests at one place that no id tells apart, only the newest few are compared. */
#define MAX_TWINS 16

/* A range of a bio that is in no request yet. A split makes two of one. */
struct piece {
	struct map_node node; /* by device, op and sector */
	struct list sibling;
	struct bio *bio;
	uint64_t id;
	uint64_t sector;
	uint32_t size_bytes;
	uint32_t requeues;
	bool split_rest;
	uint64_t get_ns, insert_ns;
};

struct piece_query {
	const struct device_state *device;
	enum block_op op;
	uint64_t sector;
	uint32_t size_bytes; /* what is wanted from there on */
	const uint64_t *ids; /* of the bios that are known to be wanted */
	uint32_t id_count;
};

struct piece *piece_add(struct block *b, struct bio *bio, uint64_t id, uint64_t sector,
			uint32_t size_bytes);
void piece_remove(struct block *b, struct piece *piece);

/* Returns the piece that starts at the sector, or NULL. *link says whether it was the only one. */
struct piece *piece_find(const struct block *b, const struct piece_query *query, enum link *link);

/* Returns the piece that starts at the event's sector, or NULL. */
struct piece *piece_at(const struct block *b, const struct device_state *device,
		       const struct block_event *block);

/* Leaves the first size_bytes in the piece, and returns a new one with the rest. */
struct piece *piece_cut(struct block *b, struct piece *piece, uint32_t size_bytes);

void piece_on_split(struct block *b, struct device_state *device, const struct event *ev);
void piece_on_insert(struct block *b, struct device_state *device, const struct event *ev);

/* Notes when a piece got its request. Returns false if the event is for no known bio. */
bool piece_on_get(struct block *b, struct device_state *device, const struct event *ev);

#endif

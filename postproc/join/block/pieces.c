/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * pieces.c - find, split and time the pieces of bios.
 */
#include "join/block/pieces.h"

#include "join/block/bio_waits.h"

struct piece *piece_add(struct block *b, struct bio *bio, uint64_t id, uint64_t sector,
			uint32_t size_bytes)
{
	struct piece *piece = pool_get(&b->pieces.pool, sizeof(*piece));

	piece->bio = bio;
	piece->id = id;
	piece->sector = sector;
	piece->size_bytes = size_bytes;
	piece->get_ns = piece->insert_ns = TIME_UNKNOWN;
	map_insert(&b->pieces.by_position, &piece->node,
		   position_key(bio->device, bio_op(bio), sector));
	list_append(&bio->pieces, &piece->sibling);
	return piece;
}

void piece_remove(struct block *b, struct piece *piece)
{
	map_remove(&b->pieces.by_position, &piece->node);
	list_remove(&piece->sibling);
	pool_put(&b->pieces.pool, piece);
}

static bool is_listed(const struct piece_query *query, uint64_t id)
{
	for (uint32_t i = 0; id && i < query->id_count; i++)
		if (query->ids[i] == id)
			return true;
	return false;
}

/* Chooses among the pieces from this one on, which have the query's key. */
static __attribute__((noinline)) struct piece *choose(const struct block *b,
						      const struct map_node *node,
						      const struct piece_query *query,
						      enum link *link)
{
	struct piece *best = NULL;

	for (unsigned looked = 0; node; node = map_find_next(node)) {
		struct piece *piece = container_of(node, struct piece, node);

		if (looked == MAX_TWINS && !query->id_count)
			break;
		if (!search_may_go_on(b->core, &looked))
			return NULL;
		if (piece->bio->device != query->device || bio_op(piece->bio) != query->op)
			continue;
		if (is_listed(query, piece->id)) {
			*link = LINK_EXACT;
			return piece;
		}
		/* The newest wins a tie: an older one may be left over from lost events. */
		if (best)
			*link = LINK_INFERRED;
		if (!best || (piece->size_bytes == query->size_bytes &&
			      best->size_bytes != query->size_bytes))
			best = piece;
	}
	return best;
}

static inline struct piece *find_piece(const struct block *b, const struct piece_query *query,
				       enum link *link)
{
	struct map_node *node = map_find(&b->pieces.by_position,
					 position_key(query->device, query->op, query->sector));

	*link = LINK_EXACT;
	if (!node)
		return NULL;

	struct piece *piece = container_of(node, struct piece, node);

	if (!node->next && piece->bio->device == query->device && bio_op(piece->bio) == query->op)
		return piece;
	return choose(b, node, query, link);
}

struct piece *piece_find(const struct block *b, const struct piece_query *query, enum link *link)
{
	return find_piece(b, query, link);
}

static inline struct piece *find_at(const struct block *b, const struct device_state *device,
				    const struct block_event *block, uint64_t bio_id)
{
	struct piece_query query = {
		.device = device,
		.op = block_op_of(block->opf, block->size_bytes),
		.sector = block->sector,
		.size_bytes = block->size_bytes,
		.ids = &bio_id,
		.id_count = bio_id != 0,
	};
	enum link link;

	return find_piece(b, &query, &link);
}

struct piece *piece_at(const struct block *b, const struct device_state *device,
		       const struct block_event *block)
{
	return find_at(b, device, block, 0);
}

struct piece *piece_cut(struct block *b, struct piece *piece, uint32_t size_bytes)
{
	struct piece *rest =
		piece_add(b, piece->bio, piece->id, piece->sector + size_bytes / SECTOR_BYTES,
			  piece->size_bytes - size_bytes);

	piece->size_bytes = size_bytes;
	return rest;
}

void piece_on_split(struct block *b, struct device_state *device, const struct event *ev)
{
	struct block_event whole = ev->block;
	struct piece *piece;

	whole.size_bytes = UINT32_MAX;
	piece = find_at(b, device, &whole, ev->block.rest_id);
	if (!piece || !ev->block.size_bytes || piece->size_bytes <= ev->block.size_bytes)
		return;
	piece_cut(b, piece, ev->block.size_bytes)->split_rest = true;
	piece->split_rest = false;
	piece->id = ev->block.id;
}

bool piece_on_get(struct block *b, struct device_state *device, const struct event *ev)
{
	struct piece *piece = ev->block.size_bytes ? piece_at(b, device, &ev->block) : NULL;
	struct bio *bio = piece ? piece->bio : NULL;

	if (!ev->block.size_bytes && !list_empty(&device->flush_waiters))
		bio = bio_by_rare(device->flush_waiters.prev, flush_node);
	if (!bio)
		return false;
	if (piece) {
		piece->get_ns = b->core->now_ns;
		map_prefetch(&b->requests.by_position, piece->node.key); /* for its issue */
	}
	if (bio->get_ns == TIME_UNKNOWN)
		bio->get_ns = b->core->now_ns;
	if (bio_is_held(bio))
		bio_set_held(bio, b->core->now_ns,
			     false); /* the rest of a split has no queue event */
	else if (bio->ties.count)
		waits_note_allocation(b, bio);
	return true;
}

void piece_on_insert(struct block *b, struct device_state *device, const struct event *ev)
{
	struct piece *piece = piece_at(b, device, &ev->block);

	if (piece && piece->insert_ns == TIME_UNKNOWN)
		piece->insert_ns = b->core->now_ns;
}

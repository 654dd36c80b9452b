/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * parity.c - data is put down to the bios at its place or near it, and parity to its row's data.
 */
#include "join/block/parity.h"

#include "join/block/overlap.h"
#include "join/core/shares.h"

/* The rest of a stripe is read within these distances of a write. Further off, it is a resync. */
#define NEAR_BYTES (64U << 10)
#define WIDEST_STRIPE_BYTES (16U << 20)

#define MAX_MEMBERS 256

static uint64_t row_key(const struct stripe_place *place)
{
	return map_mix(place->array->pub.index, place->row);
}

static uint64_t position_of(const struct stripe_place *place)
{
	return sector_bytes(place->sector, 0).start;
}

/* A page is as far into its chunk of the array as into its chunk of the member. */
static void learn_chunk(const struct stripe_place *place)
{
	struct device_state *array = place->array;
	uint64_t phase = place->sector - place->row;

	if (array->has_chunk_phase)
		array->chunk_bits |= phase - array->chunk_phase;
	array->chunk_phase = phase;
	array->has_chunk_phase = true;
}

/* Whether the bio covers these bytes, or those at their place in another chunk. */
static bool may_share_row(const struct bio *bio, struct extent bytes)
{
	uint64_t bits = bio->device->chunk_bits * SECTOR_BYTES;
	uint64_t chunk_bytes = bits & -bits;
	uint64_t into = (bytes.start - bio_bytes(bio).start) & (chunk_bytes - 1);

	return !chunk_bytes || into < bio->size_bytes || into + extent_size(bytes) > chunk_bytes;
}

void parity_note_data(struct block *b, struct bio *page, const struct stripe_place *place)
{
	struct map_node *node = map_find(&b->stack.rows, row_key(place));

	learn_chunk(place);
	for (unsigned looked = 0; node && looked < MAX_MEMBERS;
	     node = map_find_next(node), looked++) {
		struct bio *other = bio_by_rare(node, row);

		if (other->awaits_row && page->parent->queue_ns < other->queue_ns)
			lineage_add_for(b, other, page->parent, position_of(place));
		other->awaits_row = false;
	}
	map_insert(&b->stack.rows, &bio_rare(page)->row, row_key(place));
	bio_keep(b, &place->array->stripe_cause, page->parent);
}

/* Parity that is sent before its row's data has the cause of the page before it, until then. */
static bool adopt_parity(struct block *b, struct bio *page, const struct stripe_place *place)
{
	struct map_node *node = map_find(&b->stack.rows, row_key(place));
	struct bio *other = node ? bio_by_rare(node, row) : NULL;
	struct bio *cause = place->array->stripe_cause;

	page->awaits_row = !other || other->awaits_row;
	if (!page->awaits_row)
		cause = other->parent;
	else if (cause && !cause->in_flight)
		cause = place->array->latest_write && place->array->latest_write->in_flight
				? place->array->latest_write
				: NULL;
	map_insert(&b->stack.rows, &bio_rare(page)->row, row_key(place));
	if (cause)
		lineage_add_for(b, page, cause, 0);
	return cause != NULL;
}

/* The nearest to these bytes of the bios that wait, and may be in their row. */
static struct bio *find_nearest(struct block *b, struct device_state *array, struct extent bytes)
{
	struct bio *nearest = NULL, *bio;
	uint64_t least = UINT64_MAX;

	for (uint64_t reach = NEAR_BYTES; !nearest && reach <= WIDEST_STRIPE_BYTES; reach *= 4) {
		struct extent around = { bytes.start - MIN(bytes.start, reach),
					 add_capped(bytes.end, reach) };
		struct overlap walk = overlap_start(b, array, around);

		while ((bio = overlap_next(&walk))) {
			struct extent common = extent_common(bytes, bio_bytes(bio));
			uint64_t distance = extent_size(common) ? 0 : common.start - common.end + 1;

			if (!lineage_is_passed_on(bio, 1) && distance < least &&
			    may_share_row(bio, bytes)) {
				nearest = bio;
				least = distance;
			}
		}
		if (walk.cut_short)
			return NULL;
	}
	return nearest;
}

/* Bios that are smaller than a page, or not aligned to one, share it with each other or with none.
 */
static void assemble(struct block *b, struct bio *page, const struct stripe_place *place,
		     struct bio *nearest)
{
	struct extent bytes = sector_bytes(place->sector, page->size_bytes);

	for (struct extent part = bytes; extent_size(part);
	     part = (struct extent){ part.end, bytes.end }) {
		struct bio *bio = overlap_at(b, place->array, bio_op(page), &part);
		uint32_t offset = (uint32_t)(part.start - bytes.start);
		uint32_t size_bytes = (uint32_t)extent_size(part);

		if (bio && !lineage_is_passed_on(bio, 1)) {
			shares_append_slice(&page->shares, &bio->shares,
					    (uint32_t)(part.start - bio_bytes(bio).start),
					    size_bytes, offset, LINK_INFERRED);
			lineage_note_passed_on(bio, size_bytes, page->device);
			lineage_name_cause(b, page, bio);
		} else {
			struct op_share share =
				lineage_added_share(nearest, part.start, offset, size_bytes);

			shares_append(&page->shares, &share);
		}
	}
	shares_hold(page->shares.items, page->shares.count);
	page->added = !page->parent;
	lineage_name_cause(b, page, nearest);
	if (page->added || page->parent != nearest)
		return;
	/* Older kernels end a chained bio only with its last part. */
	page->is_part = true;
	bio_rare(nearest)->children++;
}

bool parity_adopt(struct block *b, struct bio *page, const struct stripe_place *place)
{
	struct extent bytes = sector_bytes(place->sector, page->size_bytes);
	struct bio *nearest;

	if (extent_size(bytes) != page->size_bytes)
		return false;
	if (!place->sector)
		return adopt_parity(b, page, place);
	learn_chunk(place);
	nearest = find_nearest(b, place->array, bytes);
	if (!nearest) {
		bio_keep(b, &place->array->stripe_cause, NULL);
		return false;
	}
	assemble(b, page, place, nearest);
	parity_note_data(b, page, place);
	return true;
}

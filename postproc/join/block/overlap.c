/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * overlap.c - keep bios in order of their first sector, and look back as far as the longest
 * reaches.
 */
#include "join/block/overlap.h"

static int compare_sectors(const void *left, const void *right, void *unused)
{
	const struct bio *a = left, *b = right;

	(void)unused;
	return (a->sector > b->sector) - (a->sector < b->sector);
}

void overlap_add(struct bio *bio)
{
	struct device_state *device = bio->device;

	if (!bio->size_bytes)
		return;
	device->longest_bytes = MAX(device->longest_bytes, bio->size_bytes);
	bio_rare(bio)->indexed =
		g_sequence_insert_sorted(device->by_sector, bio, compare_sectors, NULL);
}

void overlap_remove(struct bio *bio)
{
	g_sequence_remove(bio->rare->indexed);
	bio_rare(bio)->indexed = NULL;
	if (g_sequence_is_empty(bio->device->by_sector))
		bio->device->longest_bytes = 0;
}

struct overlap overlap_start(struct block *b, struct device_state *device, struct extent bytes)
{
	struct overlap walk = { .core = b->core, .bytes = bytes };
	struct bio too_early;

	if (!device->by_sector) {
		device->by_sector = g_sequence_new(NULL);
		list_each (node, &device->bios)
			overlap_add(container_of(node, struct bio, on_device));
	}
	too_early.sector = (bytes.start - device->longest_bytes) / SECTOR_BYTES;
	walk.next =
		bytes.start < device->longest_bytes
			? g_sequence_get_begin_iter(device->by_sector)
			: g_sequence_search(device->by_sector, &too_early, compare_sectors, NULL);
	return walk;
}

struct bio *overlap_next(struct overlap *walk)
{
	while (!g_sequence_iter_is_end(walk->next)) {
		struct bio *bio = g_sequence_get(walk->next);

		if (bio_bytes(bio).start >= walk->bytes.end)
			break;
		if (!search_may_go_on(walk->core, &walk->looked)) {
			walk->cut_short = true;
			break;
		}
		walk->next = g_sequence_iter_next(walk->next);
		if (extent_overlaps(bio_bytes(bio), walk->bytes))
			return bio;
	}
	return NULL;
}

struct bio *overlap_at(struct block *b, struct device_state *device, enum block_op op,
		       struct extent *bytes)
{
	struct overlap walk = overlap_start(b, device, *bytes);
	struct bio *bio, *newest = NULL;

	while ((bio = overlap_next(&walk))) {
		if (bio_op(bio) != op)
			continue;
		if (bio_bytes(bio).start > bytes->start) {
			bytes->end = bio_bytes(bio).start;
			break;
		}
		if (!newest || bio->queue_ns >= newest->queue_ns)
			newest = bio;
	}
	if (!newest || walk.cut_short)
		return NULL;
	bytes->end = MIN(bytes->end, bio_bytes(newest).end);
	return newest;
}

struct bio *overlap_whole_of(struct block *b, struct device_state *device,
			     const struct block_event *piece)
{
	struct extent bytes = sector_bytes(piece->sector, piece->size_bytes);
	struct overlap walk;
	struct bio *bio;

	if (block_op_of(piece->opf, piece->size_bytes) == BLOCK_FLUSH)
		return NULL;
	/* A driver that has used the piece up leaves it empty, at its end. */
	if (!piece->size_bytes && bytes.start)
		bytes.start--;
	walk = overlap_start(b, device, bytes);
	while ((bio = overlap_next(&walk)))
		if (bio->in_flight && bio_op(bio) == block_op_of(piece->opf, piece->size_bytes) &&
		    bio_bytes(bio).start <= bytes.start && bio_bytes(bio).end >= bytes.end)
			return bio;
	return NULL;
}

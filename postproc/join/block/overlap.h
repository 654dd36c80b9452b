/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * overlap.h - find the bios of a device that cover some of its bytes.
 *
 * A device has an index only from its first search on, so plain disks and stacks whose children
 * follow their parents at once pay nothing.
 */
#ifndef JOIN_BLOCK_OVERLAP_H
#define JOIN_BLOCK_OVERLAP_H

#include "join/block/bios.h"

struct overlap {
	struct core *core;
	struct extent bytes;
	GSequenceIter *next;
	unsigned looked;
	bool cut_short; /* by the cap, so that there may be more */
};

struct overlap overlap_start(struct block *b, struct device_state *device, struct extent bytes);

/* Returns them in order of position, and then NULL. The caller may remove the one that it got. */
struct bio *overlap_next(struct overlap *walk);

/*
 * Returns the newest bio of this kind that covers the first of the bytes, or NULL if none does or
 * the search was cut short. Shortens the bytes to those for which that answer holds.
 */
struct bio *overlap_at(struct block *b, struct device_state *device, enum block_op op,
		       struct extent *bytes);

/*
 * Returns the bio in flight of which the completion's bytes are a piece, or NULL. A driver that
 * splits a bio ends each piece but the last by itself, and most make no split event.
 */
struct bio *overlap_whole_of(struct block *b, struct device_state *device,
			     const struct block_event *piece);

/* For a new bio on a device that has an index, and for one that is in it. */
void overlap_add(struct bio *bio);
void overlap_remove(struct bio *bio);

#endif

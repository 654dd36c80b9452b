/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * parity.h - find for whom RAID 4, 5 and 6 read and write the pages of a stripe.
 *
 * Each page has a remap event that says which sector of the array it holds, or 0 for parity. The
 * pages of one row, which are at the same sector of each member, are sent together.
 */
#ifndef JOIN_BLOCK_PARITY_H
#define JOIN_BLOCK_PARITY_H

#include "join/block/lineage.h"

struct stripe_place {
	struct device_state *array;
	uint64_t sector; /* of the array */
	uint64_t row;    /* the sector of the member */
};

/* For a new page that no one bio of the array contains. Gives it shares, if it finds a cause. */
bool parity_adopt(struct block *b, struct bio *page, const struct stripe_place *place);

/* For a new page that has a parent, so that its row's parity has the same. */
void parity_note_data(struct block *b, struct bio *page, const struct stripe_place *place);

#endif

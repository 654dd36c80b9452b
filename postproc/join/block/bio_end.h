/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * bio_end.h - the ways in which a bio leaves flight.
 */
#ifndef JOIN_BLOCK_BIO_END_H
#define JOIN_BLOCK_BIO_END_H

#include "join/block/bios.h"

/* Tells the calls that wait for it, and takes it out of flight. */
void bio_finish(struct block *b, struct bio *bio);

/* Takes it out of flight and tells nobody. */
void bio_forget(struct block *b, struct bio *bio);

/* Likewise, for one that the device above will pass on again. */
void bio_take_back(struct block *b, struct bio *bio);

/* Hands it over as an operation of its own, since no request will carry it, and ends it. */
void bio_complete(struct block *b, struct bio *bio, uint32_t error);

/* Likewise for one whose completion will not come: as incomplete, unless it has settled. */
void bio_abandon(struct block *b, struct bio *bio);

/* Ends the bios of stacked devices whose children ended long ago, and whose completion never came.
 */
void bios_end_settled(struct block *b);

/* Abandons the oldest bios, until they and their pieces are within their caps, or all of them. */
void bios_trim(struct block *b);
void bios_abandon_all(struct block *b);

#endif

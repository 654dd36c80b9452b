/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * added.h - find the write for which a dm or md device moves data of its own.
 *
 * dm-snapshot and dm-thin copy or clear a block while they hold the write that needs it, and then
 * write their metadata. An md array writes its superblocks and bitmap. No event says for whom.
 */
#ifndef JOIN_BLOCK_ADDED_H
#define JOIN_BLOCK_ADDED_H

#include "join/block/lineage.h"

/* For each new write on a dm or md device. */
void added_note_write(struct block *b, struct bio *bio);

/* Gives a new bio that has driver pages and no parent the owner of its cause, if it has one. */
bool added_adopt(struct block *b, struct bio *bio, const struct task *task);

#endif

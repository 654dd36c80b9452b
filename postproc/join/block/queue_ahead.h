/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * queue_ahead.h - see whose I/O is in a bio's way on its device.
 */
#ifndef JOIN_BLOCK_QUEUE_AHEAD_H
#define JOIN_BLOCK_QUEUE_AHEAD_H

#include "join/block/bios.h"

/*
 * Fills in a new bio's ahead_ members, from what other processes have in flight. Returns whether
 * that is more than its own process has.
 */
bool ahead_note(struct block *b, struct bio *bio);

/* Gives the parent of a bio that ends what was ahead of that, if it was more. */
void ahead_carry_up(const struct block *b, const struct bio *child);

/* Notes that the bio, which has ended, was stuck. */
void ahead_note_stuck(struct block *b, const struct bio *bio);

/* Whether what ahead_note found ahead of the bio hung. Its owner is then a victim, no culprit. */
bool ahead_was_stuck(const struct block *b, const struct bio *bio);

void ahead_clear(struct block *b);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * stack.h - link the I/O of a device to that of the dm or md device above it.
 *
 * Most targets announce each bio that they pass on with a remap event. Those that pass it on later
 * from another thread, such as dm-crypt and dm-delay, do not on every kernel. Then the parent is
 * found by its pages, or failing that by its size and position.
 */
#ifndef JOIN_BLOCK_STACK_H
#define JOIN_BLOCK_STACK_H

#include "join/block/bios.h"

void stack_on_remap(struct block *b, const struct event *ev);
/* For a new bio on a device without a queue. */
void stack_expect_children(struct block *b, struct bio *bio);

/* Gives a new bio its parent's shares, if it has a parent. */
bool stack_adopt(struct block *b, struct bio *bio, const struct task *task, const struct event *ev);

/* Forgets the oldest remaps until `keep` are left. */
void stack_trim(struct block *b, size_t keep);

#endif

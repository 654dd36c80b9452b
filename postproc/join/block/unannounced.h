/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * unannounced.h - find the parent of a bio that a device passed on with no remap event.
 *
 * Targets that pass a bio on later from another thread, such as dm-crypt, dm-delay, dm-thin and
 * dm-snapshot, make none on most kernels, and a loop device never does. The parent is found by its
 * pages, or failing that by its position or size.
 */
#ifndef JOIN_BLOCK_UNANNOUNCED_H
#define JOIN_BLOCK_UNANNOUNCED_H

#include "join/block/lineage.h"

/* Gives a new bio its parent's shares, if it has a parent. */
bool unannounced_adopt(struct block *b, struct bio *child, const struct task *task,
		       const struct block_event *block);

#endif

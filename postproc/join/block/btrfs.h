/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * btrfs.h - put the trees and superblocks that Btrfs writes down to the writes that changed them.
 */
#ifndef JOIN_BLOCK_BTRFS_H
#define JOIN_BLOCK_BTRFS_H

#include "join/block/bios.h"

/* Where a capture gives no type, a file on a disk that has a number of its own is on Btrfs. */
static inline bool btrfs_may_hold(const struct file *file)
{
	return file->fs == FS_BTRFS || (file->fs == FS_UNKNOWN && DEV_MAJOR(file->id.dev) == 0);
}

void btrfs_note_data(struct block *b, const struct bio *bio);
void btrfs_reassign(struct block *b, struct bio *bio, const struct task *task);

/* Takes a new write that has its owners, and changes them if it is one of Btrfs's own. */
static inline void btrfs_on_write(struct block *b, struct bio *bio, const struct task *task)
{
	const struct op_share *first = bio_first_share(bio);

	if (first->io_class == CLASS_METADATA) {
		if (bio->device->btrfs)
			btrfs_reassign(b, bio, task);
	} else if (first->file && btrfs_may_hold(first->file)) {
		btrfs_note_data(b, bio);
	}
}

/* Forgets who has written. */
void btrfs_abandon(struct block *b);

#endif

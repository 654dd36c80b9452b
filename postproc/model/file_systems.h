/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * file_systems.h - what a type of file system says about where its data lies.
 */
#ifndef MODEL_FILE_SYSTEMS_H
#define MODEL_FILE_SYSTEMS_H

#include <stdbool.h>
#include <stdint.h>

#define FS_TYPE_BYTES 16 /* with the NUL */

enum fs_kind {
	FS_UNKNOWN, /* it has no block device of its own, and no type that says more */
	FS_DISK,    /* on the block device whose number its files have */
	FS_BTRFS,   /* on block devices, under a number of its own */
	FS_POOLED,  /* on block devices, whose I/O cannot be tied to its files */
	FS_MEMORY,
	FS_NETWORK,
	FS_FUSE,
	FS_PSEUDO, /* the kernel makes its contents up, so it is no storage */
};

/* Takes the kernel's name for the type, or "" if the capture lacks it. path may be NULL. */
enum fs_kind fs_kind_of(const char *type, uint32_t dev, const char *path);

/* Whether the path lies where pseudo file systems are usually mounted. Accepts NULL. */
bool fs_path_is_pseudo(const char *path);

/* Whether a capture shows where reads get their data from, and what writes cost. */
bool fs_shows_its_io(enum fs_kind kind);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * file_sync.h - whether, and since when, what was written to one file would survive a power cut.
 *
 * Only a promise counts: a sync that began after the write and succeeded, or O_SYNC. Writeback,
 * O_DIRECT and sync_file_range may all leave the data in a device's volatile cache. Which calls
 * promise, and what that is worth, depends on the file system.
 */
#ifndef TRAINING_FILE_SYNC_H
#define TRAINING_FILE_SYNC_H

#include "training/data_op.h"

enum store {
	STORE_UNKNOWN, /* a sync may do nothing, as under FUSE, and a close may be enough */
	STORE_DISK,
	STORE_MEMORY,
	STORE_NFS,    /* a close, a direct write and a rename all wait for the server's commit */
	STORE_SERVER, /* a sync is a promise, and whether anything else is, is not known */
};

/* Zero it. Times are instants. */
struct file_sync {
	struct extent dirty_bytes; /* all that is unsynced lies within this */
	enum store store;
	bool written, dirty, renamed;
	bool closed;     /* it was a close that made the last write durable */
	uint64_t writer; /* the serial of the process that made that write */
	int32_t writer_fd;
	bool failed; /* the kernel reports a lost write once, so later syncs prove nothing */
	/* Bit N: the Nth name from the path's end was renamed, and its directory not yet synced. */
	uint64_t unsynced_names;
	unsigned top_rename; /* the level of the latest rename */
	uint64_t first_write_ns, dirtied_ns, renamed_ns, durable_ns;
};

void file_sync_write(struct file_sync *s, const struct op *op);

/* Applies a close, which on NFS is a sync if its descriptor was open for writing. */
void file_sync_close(struct file_sync *s, const struct op *op);

/* Notes that some of the file's data was seen to reach a block device. */
void file_sync_on_device(struct file_sync *s);

/* level is 0 for the file's own name, 1 for its directory's, and so on. */
void file_sync_rename(struct file_sync *s, unsigned level, uint64_t time_ns);

/* Says whether a call is of a kind that makes anything durable, and has returned. */
bool call_promises_durability(const struct op *op);

/* Whether it is an msync that does so for all that is unsynced. */
bool file_sync_covers(const struct file_sync *s, const struct op *op);

/* Each applies such a call, and returns true if the file needed it. names is a set of levels. */
bool file_sync_data(struct file_sync *s, const struct op *op);
bool file_sync_names(struct file_sync *s, const struct op *op, uint64_t names);

void durability_add(struct durability *d, const struct file_sync *s);

#endif

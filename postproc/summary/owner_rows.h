/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * owner_rows.h - the totals' rows of files and of processes: find, order and fold them.
 */
#ifndef SUMMARY_OWNER_ROWS_H
#define SUMMARY_OWNER_ROWS_H

#include <glib.h>

#include "model/op.h"
#include "summary/rows.h"

/* What files and processes have in common. Every member but the last is a uint64_t that adds up. */
struct io_totals {
	uint64_t opens, reads, writes, syncs, errors, faults;
	uint64_t time_ns, fault_ns;        /* in calls, and in faults outside them */
	uint64_t reasons_ns[REASON_COUNT]; /* of both */
	uint64_t read_bytes, write_bytes;
	uint64_t cache_hit_bytes, cache_unknown_bytes; /* the rest of read_bytes were misses */
	uint64_t prefetched_bytes;                     /* of cache_hit_bytes */
	/* For a file, its data alone. For a process, all that it caused, the next two included. */
	uint64_t device_read_bytes, device_write_bytes;
	uint64_t journal_bytes, metadata_bytes;
	uint64_t mmap_bytes; /* of device_read_bytes */
	uint64_t network_read_bytes, network_write_bytes;
	uint64_t calls, longest_ns; /* of all that is in time_ns and fault_ns */
};

struct file_totals {
	struct row row;
	struct io_totals io;
	uint64_t readahead_bytes, readahead_used_bytes;
	struct file_id id;
	enum file_type type;
	uint32_t name_flags;
	char *path;    /* the latest; NULL if unknown */
	char *io_path; /* that of its last read or write, if it has been renamed since; or NULL */
	const char *container; /* in whose own tree its path is; or NULL */
	char fs_type[FS_TYPE_BYTES];
};

struct process_totals {
	struct row row;
	struct io_totals io;
	struct process process; /* the latest of its versions; its parent is NULL */
};

/* The bytes of its calls, devices and servers together, by which rows are ordered. */
uint64_t io_totals_weight(const struct io_totals *io);

void io_totals_add(struct io_totals *into, const struct io_totals *from);

/* Says whether anything was counted, as in an "other" row. */
bool io_totals_used(const struct io_totals *io);

static inline uint64_t file_unused_readahead_bytes(const struct file_totals *file)
{
	return file->readahead_bytes - MIN(file->readahead_bytes, file->readahead_used_bytes);
}

extern const struct row_type file_row_type, process_row_type;

/*
 * Both make a row if there is none, and give the "other" row for NULL. The next call on the same
 * table may fold the row and free it.
 */
struct file_totals *owners_file(struct rows *rows, const struct file *file);
struct process_totals *owners_process(struct rows *rows, const struct process *process);

/* Gives the file's row, if it has one, its latest name, and keeps the one that its I/O had. */
void owners_rename(struct rows *rows, const struct file *file);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * mount_rows.h - the totals' rows of mounts, each with its RPCs by kind.
 */
#ifndef SUMMARY_MOUNT_ROWS_H
#define SUMMARY_MOUNT_ROWS_H

#include "base/histogram.h"
#include "summary/owner_rows.h"

struct rpc_totals {
	char procedure[PROCEDURE_BYTES];
	uint64_t count, bytes, errors, retransmissions, incomplete;
	struct histogram backlog_ns, round_trip_ns, total_ns;
};

struct mount_totals {
	struct io_totals io;
	uint32_t slot;       /* the mount's index plus 1; 0 for all that is on no known mount */
	char *path, *source; /* may be NULL */
	char fs_type[FS_TYPE_BYTES];
	GPtrArray *rpcs; /* of struct rpc_totals */
};

/* An array of rows by slot, with NULL for those that were not used. It frees its rows. */
GPtrArray *mount_rows_new(void);

/* Makes the row if there is none. mount may be NULL. */
struct mount_totals *mount_rows_find(GPtrArray *rows, const struct mount *mount);

/* Returns false if the row has no room for another kind. */
bool mount_rows_add_rpc(struct mount_totals *row, const struct op *op);

/* Drops the empty slots, and sorts rows and RPCs, the heaviest first. Nothing is found after. */
void mount_rows_sort(GPtrArray *rows);

#endif

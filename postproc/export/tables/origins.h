/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * origins.h - follow a request's causes, through page runs and stacked devices, back to calls.
 *
 * It takes each operation's node_id for itself. What does not fit there goes to a temporary file:
 * 16 bytes for a page run, and for each caller of a request on a stacked device.
 */
#ifndef EXPORT_TABLES_ORIGINS_H
#define EXPORT_TABLES_ORIGINS_H

#include "base/error.h"
#include "model/op.h"

struct origin {
	uint64_t call_id; /* 0 if there is none */
	enum link link;   /* the weakest on the way */
};

struct origins;

/* Borrows the name of the directory for its file. The caller frees the result. */
struct origins *origins_new(const char *directory);
void origins_free(struct origins *o);

/* Takes every operation in turn, whether or not the filters keep it. */
void origins_add(struct origins *o, const struct op *op);

/*
 * Of the calls that caused the latest operation, the last of this process on this file. Either
 * may be NULL. A call on no file passes for one on any.
 */
struct origin origins_find(const struct origins *o, const struct process *process,
			   const struct file *file);

/* Returns -1 if the temporary file has failed. */
int origins_check(const struct origins *o, struct error *err);

#endif

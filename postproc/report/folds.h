/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * folds.h - the rows that people see of files, processes and groups.
 *
 * Where files or processes are too many to show, like ones become one row, and light ones join the
 * others of their directory or program. The summary is never folded.
 */
#ifndef REPORT_FOLDS_H
#define REPORT_FOLDS_H

#include "summary/totals.h"

struct fold {
	struct io_totals io;
	char *label; /* safe on a terminal */
};

struct folds {
	GArray *rows;   /* of struct fold, the most bytes first */
	size_t omitted; /* files, processes or groups that are in none */
};

/*
 * Each folds until the rows would fit, if they can, and gives at most limit of them. The totals are
 * finished. The caller clears the result.
 */
struct folds folds_of_files(const struct totals *t, size_t fit, size_t limit);
struct folds folds_of_processes(const struct totals *t, size_t fit, size_t limit);

/* These are not folded. What belongs to no group is a row beyond the limit. */
struct folds folds_of_groups(const struct totals *t, const struct groups *groups, size_t limit);

void folds_clear(struct folds *folds);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * group_rows.h - the totals' rows of groups, which have a process's columns and add up to the
 * whole.
 */
#ifndef SUMMARY_GROUP_ROWS_H
#define SUMMARY_GROUP_ROWS_H

#include "select/grouping.h"
#include "summary/owner_rows.h"

struct group_totals {
	struct row row;
	struct io_totals io;
	char *name; /* NULL for the "other" row */
};

struct groups {
	const struct grouping *by;
	struct rows rows;          /* of struct group_totals */
	struct group_totals other; /* what belongs to no group, and rows that were evicted */
	GString *scratch;
};

/* Borrows the grouping. The caller frees the result. */
struct groups *groups_new(const struct grouping *by);

/* Makes the row if there is none. The next call may fold it away. */
struct io_totals *groups_find(struct groups *g, const struct group_subject *subject);

void groups_empty(struct groups *g);

/* Takes a struct groups, or NULL. */
void groups_free(void *groups);

#endif

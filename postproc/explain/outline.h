/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * outline.h - choose the steps of a tree that took most of its time, and put them in reading order.
 */
#ifndef EXPLAIN_OUTLINE_H
#define EXPLAIN_OUTLINE_H

#include "explain/tree.h"

/* A step, or a count of those that were left out under one parent. */
struct line {
	const struct step *step; /* NULL for a count */
	uint32_t depth;          /* from 1 */
	bool last;               /* of its parent's lines */
	uint64_t page_runs, requests, sleeps;
	bool at_least; /* the tree itself had no room for some */
};

/* Returns struct lines for the caller to free: at most step_count steps, without the root. */
GArray *outline_make(const struct tree *tree, size_t step_count);

#endif

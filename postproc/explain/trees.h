/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * trees.h - keep the slowest calls, each with everything that it caused or waited for.
 *
 * A call comes before what it caused, so the slowest so far are held, and later operations are hung
 * on them. In a capture without calls the roots are requests. Memory follows the number of trees.
 */
#ifndef EXPLAIN_TREES_H
#define EXPLAIN_TREES_H

#include "explain/tree.h"
#include "select/consumer.h"

#define TREES_LIMIT 1000U

struct tree_choice {
	size_t count;   /* at most TREES_LIMIT */
	uint64_t id;    /* only this one; 0 for any */
	uint64_t at_ns; /* only those in progress then; TIME_UNKNOWN for any */
	bool unfolded;  /* keeps each of a run of like steps */

	/* If set, it chooses in place of the first three, and the caller sweeps. */
	bool (*wants)(void *context, const struct op *op);
	void *context;
};

struct trees;

struct trees *trees_new(const struct source *source, struct tree_choice choice);

struct consumer trees_consumer(struct trees *t);

/*
 * Of struct tree, the longest first; or under wants, the oldest first. They are whole once the
 * capture has ended.
 */
const GPtrArray *trees_list(const struct trees *t);

/* Drops the trees that are not kept. */
void trees_sweep(struct trees *t, bool (*keeps)(void *context, const struct tree *tree),
		 void *context);

void trees_free(struct trees *t);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * folding.h - make one step of each run of like requests or pages in a tree.
 */
#ifndef EXPLAIN_FOLDING_H
#define EXPLAIN_FOLDING_H

#include "explain/tree.h"

/* What was below any step of a run goes below the one that is left, and is folded in turn. */
void folding_apply(struct tree *tree);

#endif

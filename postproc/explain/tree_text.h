/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * tree_text.h - a call as a tree on a terminal.
 */
#ifndef EXPLAIN_TREE_TEXT_H
#define EXPLAIN_TREE_TEXT_H

#include <stdio.h>

#include "explain/trees.h"

/* Shows at most step_count steps below the root, and counts the rest. */
void explain_print(FILE *out, const struct tree *tree, size_t step_count);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * explain.h - a call as a tree on a terminal.
 */
#ifndef OUTPUT_EXPLAIN_H
#define OUTPUT_EXPLAIN_H

#include <stdio.h>

#include "stats/trees.h"

/* Shows at most step_count steps below the root, and counts the rest. */
void explain_print(FILE *out, const struct tree *tree, size_t step_count);

#endif

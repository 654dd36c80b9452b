/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * merged.h - write a finished merge as a summary.
 */
#ifndef SUMMARY_MERGE_MERGED_H
#define SUMMARY_MERGE_MERGED_H

#include <stdio.h>

#include "select/consumer.h"
#include "summary/merge/merge.h"

/* Both take a rewriter for the names, or NULL. */
void merged_write(FILE *out, const struct merge *m, const struct rewriter *rewriter);

/* Says in a line which rank is the slowest. */
void merged_describe(FILE *out, const struct merge *m, const struct rewriter *rewriter);

#endif

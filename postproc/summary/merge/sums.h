/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * sums.h - add one object of a summary to another, each field by its own rule.
 *
 * Matching the rows of tables is merge.c's job.
 */
#ifndef SUMMARY_MERGE_SUMS_H
#define SUMMARY_MERGE_SUMS_H

#include "base/error.h"
#include "summary/fields.h"

/*
 * Both began as blanks of one shape. *buckets counts those of the histograms in all sums so far.
 * Returns -1, naming the field, if a total outgrows 2^63 or the histograms their limit.
 */
int sums_add(struct fields *sum, const struct fields *addend, uint64_t *buckets, struct error *err);

#endif

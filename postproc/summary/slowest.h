/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * slowest.h - keep copies of the longest operations.
 */
#ifndef SUMMARY_SLOWEST_H
#define SUMMARY_SLOWEST_H

#include "model/op.h"

/*
 * Longest first, and of two equals the one that came first. A copy has its file, process, path,
 * waits and self, but no causes, previous call or parent processes. Zero it, and set the limit.
 */
struct slowest {
	struct op **ops;
	size_t count, limit;
};

/* Takes a call or a request. */
void slowest_add(struct slowest *s, const struct op *op);

/* Frees the copies, and keeps the limit. */
void slowest_clear(struct slowest *s);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * evidence.h - classify each operation, and count it in the findings' tallies.
 *
 * What is a miss, a small request or a crowded queue is decided here. Whether the counts make a
 * problem is for rules.c to say.
 */
#ifndef FINDINGS_EVIDENCE_H
#define FINDINGS_EVIDENCE_H

#include "findings/tallies.h"
#include "select/consumer.h"

struct evidence;

struct evidence *evidence_new(const struct source *source);

struct consumer evidence_consumer(struct evidence *e);

/* Borrowed until the next operation is added. Each row is a struct tally. */
const struct rows *evidence_tallies(const struct evidence *e, enum scope scope);

/* Whether others had enough in flight, when a bio was queued, to matter to it. */
bool evidence_crowded(const struct wait *wait);

void evidence_free(struct evidence *e);

#endif

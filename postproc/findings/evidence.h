/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * evidence.h - keep the findings' tallies, and pass each operation to what counts it.
 *
 * Whether the counts make a problem is for rules.c to say.
 */
#ifndef FINDINGS_EVIDENCE_H
#define FINDINGS_EVIDENCE_H

#include "findings/hang_evidence.h"
#include "findings/tallies.h"
#include "select/source.h"

struct evidence;

struct evidence *evidence_new(const struct source *source);

void evidence_add(struct evidence *e, const struct op *op);

/* Borrowed until the next operation is added. Each row is a struct tally. */
const struct rows *evidence_tallies(const struct evidence *e, enum scope scope);

/* The tallies that a finished call was just counted in. */
struct targets evidence_targets(struct evidence *e, const struct op *call);

const struct hangs_seen *evidence_hangs(const struct evidence *e);

void evidence_free(struct evidence *e);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * rules.h - say whether a tally shows a problem of some kind, and what that cost.
 */
#ifndef FINDINGS_RULES_H
#define FINDINGS_RULES_H

#include "findings/kinds.h"
#include "summary/totals.h"

/* Fills *out, and returns true, if it does. */
bool rules_apply(enum finding_kind kind, const struct tally *tally, const struct totals *totals,
		 struct finding *out);

struct finding rules_for_hang(const struct hang *hang, const struct totals *totals);

/* Says whether some of these finished data operations saved what is not durable. */
bool rules_for_saves(const struct data_set *saves, struct finding *out);

#endif

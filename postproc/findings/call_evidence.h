/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * call_evidence.h - classify a finished call, and count it in the findings' tallies.
 */
#ifndef FINDINGS_CALL_EVIDENCE_H
#define FINDINGS_CALL_EVIDENCE_H

#include "findings/tallies.h"

void call_evidence_add(struct tallies *tallies, const struct op *op, uint64_t page_size);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * request_evidence.h - classify a request, and count it in the findings' tallies.
 */
#ifndef FINDINGS_REQUEST_EVIDENCE_H
#define FINDINGS_REQUEST_EVIDENCE_H

#include "findings/tallies.h"

/* busy_ns is the request's share of the time in which its device had work. */
void request_evidence_add(struct tallies *tallies, const struct op *op, uint64_t busy_ns);

#endif

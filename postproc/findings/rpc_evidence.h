/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * rpc_evidence.h - count an RPC in the findings' tallies.
 */
#ifndef FINDINGS_RPC_EVIDENCE_H
#define FINDINGS_RPC_EVIDENCE_H

#include "findings/tallies.h"

void rpc_evidence_add(struct tallies *tallies, const struct op *op);

#endif

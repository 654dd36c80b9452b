/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * crowding.h - tell whether a call's bios waited behind those of another process.
 */
#ifndef FINDINGS_CROWDING_H
#define FINDINGS_CROWDING_H

#include "findings/tallies.h"

struct crowd_facts {
	enum crowd crowd; /* that of half of the call's waiting, or more */
	/* The rest is of its longest wait in a crowd, and is set unless that is CROWD_NONE. */
	const struct process *culprit;
	const struct wait *wait;
};

/* Borrows from the call. */
struct crowd_facts crowding_classify(const struct op *call);

/* wait_ns is the time in which the call waited for devices. */
void crowding_count(struct crowding *c, const struct op *call, const struct crowd_facts *facts,
		    uint64_t wait_ns);

/* How much others had in flight when a bio was queued. Takes a WAIT_BIO. */
enum crowd crowding_ahead(const struct wait *wait);

#endif

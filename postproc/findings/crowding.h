/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * crowding.h - tell whether a call's bios waited behind those of another process.
 */
#ifndef FINDINGS_CROWDING_H
#define FINDINGS_CROWDING_H

#include "findings/leaders.h"
#include "findings/usage.h"

/* How much of other processes' I/O a call's bios found ahead of them. */
enum crowd {
	CROWD_NONE = 0,
	CROWD_LIGHT = 1, /* enough to explain a slowdown that is measured */
	CROWD_HEAVY = 2, /* enough to suspect one that cannot be */
	CROWD_COUNT
};

/* Calls of one kind that waited for a device, by their crowd. */
struct crowding {
	struct usage calls[CROWD_COUNT];   /* bytes is what was ahead */
	uint64_t reasons_ns[REASON_COUNT]; /* the rest is of those that met a crowd */
	struct leaders culprits, victims;
	const struct device *device;
};

struct crowd_facts {
	enum crowd crowd; /* that of half of the call's waiting, or more */
	/* The rest is of its longest wait in a crowd, and is set unless that is CROWD_NONE. */
	const struct process *culprit;
	const struct wait *wait;
};

/* Borrows from the call. */
struct crowd_facts crowding_classify(const struct op *call);

/* The same for one of the call's waits. */
struct crowd_facts crowding_classify_wait(const struct op *op, const struct wait *wait);

/* wait_ns is the time in which the call waited for devices. */
void crowding_count(struct crowding *c, const struct op *call, const struct crowd_facts *facts,
		    uint64_t wait_ns);

/* How much others had in flight when a bio was queued. Takes a WAIT_BIO. */
enum crowd crowding_ahead(const struct wait *wait);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * profiled.h - find a profile's process and threads in a capture, or say why they are not there.
 */
#ifndef TRAINING_PROFILED_H
#define TRAINING_PROFILED_H

#include "select/source.h"
#include "training/kineto.h"

/* Zero it, and set the first members, which are borrowed. */
struct profiled {
	const struct kineto *profile;
	const struct source *source;
	uint32_t given_pid; /* the process as the host knows it; 0 to go by the profile */

	uint32_t pid;       /* as the host knows it, once it has made a call */
	uint32_t rival_pid; /* of a second process that fits the profile */
	bool seen_during;   /* it made a call while it was profiled */
};

/* Returns the profiled process if it made the call or is above the one that did, or NULL. */
const struct process *profiled_find(struct profiled *p, const struct op *op);

/*
 * The profile's id for the thread of a call of the profiled process, or 0 if that is unknown: of a
 * container's threads, only the first has a number that can be told from outside.
 */
uint32_t profiled_tid(const struct profiled *p, const struct op *op);

/* After the capture has ended. Returns -1 if the profile is of another time or process. */
int profiled_check(const struct profiled *p, struct error *err);

#endif

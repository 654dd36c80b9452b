/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * hang_evidence.h - gather the stuck operations by the device on which they hung.
 */
#ifndef FINDINGS_HANG_EVIDENCE_H
#define FINDINGS_HANG_EVIDENCE_H

#include "findings/leaders.h"
#include "model/op_copy.h"

struct hang_part {
	uint64_t count, unended;
	uint64_t id; /* of the longest */
	struct op_copy longest;
	struct leaders user, culprit; /* its process alone; and who held it up, if any did */
};

struct hang {
	const struct device *device; /* NULL for calls that reached none that is known */
	struct hang_part calls, requests;
	struct extent time;
	uint64_t unsure_requests, ended_requests; /* the latter of any length */
};

struct hangs_seen {
	GPtrArray *by_device; /* struct hang, or NULL: first that of no device, then by index */
};

void hang_evidence_init(struct hangs_seen *seen);

/* Takes every operation. */
void hang_evidence_add(struct hangs_seen *seen, const struct op *op);

/* The stuck operation that stands for it: its longest call, or else its longest request. */
const struct hang_part *hang_subject(const struct hang *hang);

/* The sleep that took most of a stuck operation's time; or NULL. */
const struct sleep_wait *hang_sleep(const struct op *op);

/* Whether a call was stuck for the amount of its I/O, and not for any bio that hung. */
static inline bool hang_flows(const struct stuck *stuck)
{
	return (stuck->depth == DEPTH_BLOCK || stuck->depth == DEPTH_DRIVER) &&
	       stuck->io_ns < MIN(STUCK_NS, stuck->ns / 4 * 3);
}

/* Whether so many requests lack an end, among others that have one, that records were dropped. */
bool hang_is_loss(const struct hang *hang);

/* Whether it deserves a finding, and is neither loss nor another hang seen from a device above. */
bool hang_is_finding(const struct hangs_seen *seen, const struct hang *hang);

void hang_evidence_clear(struct hangs_seen *seen);

#endif

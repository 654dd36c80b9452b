/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * blktrace_action.h - say in event.h's terms what one of blktrace's records means.
 */
#ifndef INPUT_BLKTRACE_BLKTRACE_ACTION_H
#define INPUT_BLKTRACE_BLKTRACE_ACTION_H

#include "input/blktrace/blktrace_file.h"

/* A block event, kept small because a million may wait to be put in order. */
struct blk_action {
	uint64_t time_ns, sector;
	uint64_t from_sector;
	uint32_t size_bytes, pid;
	uint32_t
		detail; /* a remap's device, a completion's errno, or whether a merge is in front */
	uint32_t opf : 24;
	uint32_t kind : 8; /* enum event_kind */
};

#define BLK_NO_EVENT EVENT_HEADER

/* Returns BLK_NO_EVENT for a record that is none, such as a plug, and counts an unknown one. */
enum event_kind blk_action_kind(const struct blk_record *r, struct loss *loss);

/* Fills in all but the time. */
void blk_action_from(const struct blk_record *r, enum event_kind kind, struct blk_action *out);

/* Fills in all but the time, CPU and device. Touches only what block events use. */
void blk_action_to_event(const struct blk_action *action, struct event *ev);

#endif

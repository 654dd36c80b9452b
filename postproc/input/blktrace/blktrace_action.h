/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * blktrace_action.h - say in event.h's terms what one of blktrace's records means.
 */
#ifndef INPUT_BLKTRACE_BLKTRACE_ACTION_H
#define INPUT_BLKTRACE_BLKTRACE_ACTION_H

#include "input/blktrace/blktrace_file.h"

/* An action's low byte. */
enum blk_code {
	BLK_CODE_QUEUE = 1,
	BLK_CODE_BACK_MERGE,
	BLK_CODE_FRONT_MERGE,
	BLK_CODE_GET,
	BLK_CODE_SLEEP,
	BLK_CODE_REQUEUE,
	BLK_CODE_ISSUE,
	BLK_CODE_COMPLETE,
	BLK_CODE_PLUG,
	BLK_CODE_UNPLUG,
	BLK_CODE_INSERT = 12,
	BLK_CODE_SPLIT,
	BLK_CODE_BOUNCE,
	BLK_CODE_REMAP,
	BLK_CODE_COUNT = 20
};

/* The same byte, with BLK_NOTIFY. */
enum blk_note {
	BLK_NOTE_PROCESS,
	BLK_NOTE_TIME
};

#define BLK_READ BLK_CATEGORY(0)
#define BLK_WRITE BLK_CATEGORY(1)
#define BLK_FLUSH BLK_CATEGORY(2)
#define BLK_SYNC BLK_CATEGORY(3)
#define BLK_PASSTHROUGH BLK_CATEGORY(9)
#define BLK_AHEAD BLK_CATEGORY(11)
#define BLK_META BLK_CATEGORY(12)
#define BLK_DISCARD BLK_CATEGORY(13)
#define BLK_FUA BLK_CATEGORY(15)

#define BLK_REMAP_BYTES 16U /* from device, to device, from sector */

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

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * record.h - decode the records of one frame, in order.
 */
#ifndef INPUT_CAPTURE_RECORD_H
#define INPUT_CAPTURE_RECORD_H

#include "base/extent.h"
#include "input/capture/frame.h"

#define CAPTURE_FORMAT_NAME "iotrace"
#define RECORD_MAX_TEXT 4096U
#define RECORD_MAX_RANGES 64U
#define RECORD_MAX_BIOS 40U
#define MAX_CUT_STREAMS 2048U /* whose states fit into one frame */

/* The kinds that code goes by. The others are only in record.c's table. */
enum {
	REC_PADDING,
	REC_TASK,
	REC_FILE,
	REC_DISK,
	REC_RANGE,
	REC_TEXT,
	REC_FIRST_TIMED = 16,
	REC_THREAD = 19,
	REC_FILE_NAME = 23,
	REC_DISK_NAME,
	REC_STACK,
	REC_MOUNT,
	REC_FIRST_BLOCK = 64,
	REC_FIRST_SHORT = 96, /* the block kinds again, without the fields that have not changed */
	REC_LAST_SHORT = 106,
};

/* A place in a frame, and the context that the records before it have set. */
struct record_cursor {
	const uint8_t *at, *end;
	const uint8_t *fields; /* of the timed record that is next, after its time */
	unsigned kind;
	uint64_t time_ns; /* monotonic */
	struct loss *loss;

	uint32_t tid, pid;
	enum file_type file_type;
	struct file_id file;
	uint32_t disk;
	uint64_t sector; /* of the last block record, as the next two are */
	uint32_t size_bytes, opf;
};

/* An event, and what it points to. */
struct decoded {
	struct event event;
	size_t text_bytes;
	uint64_t bios[RECORD_MAX_BIOS];
	struct bio_range ranges[RECORD_MAX_RANGES];
	char text[RECORD_MAX_TEXT + 1];
	char source[UINT8_MAX]; /* of a mount; or a title */
};

/* The cursor borrows the frame, and counts damaged and unknown records in loss. */
void record_start(struct record_cursor *c, const struct frame *frame, struct loss *loss);

/* Moves to the first timed record of a CPU's frame. Afterwards c->kind is 0 if there is none. */
void record_first(struct record_cursor *c);

/*
 * Decodes the record at the cursor, but for its time and CPU, and moves to the next as record_first
 * does. Returns false if it gave no event.
 */
bool record_decode(struct record_cursor *c, struct decoded *out);

enum control_kind {
	CONTROL_CPU_STATE = 6,
	CONTROL_HEADER = 16,
	CONTROL_WATERMARK,
	CONTROL_END,
	CONTROL_RESUME = 27,
	CONTROL_SAVED,
	CONTROL_CUT,
};

/* What a piece does not know of the pages that were in the cache at its start. */
enum cut_flag {
	CUT_LACKS_DIRTY = 1 << 0,
	CUT_LACKS_READAHEAD = 1 << 1,
};

struct cut {
	uint32_t flags;
	struct extent window; /* that was asked for, from the capture's start */
};

struct cpu_state {
	uint64_t cpu;
	uint64_t sequence; /* of its next frame */
	uint64_t made, dropped;
};

struct control {
	enum control_kind kind;
	uint64_t time_ns; /* monotonic */
	union {
		struct cpu_state state;
		struct cut cut;
		struct trigger trigger; /* whose start is monotonic */
		struct {
			struct capture_info info;
			uint64_t start_ns; /* monotonic */
		} header;
		struct {
			uint64_t skipped_probes, overflows, unsupported_calls;
		} watermark;
	};
};

/* Decodes the next record of a control frame. Returns false at its end. */
bool record_control(struct record_cursor *c, struct control *out);

/* What a walk over a frame shows without decoding it. */
struct frame_survey {
	uint64_t records;
	uint64_t last_ns; /* monotonic */
	uint32_t layers;
	bool has_names;
};

struct frame_survey record_survey(const struct frame *frame);

/* That of its stream, if no records were dropped just before it. */
struct cpu_state frame_state_before(const struct frame *frame);

/* Whether it is the one with which a piece begins. */
static inline bool frame_is_cut(const struct frame *frame)
{
	return frame->records[0] == CONTROL_CUT && frame->cpu != FRAME_CONTROL;
}

#endif

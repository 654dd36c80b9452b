/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * frame.h - find a capture's frames among whatever else a file holds.
 *
 * Putting files together is frameset.c's job, and what is inside a frame is record.c's.
 */
#ifndef INPUT_CAPTURE_FRAME_H
#define INPUT_CAPTURE_FRAME_H

#include "input/reading.h"

#define FRAME_MAGIC "\x89IOT"
#define FRAME_MAGIC_BYTES 4U
#define FRAME_VERSION 1U
#define FRAME_HEADER_BYTES 56U
#define FRAME_MAX_BYTES 65536U
#define FRAME_CONTROL UINT32_MAX /* in place of a CPU */
/* The launcher appends this if the tracer ended before its command. It starts like a frame. */
#define STOP_NOTICE FRAME_MAGIC "\x01\x00\x38\x00stopped early\n"
#define FRAME_SLACK 16U /* zeros after the records, so that a varint cannot run off */

/* Release with free(). */
struct frame {
	uint64_t capture_id;
	uint32_t cpu, sequence;
	uint64_t base_ns;
	uint64_t made, dropped;
	int64_t arrival_us;    /* on a live input; otherwise 0 */
	struct stream *stream; /* where it began */
	struct frame *next;    /* for whoever queues it */
	bool is_gap;           /* a stand-in for lost records, which were all before base_ns */
	uint64_t position;     /* the length of all the frames that were read before it */
	uint32_t length, size_bytes; /* of the bytes, and of the records among them */
	const uint8_t *records;
	uint8_t bytes[];
};

uint32_t frame_checksum(const uint8_t *bytes, size_t length);

/* Looks for the magic with the version after it, since the magic alone can occur in UTF-8 text. */
bool frame_starts_in(const uint8_t *bytes, size_t size);

/* Returns the frame that these bytes start with, or NULL; *length is then how many it took. */
struct frame *frame_parse(const uint8_t *bytes, size_t size, size_t *length);

struct scanner {
	struct stream *stream;
	uint64_t foreign_bytes, damaged_bytes; /* so far */
	uint64_t damage_offset;                /* of the first damage */
	uint64_t unusable_bytes;               /* looked at since the last frame */
	uint64_t unusable_limit;
	unsigned other_version; /* of a frame that was stepped over, or 0 */
	bool in_damage;
};

enum scan_result {
	SCAN_ERROR = -1,
	SCAN_END,
	SCAN_FRAME,
	SCAN_SILENT,  /* nothing came within wait_ms */
	SCAN_GAVE_UP, /* unusable_limit was reached */
	SCAN_CUT,     /* the window is the file's end, and may be a frame's start */
};

/* On SCAN_FRAME, *out is the caller's. After SCAN_CUT, consume the window or call scanner_reject.
 */
enum scan_result scanner_next(struct scanner *s, int wait_ms, struct frame **out,
			      struct error *err);

/* Steps over the start of the window, which is not a good frame. */
void scanner_reject(struct scanner *s);

#endif

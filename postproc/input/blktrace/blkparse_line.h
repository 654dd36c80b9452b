/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * blkparse_line.h - turn a line of blkparse's default output back into the record that it shows.
 */
#ifndef INPUT_BLKTRACE_BLKPARSE_LINE_H
#define INPUT_BLKTRACE_BLKPARSE_LINE_H

#include "input/blktrace/blktrace_action.h"

/* What a printed time of 0 becomes, which leaves room for those that have wrapped. */
#define BLKPARSE_ZERO_NS 60000000000ULL

enum line_kind {
	LINE_EVENT,
	LINE_MESSAGE,
	LINE_MALFORMED, /* it starts with a device, as an event does */
	LINE_OTHER,
};

struct blkparse_line {
	struct blk_record record; /* a remap's dev is its destination, and not the traced device */
	char comm[16];            /* empty if the line names no process */
	uint8_t remap[BLK_REMAP_BYTES]; /* the record's payload */
};

/* end is where the line's newline is, or would be. *out is whole only for LINE_EVENT. */
enum line_kind blkparse_line_read(const uint8_t *at, const uint8_t *end, struct blkparse_line *out);

#endif

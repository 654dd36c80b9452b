/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * capture.h - merge a capture's frames into events in time order.
 *
 * The order is by time, then CPU, then place in that CPU's stream, however records were framed.
 */
#ifndef INPUT_CAPTURE_CAPTURE_H
#define INPUT_CAPTURE_CAPTURE_H

#include "input/capture/frameset.h"

struct capture;

/* Is shown each frame that is taken in. */
struct frame_tap {
	void *context;
	void (*take)(void *context, const struct frame *frame);
};

/* Zeros stand for all of a capture. */
struct capture_part {
	struct frame_tap tap;
	const GByteArray *preface; /* whole frames, to be read before the files' own */
	struct stream *stream;     /* that messages about those name */
	uint64_t end_sequence;     /* it ends, as if with an END, before this control frame */
};

/* Borrows all. */
struct capture *capture_new(struct frameset *frames, struct reading *reading,
			    struct capture_part part);

/* As input_next. */
int capture_next(struct capture *c, const struct event **ev, struct error *err);

/*
 * Just after a watermark, appends the state from which each stream has all later records, the
 * control stream's first, and gives the position of the first frame that has any. Returns false if
 * a reader could not begin here.
 */
bool capture_place(const struct capture *c, GArray *states, uint64_t *position);

uint64_t capture_start_ns(const struct capture *c);  /* monotonic */
uint32_t capture_cpu_count(const struct capture *c); /* one more than the highest so far */

void capture_free(struct capture *c);

#endif

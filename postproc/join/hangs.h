/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * hangs.h - find the calls and requests that are stuck, and where.
 */
#ifndef JOIN_HANGS_H
#define JOIN_HANGS_H

#include "join/block/block.h"

#define HANGS_STRETCHES 64U

struct hangs {
	struct block *block;
	uint64_t looked_ns, due_ns;
	bool ending; /* what is given up from now on was still in flight */

	uint64_t sweeps_ns[2]; /* the latest watermark, and the one before */
	bool sweeps_in_silence;
	uint64_t silence_ns;       /* the last event before the first that did */
	uint64_t watched_until_ns; /* if ending */

	/* The latest times without a gap that were long enough for anything to be stuck. */
	struct extent stretches[HANGS_STRETCHES];
	uint64_t stretch_count;

	struct vec newest_ended; /* by device: when its youngest finished request began, plus 1 */
};

/* Notes where the old calls are. Call it before any event from due_ns on. */
void hangs_look(struct hangs *h, uint64_t now_ns);

void hangs_on_watermark(struct hangs *h, uint64_t time_ns);

/* Call it at a gap, before the core knows of it. */
void hangs_on_gap(struct hangs *h);

/* Moves the core's time to the capture's end, and tells the calls of what they still wait for. */
void hangs_on_end(struct hangs *h, uint64_t end_ns);

/* Passes a finished operation on, with its stuck member set. */
void hangs_pass(struct hangs *h, const struct op *op, op_consumer *consume, void *context);

/* Shows each operation that is in flight and stuck at now_ns, as incomplete and without self. */
void hangs_visit(struct hangs *h, uint64_t now_ns, op_consumer *visit, void *context);

void hangs_clear(struct hangs *h);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * blktrace_queue.h - hold blktrace's events by device and CPU, and give them back in time order.
 *
 * Records are trusted over file names: any file may hold any device's and CPU's. When it is safe to
 * take an event is blktrace.c's decision.
 */
#ifndef INPUT_BLKTRACE_BLKTRACE_QUEUE_H
#define INPUT_BLKTRACE_BLKTRACE_QUEUE_H

#include "base/heap.h"
#include "base/map.h"
#include "base/pool.h"
#include "input/blktrace/blktrace_action.h"

struct blk_lane;

/* Zero it, and set the first field. */
struct blk_queue {
	struct loss *loss;
	struct heap order; /* the least key is the time of the earliest event */
	size_t count;
	bool mixed; /* some file holds more than one device or CPU, so it may be out of order */

	struct map lanes;
	GSList *all_lanes;
	struct pool chunks;
	struct blk_lane *latest;
};

/*
 * Takes in a record that is not a note, and mends its time if that has wrapped. Returns 1, 0 if it
 * is repeated or late, or -1.
 */
int blk_queue_add(struct blk_queue *q, const struct blk_file *file, struct blk_record *r,
		  struct error *err);

/* Fills in the earliest event but for its time. A gap ends at the time that the file gave. */
void blk_queue_take(struct blk_queue *q, struct event *ev);

/* The name of the file that the earliest event came from. */
const char *blk_queue_origin(const struct blk_queue *q);

void blk_queue_clear(struct blk_queue *q);

#endif

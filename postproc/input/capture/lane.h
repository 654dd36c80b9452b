/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * lane.h - put one CPU's frames in sequence, and account for those that are missing or repeated.
 *
 * A frame first waits, and is then admitted: from there on nothing can get in before it. When to
 * stop waiting for a frame is capture.c's decision.
 */
#ifndef INPUT_CAPTURE_LANE_H
#define INPUT_CAPTURE_LANE_H

#include "base/heap.h"
#include "input/capture/record.h"

#define LANE_HOLES 16

/* What all of a capture's lanes add to. */
struct lane_totals {
	struct loss *loss;
	size_t held_bytes;       /* in frames that have not been released */
	uint64_t unusable_bytes; /* in frames discarded since one was last admitted */
};

/* Zero it, and set the first two fields. */
struct lane {
	uint32_t cpu;
	struct lane_totals *totals;

	struct heap waiting;        /* by sequence number */
	struct frame *first, *last; /* admitted, with a stand-in wherever records were lost */
	struct cpu_state reached;   /* by admitting frames or giving up on them */
	uint64_t first_sequence;    /* earlier frames are not wanted */
	struct {
		uint64_t from, to;
	} holes[LANE_HOLES]; /* the latest sequence numbers given up on */
	unsigned hole_count;

	/* For the merge. */
	struct record_cursor cursor; /* in the first frame */
	bool merging;
};

/* Takes the frame. */
void lane_add(struct lane *lane, struct frame *frame);

/* Starts from this state, before any frame has been admitted. What is earlier is no loss. */
void lane_start_at(struct lane *lane, const struct cpu_state *state);

/* The frame that would be admitted next, or NULL. */
static inline struct frame *lane_waiting(const struct lane *lane)
{
	/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): no frame is in the heap twice */
	return lane->waiting.count ? lane->waiting.entries[0].item : NULL;
}

/* Admits the frame that has waited first in line, giving up on any that should come before it. */
void lane_admit(struct lane *lane);

/* Admits frames up to this sequence number while none is missing. Returns whether it got there. */
bool lane_admit_in_order(struct lane *lane, uint64_t sequence);

/* Admits or gives up on everything that the tracer had made, by its own account, at time_ns. */
void lane_settle(struct lane *lane, const struct cpu_state *state, uint64_t time_ns);

/*
 * Gives the state from which a reader would get the records that have yet to be taken, and lowers
 * *position to that of any frame that has some. Returns false if it is no place to start from.
 */
bool lane_place(const struct lane *lane, struct cpu_state *state, uint64_t *position);

/* Frees the first admitted frame. */
void lane_release(struct lane *lane);

/* Frees what the lane holds. */
void lane_clear(struct lane *lane);

#endif

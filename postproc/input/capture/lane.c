/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * lane.c - count loss from the tracer's own sequence numbers and running totals.
 */
#include "input/capture/lane.h"

#include <stdlib.h>

static size_t footprint(const struct frame *frame)
{
	return sizeof(*frame) + frame->length + FRAME_SLACK + sizeof(struct heap_entry);
}

static void free_frame(struct lane *lane, struct frame *frame)
{
	lane->totals->held_bytes -= footprint(frame);
	free(frame);
}

static uint64_t excess(uint64_t a, uint64_t b)
{
	return a > b ? a - b : 0;
}

static bool was_given_up(const struct lane *lane, uint64_t sequence)
{
	for (unsigned i = 0; i < LANE_HOLES; i++)
		if (sequence >= lane->holes[i].from && sequence < lane->holes[i].to)
			return true;
	return false;
}

/* Discards the waiting frames whose turn has passed. */
static void discard_stale(struct lane *lane)
{
	struct loss *loss = lane->totals->loss;

	while (lane->waiting.count && lane_waiting(lane)->sequence < lane->reached.sequence) {
		struct frame *frame = heap_pop(&lane->waiting);
		uint64_t records = record_survey(frame).records;

		if (was_given_up(lane, frame->sequence)) {
			loss->counts[LOSS_LATE_RECORDS] += records;
		} else if (frame->sequence >= lane->first_sequence) {
			loss->counts[LOSS_REPEATED_FRAMES]++;
			loss->counts[LOSS_REPEATED_RECORDS] += records;
		}
		lane->totals->unusable_bytes += footprint(frame);
		free_frame(lane, frame);
	}
}

void lane_add(struct lane *lane, struct frame *frame)
{
	lane->totals->held_bytes += footprint(frame);
	heap_push(&lane->waiting, frame->sequence, frame->base_ns, frame);
	discard_stale(lane);
}

void lane_start_at(struct lane *lane, const struct cpu_state *state)
{
	lane->reached = *state;
	lane->first_sequence = state->sequence;
	discard_stale(lane);
}

static void append(struct lane *lane, struct frame *frame)
{
	/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): no frame is in the heap twice */
	*(lane->first ? &lane->last->next : &lane->first) = frame;
	lane->last = frame;
}

static void append_gap(struct lane *lane, uint64_t until_ns)
{
	if (lane->cpu == FRAME_CONTROL) /* it has no events to lose */
		return;

	struct frame *gap = xcalloc(1, sizeof(*gap));

	gap->is_gap = true;
	gap->base_ns = until_ns;
	lane->totals->held_bytes += footprint(gap);
	append(lane, gap);
}

static void give_up(struct lane *lane, uint64_t sequence)
{
	struct loss *loss = lane->totals->loss;
	uint64_t from = lane->reached.sequence;

	if (!from && lane->cpu == FRAME_CONTROL)
		loss->counts[LOSS_MISSING_START] = true;
	loss->counts[LOSS_MISSING_FRAMES] += sequence - from;
	if (!lane->hole_count || lane->holes[(lane->hole_count - 1) % LANE_HOLES].to != from)
		lane->holes[lane->hole_count++ % LANE_HOLES].from = from;
	lane->holes[(lane->hole_count - 1) % LANE_HOLES].to = sequence;
}

/* Brings the totals up to a later state, of whose new records at most `present` are at hand. */
static void reach(struct lane *lane, const struct cpu_state *state, uint64_t present)
{
	struct loss *loss = lane->totals->loss;
	uint64_t made = excess(state->made, lane->reached.made);
	uint64_t dropped = MIN(made, excess(state->dropped, lane->reached.dropped));
	uint64_t missing = excess(made - dropped, present);

	loss->counts[LOSS_RECORDS_MADE] += made;
	loss->counts[LOSS_DROPPED_RECORDS] += dropped;
	loss->counts[LOSS_MISSING_RECORDS] += missing;
	loss->counts[LOSS_RECORDS_RECEIVED] += made - dropped - missing;
	lane->reached.sequence = state->sequence;
	lane->reached.made += made;
	lane->reached.dropped += dropped;
}

void lane_admit(struct lane *lane)
{
	struct frame *frame = heap_pop(&lane->waiting);
	struct cpu_state after = { frame->cpu, frame->sequence + 1ULL, frame->made,
				   frame->dropped };
	bool hole = frame->sequence > lane->reached.sequence;
	bool drops = frame->dropped > lane->reached.dropped;
	uint64_t present = UINT64_MAX;

	if (hole || drops) {
		struct frame_survey survey = record_survey(frame);

		/* Records may have been dropped at any time until the frame was sent. */
		append_gap(lane, drops ? survey.last_ns : frame->base_ns);
		if (hole) {
			give_up(lane, frame->sequence);
			present = survey.records;
		}
	}
	reach(lane, &after, present);
	append(lane, frame);
	lane->totals->unusable_bytes = 0;
	discard_stale(lane);
}

bool lane_admit_in_order(struct lane *lane, uint64_t sequence)
{
	while (lane->reached.sequence < sequence && lane->waiting.count &&
	       lane_waiting(lane)->sequence == lane->reached.sequence)
		lane_admit(lane);
	return lane->reached.sequence >= sequence;
}

void lane_settle(struct lane *lane, const struct cpu_state *state, uint64_t time_ns)
{
	while (lane->waiting.count && lane_waiting(lane)->sequence < state->sequence)
		lane_admit(lane);

	bool hole = state->sequence > lane->reached.sequence;
	bool drops =
		state->sequence == lane->reached.sequence && state->dropped > lane->reached.dropped;

	if (!hole && !drops)
		return;
	append_gap(lane, time_ns);
	if (hole)
		give_up(lane, state->sequence);
	reach(lane, state, hole ? 0 : UINT64_MAX);
}

bool lane_place(const struct lane *lane, struct cpu_state *state, uint64_t *position)
{
	const struct frame *first = lane->first;

	*state = lane->reached;
	state->cpu = lane->cpu;
	for (size_t i = 0; i < lane->waiting.count; i++)
		*position =
			MIN(*position, ((struct frame *)lane->waiting.entries[i].item)->position);
	if (lane->cpu == FRAME_CONTROL)
		return !first || !lane->cursor.at[0];
	for (const struct frame *frame = first; frame; frame = frame->next) {
		if (frame->is_gap)
			return false;
		*position = MIN(*position, frame->position);
	}
	if (first)
		*state = frame_state_before(first);
	return true;
}

void lane_release(struct lane *lane)
{
	struct frame *frame = lane->first;

	lane->first = frame->next;
	free_frame(lane, frame);
}

void lane_clear(struct lane *lane)
{
	while (lane->first)
		lane_release(lane);
	for (size_t i = 0; i < lane->waiting.count; i++)
		free_frame(lane, lane->waiting.entries[i].item);
	free(lane->waiting.entries);
}

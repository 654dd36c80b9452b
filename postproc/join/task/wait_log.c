/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * wait_log.c - a stretch of time is tagged with its reason, and with whether it is foreign.
 */
#include "join/task/wait_log.h"

#include "join/core/threads.h"
#include "model/op_visit.h"

#define MAX_WAITS 256U /* that are listed; the others are counted */
#define FOREIGN (1U << REASON_COUNT)
_Static_assert(REASON_COUNT < 32, "each reason is a bit, and FOREIGN one more");

void wait_log_init(struct wait_log *log, struct wait_storage *storage, uint32_t *room)
{
	log->stretches = vec_over(storage->stretches);
	log->listed = vec_over(storage->listed);
	log->room = room;
}

static const struct process *hold(void *context, const struct process *process)
{
	(void)context;
	return process_hold(process);
}

static const struct process *drop(void *context, const struct process *process)
{
	(void)context;
	process_drop(process);
	return NULL;
}

/* A wait that comes to point to anything else needs the other functions here too. */
static const struct op_visitor holder = { .process = hold }, dropper = { .process = drop };

static void list(struct wait_log *log, const struct wait *wait)
{
	struct wait *slot;

	if (log->listed.count == MAX_WAITS) {
		log->omitted++;
		return;
	}
	slot = vec_push(&log->listed, struct wait);
	for (; slot != log->listed.items && slot[-1].time.start > wait->time.start; slot--)
		slot[0] = slot[-1];
	*slot = *wait;
	wait_visit(slot, &holder, NULL);
}

static void count(struct wait_log *log, enum reason reason, struct extent time, bool foreign)
{
	if (!extent_size(time))
		return;
	log->reasons |= 1U << reason;
	if (!stretches_add(&log->stretches, time, 1U << reason | (foreign ? FOREIGN : 0),
			   log->room))
		log->overflowed = true;
}

void wait_log_add(struct wait_log *log, const struct wait *wait)
{
	struct extent time = wait->time;

	if (wait->kind == WAIT_BIO && wait->reason == REASON_DATA) {
		time.start = wait->bio.issue_ns;
		count(log, REASON_QUEUED, (struct extent){ wait->time.start, time.start },
		      wait->foreign);
	}
	count(log, wait->reason, time, wait->foreign);
	if (wait->kind != WAIT_PLAIN && !wait->unfinished)
		list(log, wait);
}

/* Gives each of these reasons what it adds to those that outrank it. Returns the time left. */
static uint64_t share_out(const struct wait_log *log, uint32_t reasons, struct extent time,
			  uint64_t shares_ns[REASON_COUNT])
{
	uint64_t before_ns = 0;

	for (uint32_t done = 0; done != reasons;) {
		enum reason top = __builtin_ctz(reasons & ~done);

		for (uint32_t left = reasons & ~done; left; left &= left - 1)
			if (reason_rank(__builtin_ctz(left)) > reason_rank(top))
				top = __builtin_ctz(left);
		done |= 1U << top;
		shares_ns[top] = stretches_cover(&log->stretches, done, time) - before_ns;
		before_ns += shares_ns[top];
	}
	return extent_size(time) - before_ns;
}

static void break_down(const struct wait_log *log, struct extent time, struct timing *timing)
{
	uint64_t own_ns[REASON_COUNT] = { 0 };
	const uint64_t *shares_ns = timing->reasons_ns;
	uint32_t with_part = 0;

	for (int reason = 0; reason < REASON_COUNT; reason++)
		with_part |= (uint32_t)(reason_part(reason) != PART_OTHER) << reason;
	/* A reason that has no part of its own takes no time from those that have. */
	if (log->reasons & ~with_part) {
		own_ns[REASON_UNEXPLAINED] = share_out(log, log->reasons & with_part, time, own_ns);
		shares_ns = own_ns;
	}
	for (int reason = 0; reason < REASON_COUNT; reason++)
		timing->breakdown_ns[reason_part(reason)] += shares_ns[reason];
}

void wait_log_divide(struct wait_log *log, struct extent time, struct timing *timing)
{
	timing->waits = log->listed.items;
	timing->wait_count = log->listed.count;
	timing->waits_omitted = log->omitted;
	if (!log->reasons) {
		timing->reasons_ns[REASON_UNEXPLAINED] = extent_size(time);
		timing->breakdown_ns[PART_OTHER] = extent_size(time);
		return;
	}
	stretches_sort(&log->stretches);

	uint64_t left_ns = share_out(log, log->reasons, time, timing->reasons_ns);

	timing->reasons_ns[REASON_UNEXPLAINED] += left_ns;
	break_down(log, time, timing);
	timing->foreign_wait_ns = stretches_cover(&log->stretches, FOREIGN, time);
}

void wait_log_clear(struct wait_log *log)
{
	for (uint32_t i = 0; i < log->listed.count; i++)
		wait_visit(vec_at(&log->listed, struct wait, i), &dropper, NULL);
	vec_free(&log->listed);
	stretches_free(&log->stretches, log->room);
}

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * wait_log.c - a stretch of time is tagged with its reason, with the reason whose part it has in
 * breakdown_ns, and with whether it is foreign.
 */
#include "join/task/wait_log.h"

#define MAX_WAITS 256U /* that are listed; the others are counted */
#define ALL_REASONS ((1U << REASON_COUNT) - 1)
#define PART_SHIFT REASON_COUNT
#define FOREIGN (1U << 31)
_Static_assert(2 * REASON_COUNT < 32, "each reason is two bits, and FOREIGN one more");

/* Shorter waits for a CPU are what it takes to wake a thread, and are counted but not listed. */
#define LISTED_CPU_WAIT_NS 200000U

void wait_log_init(struct wait_log *log, struct wait_storage *storage, uint32_t *room,
		   struct timing *timing, uint64_t start_ns)
{
	log->stretches = vec_over(storage->stretches);
	log->listed = vec_over(storage->listed);
	log->room = room;
	log->timing = timing;
	log->settled_ns = start_ns;
	log->running = OBSTACLE_RUNNING;
}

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
	wait_hold(slot);
}

/* part is REASON_UNEXPLAINED, or any other of the part OTHER, for none. */
static void count(struct wait_log *log, struct extent time, enum reason reason, enum reason part,
		  bool foreign)
{
	uint32_t tags = 1U << reason | (foreign ? FOREIGN : 0);

	if (!extent_size(time))
		return;
	if (reason_part(part) != PART_OTHER)
		tags |= 1U << part << PART_SHIFT;
	log->apart |= part != reason || reason_part(part) == PART_OTHER;
	log->tags |= tags;
	if (!stretches_add(&log->stretches, time, tags, log->room))
		log->overflowed = true;
}

void wait_log_add(struct wait_log *log, const struct wait *wait)
{
	struct extent time = wait->time;

	if (wait->kind == WAIT_BIO)
		count(log, wait->bio.held, REASON_IO_LIMIT, REASON_IO_LIMIT, false);
	if (wait->kind == WAIT_BIO && wait->reason == REASON_DATA) {
		uint64_t issue_ns = wait->bio.issue_ns;

		time.start = MAX(issue_ns, wait->bio.disk_ns);
		count(log, (struct extent){ wait->time.start, issue_ns }, REASON_QUEUED,
		      REASON_QUEUED, wait->foreign);
		count(log, (struct extent){ issue_ns, time.start }, REASON_QUEUED, REASON_DATA,
		      wait->foreign);
	}
	count(log, time, wait->reason, wait->no_part ? REASON_UNEXPLAINED : wait->reason,
	      wait->foreign);
	if (wait->kind != WAIT_PLAIN && !wait->unfinished)
		list(log, wait);
}

/*
 * Adds to each of these reasons what it covers beyond those that outrank it, by the tags that are
 * its bit shifted so far. Returns the time left.
 */
static uint64_t share_out(const struct vec *stretches, uint32_t reasons, unsigned shift,
			  struct extent time, uint64_t shares_ns[REASON_COUNT])
{
	uint64_t before_ns = 0;

	for (uint32_t done = 0; done != reasons;) {
		enum reason top = __builtin_ctz(reasons & ~done);

		for (uint32_t left = reasons & ~done; left; left &= left - 1)
			if (reason_rank(__builtin_ctz(left)) > reason_rank(top))
				top = __builtin_ctz(left);
		done |= 1U << top;

		uint64_t covered_ns = stretches_cover(stretches, done << shift, time);

		shares_ns[top] += covered_ns - before_ns;
		before_ns = covered_ns;
	}
	return extent_size(time) - before_ns;
}

static void list_time(struct wait_log *log, struct extent time, enum obstacle obstacle, uint64_t ns)
{
	sleep_list_add(&log->sleeps,
		       &(struct wait){ .time = time,
				       .reason = obstacle_reason(obstacle),
				       .kind = WAIT_SLEEP,
				       .sleep = { .obstacle = obstacle, .count = 1, .ns = ns } });
}

void wait_log_run(struct wait_log *log, uint64_t now_ns, enum obstacle next)
{
	struct extent time = { log->settled_ns, now_ns };

	log->timing->reasons_ns[obstacle_reason(log->running)] += extent_size(time);
	if (log->running != OBSTACLE_RUNNING && extent_size(time))
		list_time(log, time, log->running, extent_size(time));
	log->settled_ns = MAX(log->settled_ns, now_ns);
	log->running = next;
}

static enum obstacle obstacle_of_io(enum reason reason)
{
	static const enum obstacle obstacles[REASON_COUNT] = {
		[REASON_IO_LIMIT] = OBSTACLE_IO_MAX, [REASON_QUEUED] = OBSTACLE_QUEUE,
		[REASON_DATA] = OBSTACLE_DISK,       [REASON_FLUSH] = OBSTACLE_FLUSH,
		[REASON_JOURNAL] = OBSTACLE_COMMIT,  [REASON_NETWORK] = OBSTACLE_SERVER,
	};

	return obstacles[reason];
}

/* The reasons that may take some of a sleep, where the call's I/O has them. */
static uint32_t rivals_of(enum obstacle obstacle)
{
	if (obstacle_infos[obstacle].certainty != BY_STACK)
		return ALL_REASONS & ~(1U << REASON_DIRTY_LIMIT);
	/* XFS writes its log in the thread that syncs, and so under that thread's limits. */
	return obstacle == OBSTACLE_COMMIT ? 1U << REASON_FLUSH | 1U << REASON_IO_LIMIT : 0;
}

static void divide_sleep(struct wait_log *log, struct wait *sleep, uint32_t rivals)
{
	struct vec recent = { .items = vec_at(&log->stretches, struct stretch, log->first_recent),
			      .count = log->stretches.count - log->first_recent };
	uint64_t shares_ns[REASON_COUNT] = { 0 }, left_ns;
	enum reason rest = sleep->reason, top;

	stretches_sort(&recent);
	left_ns = share_out(&recent, rivals, 0, sleep->time, shares_ns);
	/* The news of the I/O's end takes a moment to reach the sleeper. */
	if (rest == REASON_UNEXPLAINED && left_ns < sleep->sleep.ns / 2)
		rest = reasons_largest(shares_ns);
	shares_ns[rest] += left_ns;
	reasons_add(log->timing->reasons_ns, shares_ns);
	top = reasons_largest(shares_ns);
	if (top != sleep->reason && (top == REASON_IO_LIMIT ||
				     obstacle_infos[sleep->sleep.obstacle].certainty != BY_STACK)) {
		sleep->reason = top;
		sleep->sleep.obstacle = obstacle_of_io(sleep->reason);
		sleep->sleep.holder_count = 0;
	}
	sleep->sleep.ns = shares_ns[sleep->reason];
}

static void count_sleep(struct wait_log *log, struct wait *sleep)
{
	struct sleep_wait *s = &sleep->sleep;
	uint32_t rivals;

	wait_log_run(log, sleep->time.start, log->running);
	sleep->time.start = log->settled_ns;
	if (log->running != OBSTACLE_RUNNING)
		*s = (struct sleep_wait){ .obstacle = log->running, .stack = s->stack };
	sleep->reason = obstacle_reason(s->obstacle);
	s->count = 1;
	s->ns = extent_size(sleep->time);
	if (!s->ns)
		return;
	log->settled_ns = sleep->time.end;
	log->slept |= sleep->reason != REASON_CPU_WAIT;
	rivals = rivals_of(s->obstacle) & log->tags;
	if (rivals)
		divide_sleep(log, sleep, rivals);
	else
		log->timing->reasons_ns[sleep->reason] += s->ns;
	log->first_recent = log->stretches.count - MIN(log->stretches.count, RECENT_STRETCHES);
	if (obstacle_infos[s->obstacle].certainty != ONLY_IO &&
	    s->ns >= (s->obstacle == OBSTACLE_BUSY_CPU ? LISTED_CPU_WAIT_NS : 1))
		sleep_list_add(&log->sleeps, sleep);
}

void wait_log_sleep(struct wait_log *log, struct wait *sleep)
{
	if (log->absence.count)
		sleep_list_clear(&log->absence);
	if (sleep->unfinished)
		sleep_list_add(&log->absence, sleep);
	else
		count_sleep(log, sleep);
}

/* Gives the time after the last sleep its reasons. */
static void settle(struct wait_log *log, uint64_t end_ns, bool ran)
{
	uint64_t *reasons_ns = log->timing->reasons_ns, limit_ns = reasons_ns[REASON_IO_LIMIT];
	struct extent rest = { log->settled_ns, end_ns };

	if (ran) {
		wait_log_run(log, end_ns, OBSTACLE_RUNNING);
	} else if (log->absence.count) {
		struct wait sleep = *vec_last(&log->absence, struct wait);

		sleep.time.end = end_ns;
		log->first_recent = 0;
		count_sleep(log, &sleep);
	} else {
		uint64_t left_ns =
			share_out(&log->stretches, log->tags & ALL_REASONS, 0, rest, reasons_ns);

		reasons_ns[REASON_UNEXPLAINED] += left_ns;
		if (reasons_ns[REASON_IO_LIMIT] > limit_ns)
			list_time(log, rest, OBSTACLE_IO_MAX,
				  reasons_ns[REASON_IO_LIMIT] - limit_ns);
	}
}

/* by_io_alone says that the reasons came from the stretches and nothing else. */
static void break_down(const struct wait_log *log, struct extent time, bool by_io_alone)
{
	uint32_t parts = log->tags >> PART_SHIFT & ALL_REASONS;
	uint64_t own_ns[REASON_COUNT] = { 0 }, *breakdown_ns = log->timing->breakdown_ns;
	const uint64_t *shares_ns = log->timing->reasons_ns;

	if (log->apart || !by_io_alone) {
		share_out(&log->stretches, parts, PART_SHIFT, time, own_ns);
		shares_ns = own_ns;
	}
	for (; parts; parts &= parts - 1) {
		enum reason reason = __builtin_ctz(parts);

		breakdown_ns[reason_part(reason)] += shares_ns[reason];
		breakdown_ns[PART_OTHER] -= shares_ns[reason];
	}
}

void wait_log_divide(struct wait_log *log, struct extent time, bool ran)
{
	struct timing *timing = log->timing;
	bool by_io_alone = !ran && !log->absence.count && log->settled_ns == time.start;

	stretches_sort(&log->stretches);
	settle(log, time.end, ran);
	timing->waits = log->listed.items;
	timing->wait_count = log->listed.count;
	timing->waits_omitted = log->omitted;
	timing->sleeps = log->sleeps.items;
	timing->sleep_count = log->sleeps.count;
	timing->breakdown_ns[PART_OTHER] = extent_size(time);
	if (log->tags)
		break_down(log, time, by_io_alone);
	if (log->tags & FOREIGN)
		timing->foreign_wait_ns = stretches_cover(&log->stretches, FOREIGN, time);
}

void wait_log_clear(struct wait_log *log)
{
	for (uint32_t i = 0; i < log->listed.count; i++)
		wait_drop(vec_at(&log->listed, struct wait, i));
	vec_free(&log->listed);
	if (log->sleeps.count || log->absence.count) {
		sleep_list_clear(&log->sleeps);
		sleep_list_clear(&log->absence);
	}
	stretches_free(&log->stretches, log->room);
}

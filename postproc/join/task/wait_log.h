/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * wait_log.h - collect the waits of one operation, and divide its time among their reasons.
 *
 * Waits for I/O come in any order, and overlap. Where the thread is followed, its sleeps come too,
 * in order: each takes its reason from its obstacle or from that I/O, and the rest is running.
 */
#ifndef JOIN_TASK_WAIT_LOG_H
#define JOIN_TASK_WAIT_LOG_H

#include "join/task/sleep_list.h"
#include "join/task/stretches.h"

struct wait_log {
	struct vec stretches; /* of time */
	struct vec listed;    /* of struct wait, held */
	uint32_t omitted;
	uint32_t tags;   /* all that its stretches have */
	uint32_t *room;  /* for stretches, shared by all logs */
	bool overflowed; /* some time is missing for lack of room */
	bool slept;      /* and did not only wait for a CPU */
	bool apart;      /* some stretch has a part that its reason does not give */

	struct timing *timing; /* whose reasons add up to the time until settled_ns */
	uint64_t settled_ns;
	uint32_t first_recent; /* the stretches before this one ended before the last sleep did */
	enum obstacle running; /* OBSTACLE_RUNNING, unless the thread is reclaiming memory */
	struct vec sleeps;     /* a sleep list */
	struct vec absence;    /* likewise, of at most one: that from which it has not come back */
};

/* Room for the usual few, in memory that need not be zeroed. */
struct wait_storage {
	struct stretch stretches[4];
	struct wait listed[1];
};

/* Takes a zeroed log, and the zeroed timing that it is to fill. */
void wait_log_init(struct wait_log *log, struct wait_storage *storage, uint32_t *room,
		   struct timing *timing, uint64_t start_ns);

/*
 * Counts a wait for I/O towards its reason, and lists it unless it is WAIT_PLAIN. Waits may overlap
 * or repeat: each instant counts once, for the reason of the highest rank.
 */
void wait_log_add(struct wait_log *log, const struct wait *wait);

/*
 * Counts a WAIT_SLEEP, after the waits for I/O that ended during it, and the time before it as
 * running. Leaves in it the obstacle and reason that took most of it, and their time. An unfinished
 * one is counted only if the operation ends before another comes.
 */
void wait_log_sleep(struct wait_log *log, struct wait *sleep);

/* Counts the time until now as running, and says what all time is for from now on. */
void wait_log_run(struct wait_log *log, uint64_t now_ns, enum obstacle next);

/*
 * Completes the timing, whose waits are borrowed from the log. Pass `ran` if the thread is known to
 * have been running since its last sleep.
 */
void wait_log_divide(struct wait_log *log, struct extent time, bool ran);

void wait_log_clear(struct wait_log *log);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * wait_log.h - collect the waits of one operation, and divide its time among their reasons.
 */
#ifndef JOIN_TASK_WAIT_LOG_H
#define JOIN_TASK_WAIT_LOG_H

#include "join/task/stretches.h"
#include "model/op.h"

struct wait_log {
	struct vec stretches; /* of time */
	struct vec listed;    /* of struct wait, held */
	uint32_t omitted;
	uint32_t reasons; /* a bit for each that has a stretch */
	uint32_t *room;   /* for stretches, shared by all logs */
	bool overflowed;  /* some time is missing for lack of room */
};

/* Room for the usual few, in memory that need not be zeroed. */
struct wait_storage {
	struct stretch stretches[4];
	struct wait listed[1];
};

/* Takes a zeroed log. */
void wait_log_init(struct wait_log *log, struct wait_storage *storage, uint32_t *room);

/*
 * Counts the wait's time towards its reason, and lists it unless it is WAIT_PLAIN. Waits may
 * overlap or repeat: each instant counts once, for the reason of the highest rank.
 */
void wait_log_add(struct wait_log *log, const struct wait *wait);

/* Fills in a zeroed timing, whose waits are borrowed from the log. */
void wait_log_divide(struct wait_log *log, struct extent time, struct timing *timing);

void wait_log_clear(struct wait_log *log);

#endif

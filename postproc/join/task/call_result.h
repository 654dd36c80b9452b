/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * call_result.h - end a call: turn it into an operation, and free it.
 */
#ifndef JOIN_TASK_CALL_RESULT_H
#define JOIN_TASK_CALL_RESULT_H

#include "join/task/task.h"

/* Hands the call over with this result, and frees it. */
void call_finish(struct tasks *t, struct call_state *call, int64_t result);

/* Takes its result, and keeps it for the sleeps that its thread may yet have for it. */
void call_linger(struct tasks *t, struct call_state *call, int64_t result);

/* Hands it over and frees it: as incomplete, unless it only lingered. */
void call_abandon(struct tasks *t, struct call_state *call);

/* Frees it, and hands nothing over. */
void call_discard(struct tasks *t, struct call_state *call);

void call_drop_fault(struct tasks *t, struct call_state *call);

/* Abandons the oldest calls until `keep` are left. Returns how many that were. */
uint64_t calls_abandon_oldest(struct tasks *t, uint32_t keep);

#endif

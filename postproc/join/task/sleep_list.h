/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * sleep_list.h - lists of sleeps, in which those that are alike become one.
 *
 * A list is a vec of struct wait, each a WAIT_SLEEP that holds what it points to.
 */
#ifndef JOIN_TASK_SLEEP_LIST_H
#define JOIN_TASK_SLEEP_LIST_H

#include "base/vec.h"
#include "model/op.h"

/* Makes a wait outlast what it borrows from; and undoes that. */
void wait_hold(struct wait *wait);
void wait_drop(struct wait *wait);

/* For a call: keeps the first few dozen, and after that adds each to an earlier one. */
void sleep_list_add(struct vec *list, const struct wait *sleep);

/* For a thread: keeps the latest few. */
void sleep_list_remember(struct vec *list, const struct wait *sleep);

void sleep_list_clear(struct vec *list);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * watchers.h - find the calls in flight that need some pages of a file.
 *
 * The time to find them follows their number, and not that of all the calls on the file.
 */
#ifndef JOIN_TASK_WATCHERS_H
#define JOIN_TASK_WATCHERS_H

#include "join/task/task.h"

/* Makes the call watch the bytes that it now has of this file, in place of any others. */
void watchers_add(struct tasks *t, struct call_state *call, const struct file *file);

/* Does nothing if it watches nothing. */
void watchers_remove(struct tasks *t, struct call_state *call);

typedef void watcher_visitor(void *context, struct call_state *call);

/* Visits, once each, the calls that may need these bytes. The visitor must not end any. */
void watchers_visit(struct tasks *t, const struct file *file, struct extent bytes,
		    watcher_visitor *visit, void *context);

#endif

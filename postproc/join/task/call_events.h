/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * call_events.h - follow calls from entry to return, and asynchronous requests from submission to
 * completion.
 */
#ifndef JOIN_TASK_CALL_EVENTS_H
#define JOIN_TASK_CALL_EVENTS_H

#include "join/task/task.h"

/* Each takes the event of its name. */
void call_on_enter(struct tasks *t, const struct event *ev);
void call_on_exit(struct tasks *t, const struct event *ev);
void call_on_end(struct tasks *t, const struct event *ev);
void call_on_fault(struct tasks *t, const struct event *ev);
void call_on_vfs(struct tasks *t, const struct event *ev);
void call_on_target(struct tasks *t, const struct event *ev);
void call_on_path(struct tasks *t, const struct event *ev);
void call_on_submit(struct tasks *t, const struct event *ev);
void call_on_done(struct tasks *t, const struct event *ev);
void call_on_throttle(struct tasks *t, const struct event *ev);

/* Takes the page event of a fault, so that the thread's call or timed fault waits for its page. */
void call_on_mapped_page(struct tasks *t, const struct event *ev, bool was_read_ahead);

#endif

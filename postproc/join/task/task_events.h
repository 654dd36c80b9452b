/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * task_events.h - follow threads from fork to exit, and files through their names.
 */
#ifndef JOIN_TASK_TASK_EVENTS_H
#define JOIN_TASK_TASK_EVENTS_H

#include "join/task/task.h"

/* Sets up the zeroed tasks, and the core's table of threads to hold them. */
void tasks_init(struct tasks *t, struct core *core, struct ranges *ranges);

/* Each takes the event of its name. */
void task_on_thread(struct tasks *t, const struct event *ev);
void task_on_fork(struct tasks *t, const struct event *ev);
void task_on_exec(struct tasks *t, const struct event *ev);
void task_on_exit(struct tasks *t, const struct event *ev);
void task_on_file_name(struct tasks *t, const struct event *ev);

/* Marks every call in flight as unsure, so that nothing more is put down to it. */
void tasks_on_gap(struct tasks *t);

/* Ends every thread, and hands over its calls and page runs. */
void tasks_clear(struct tasks *t);

/* Their part of join_oldest_ns, or TIME_UNKNOWN. */
uint64_t tasks_oldest_ns(const struct tasks *t, bool with_locks, bool with_runs);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * page_events.h - put page-cache events down to the call or fault that their thread is in.
 */
#ifndef JOIN_TASK_PAGE_EVENTS_H
#define JOIN_TASK_PAGE_EVENTS_H

#include "join/task/task.h"

void page_on_event(struct tasks *t, const struct event *ev);

#endif

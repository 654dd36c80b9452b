/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * event_filter.h - apply the filters to single events.
 *
 * An event cannot wait for the join to say whose it is. So it goes by the thread that made it and
 * the file that it names, the end of a call goes with its start, and the stages of a request go
 * with the bio that was queued at its sector.
 */
#ifndef SELECT_EVENT_FILTER_H
#define SELECT_EVENT_FILTER_H

#include "select/filter.h"

struct event_filter;

/* Borrows the filter. */
struct event_filter *event_filter_new(const struct filter *filter);

/* Must be shown every event. Headers, watermarks and gaps are always kept. */
bool event_filter_keeps(struct event_filter *f, const struct event *ev);

void event_filter_free(struct event_filter *f);

#endif

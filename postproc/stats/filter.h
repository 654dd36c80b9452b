/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * filter.h - choose operations by process, file, device and time.
 *
 * An operation must pass every kind of test that was asked for, and one value of each kind.
 */
#ifndef STATS_FILTER_H
#define STATS_FILTER_H

#include <glib.h>

#include "join/join.h"

/* A list is NULL if it was not given. to_ns is 0 for the capture's end. */
struct filter_settings {
	GArray *pids;                       /* of uint64_t */
	GPtrArray *comms, *paths, *devices; /* of texts */
	uint64_t from_ns, to_ns;
};

struct filter;

/* Borrows the settings and the join. Returns NULL if the settings keep everything. */
struct filter *filter_new(const struct filter_settings *settings, const struct join *join);

/* Shows the filter an event, after the join has seen it. */
void filter_observe(struct filter *f, const struct event *ev);

bool filter_keeps_event(struct filter *f, const struct event *ev);

/* Returns op, NULL, or a request narrowed to some of its shares that lasts until the next call. */
const struct op *filter_op(struct filter *f, const struct op *op);

bool filter_keeps_device(const struct filter *f, const struct device *device);

const struct filter_settings *filter_settings(const struct filter *f);

void filter_free(struct filter *f);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * filter.h - choose operations by process, thread, file, device and time.
 *
 * An operation must pass every kind of test that was asked for, and one value of each kind.
 */
#ifndef SELECT_FILTER_H
#define SELECT_FILTER_H

#include <glib.h>

#include "model/op.h"

/* A list is NULL if it was not given, and to_ns is TIME_UNKNOWN. */
struct filter_settings {
	GArray *pids, *uids;                                             /* of uint64_t */
	GPtrArray *comms, *threads, *cgroups, *paths, *mounts, *devices; /* of texts */
	uint64_t from_ns, to_ns;
};

static inline bool filter_chooses_threads(const struct filter_settings *s)
{
	return s->pids || s->comms || s->threads || s->uids || s->cgroups;
}

static inline bool filter_chooses_files(const struct filter_settings *s)
{
	return s->paths || s->mounts;
}

struct filter;

/* Borrows the settings. Returns NULL if they keep everything. */
struct filter *filter_new(const struct filter_settings *settings);

/* Shows the filter each event, from which it learns the names of devices and how they stack. */
void filter_observe(struct filter *f, const struct event *ev);

/* Returns op, NULL, or a request narrowed to some of its shares that lasts until the next call. */
const struct op *filter_op(struct filter *f, const struct op *op);

/* The same for one that is in progress at --to, and fails no test but that of time. */
const struct op *filter_late_op(struct filter *f, const struct op *op);

/* Whether it has no device under it, or --device leaves those out. f may be NULL. */
bool filter_is_bottom(const struct filter *f, const struct device *device);

/* The single tests. Each passes if its kind was not asked for. A path or a cgroup may be NULL. */
bool filter_keeps_time(const struct filter *f, uint64_t time_ns);
bool filter_keeps_pid(const struct filter *f, uint32_t pid);
bool filter_keeps_comm(const struct filter *f, const char *comm);
bool filter_keeps_thread(const struct filter *f, const char *name, uint32_t uid,
			 const struct cgroup *cgroup);
bool filter_keeps_mount(const struct filter *f, const char *path);
bool filter_keeps_path(const struct filter *f, const char *path);
bool filter_keeps_file(const struct filter *f, const struct file *file); /* both; may be NULL */
bool filter_keeps_device(const struct filter *f, uint32_t dev);
bool filter_keeps_file_system(const struct filter *f, uint32_t dev);

/* The earlier name of the first file that a rename brought under --path; or NULL. */
const char *filter_missed_name(const struct filter *f);

const struct filter_settings *filter_settings(const struct filter *f);

void filter_free(struct filter *f);

#endif

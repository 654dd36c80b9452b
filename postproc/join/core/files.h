/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * files.h - files by identity: their names, and the calls, bios and ranges that concern each.
 */
#ifndef JOIN_CORE_FILES_H
#define JOIN_CORE_FILES_H

#include "base/map.h"
#include "join/cache/ranges.h"

struct file_state {
	struct file pub;
	struct map_node node;
	struct list age;
	uint32_t count;

	GTree *dirty;  /* by first dirtier */
	GTree *unread; /* read ahead, and not yet asked for */
	const struct process *last_dirtier;

	struct list calls;   /* that would wait for its bios */
	struct list bios[2]; /* in flight through the page cache: reads, writes */
};

struct files {
	struct map by_id;
	struct list all; /* least recently used first */
};

/* Paths are shared. All three accept NULL. */
const char *path_new(const char *text);
const char *path_hold(const char *path);
void path_drop(const char *path);

static inline struct file_state *file_state(const struct file *file)
{
	return container_of(file, struct file_state, pub);
}

/* Both accept NULL. */
const struct file *file_hold(const struct file *file);
void file_drop(const struct file *file);

/* Borrowed until the event has been handled. NULL for FILE_NONE. */
const struct file *file_get(struct join *j, enum file_type type, const struct file_id *id);

static inline const struct file *file_of(struct join *j, const struct event *ev)
{
	return file_get(j, ev->file_type, &ev->file);
}

void file_on_name(struct join *j, const struct event *ev);
void files_trim(struct join *j);
void files_clear(struct join *j);

#endif

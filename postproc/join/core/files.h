/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * files.h - the table of files by identity, and their names.
 *
 * What else is known of a file is for the table's user to keep, in a structure that starts with the
 * entry. A file that is held outlasts its place in the table.
 */
#ifndef JOIN_CORE_FILES_H
#define JOIN_CORE_FILES_H

#include "base/list.h"
#include "join/core/mounts.h"

struct file_entry {
	struct file pub;
	struct map_node node;
	struct list age;
	uint32_t count;
};

struct file_user {
	size_t size; /* of its structure, which is zeroed and given to init */
	void (*init)(struct file_entry *file);
	void (*forget)(void *context, struct file_entry *file); /* as the file leaves the table */
	void *context;
};

struct files {
	struct file_user user;
	const struct mounts *mounts;
	struct map by_id;
	struct list all; /* least recently used first */
};

/* Paths are shared. All three accept NULL. */
const char *path_new(const char *text);
const char *path_hold(const char *path);
void path_drop(const char *path);

/* Both accept NULL. */
const struct file *file_hold(const struct file *file);
void file_drop(const struct file *file);

/* Takes a zeroed table. */
void files_init(struct files *files, struct file_user user, const struct mounts *mounts);

/* NULL if it is not in the table. */
const struct file *file_find(const struct files *files, const struct file_id *id);

/* Borrowed until the event has been handled. NULL for FILE_NONE. */
const struct file *file_get(struct files *files, enum file_type type, const struct file_id *id);

static inline const struct file *file_of(struct files *files, const struct event *ev)
{
	return file_get(files, ev->file_type, &ev->file);
}

/* Takes in an EVENT_FILE_NAME. Returns the path that it had, or NULL, for the caller to drop. */
const char *file_set_name(struct files *files, const struct file *file, const struct event *ev);

/* Brings the table within its cap. Returns how many files it removed. */
uint64_t files_trim(struct files *files);

void files_clear(struct files *files);

#endif

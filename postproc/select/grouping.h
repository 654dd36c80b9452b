/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * grouping.h - which group some I/O belongs to, under --by and --group.
 */
#ifndef SELECT_GROUPING_H
#define SELECT_GROUPING_H

#include <glib.h>

#include "model/op.h"

/* clang-format off */
/* Identifier, name, heading, and whether only a capture with users and cgroups can tell it. */
#define KEY_TABLE(ROW) \
	ROW(NONE,      "",          "Group",     false) \
	ROW(COMM,      "comm",      "Program",   false) \
	ROW(THREAD,    "thread",    "Thread",    false) \
	ROW(USER,      "user",      "User",      true) \
	ROW(CGROUP,    "cgroup",    "Cgroup",    true) \
	ROW(UNIT,      "unit",      "Unit",      true) \
	ROW(CONTAINER, "container", "Container", true) \
	ROW(MOUNT,     "mount",     "Mount",     false) \
	ROW(DIR,       "dir",       "Directory", false)
/* clang-format on */

#define KEY_NUMBER(id, ...) BY_KEY_##id,
enum group_key {
	KEY_TABLE(KEY_NUMBER)
};

#define GROUP_KEY_COUNT TABLE_ROWS(KEY_TABLE)

extern const struct key_info {
	const char *name, *heading;
	bool needs_identity;
} key_infos[GROUP_KEY_COUNT];

/* The first named group whose pattern matches takes the I/O, and the key divides the rest. */
struct grouping {
	enum group_key key;
	unsigned depth;   /* of directories; 0 for any */
	GPtrArray *named; /* of "NAME=GLOB"; or NULL */
};

/* Whose some I/O is, and where. Any pointer may be NULL. */
struct group_subject {
	const struct process *process;
	const struct mount *mount;
	const char *path;
	const char *real_path; /* before anonymizing */
	bool is_directory;
};

/* real is the operation before anonymizing. share is one of the request's, or NULL for the whole.
 */
struct group_subject group_subject_of(const struct op *op, const struct op *real,
				      const struct op_share *share);

static inline bool grouping_is_given(const struct grouping *g)
{
	return g && (g->key != BY_KEY_NONE || g->named);
}

/* Takes "unit" or "dir:2". Returns false for anything that is no key. */
bool grouping_set_key(struct grouping *g, const char *text);

/* Returns NULL for what belongs to no group. The name may be scratch's text. */
const char *grouping_name(const struct grouping *g, const struct group_subject *subject,
			  GString *scratch);

/* The summary's grouped_by: "unit", "dir:2+wal". The caller frees it with g_free. */
char *grouping_describe(const struct grouping *g);

#endif

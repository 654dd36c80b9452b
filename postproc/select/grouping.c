/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * grouping.c - the name that each key gives to some I/O.
 */
#include "select/grouping.h"

#include <string.h>

#include "base/glob.h"

#define DEEPEST 2048U /* a path has no more names */

#define KEY_INFO(id, ...) [BY_KEY_##id] = { __VA_ARGS__ },
const struct key_info key_infos[GROUP_KEY_COUNT] = { KEY_TABLE(KEY_INFO) };

bool grouping_set_key(struct grouping *g, const char *text)
{
	guint64 depth = 0;

	if (g_str_has_prefix(text, "dir:") &&
	    g_ascii_string_to_unsigned(text + strlen("dir:"), 10, 1, DEEPEST, &depth, NULL))
		text = "dir";
	g->depth = depth;
	for (g->key = 0; *text && g->key < GROUP_KEY_COUNT; g->key++)
		if (strcmp(text, key_infos[g->key].name) == 0)
			return true;
	g->key = BY_KEY_NONE;
	return false;
}

struct group_subject group_subject_of(const struct op *op, const struct op *real,
				      const struct op_share *share)
{
	const struct file *file = share ? share->file : op->file;
	struct group_subject subject = { .is_directory = file && file->type == FILE_DIRECTORY };

	if (!share) {
		subject.process = op->process;
		subject.mount = op_mount(op);
		subject.path = op_path(op);
		subject.real_path = op_path(real);
	} else {
		subject.process = share->process;
		if (file) {
			subject.mount = file->mount;
			subject.path = file->path;
			subject.real_path = real->block.shares[share - op->block.shares].file->path;
		}
	}
	return subject;
}

static const char *directory_of(const struct group_subject *s, unsigned depth, GString *scratch)
{
	const char *end = s->is_directory ? strchr(s->path, '\0') : strrchr(s->path, '/');

	if (!end)
		return NULL;
	for (const char *at = s->path + 1; depth && at < end; at++)
		if (*at == '/' && !--depth)
			end = at;
	return g_string_append_len(g_string_truncate(scratch, 0), s->path, MAX(end - s->path, 1))
		->str;
}

static const char *name_by_key(const struct grouping *g, const struct group_subject *s,
			       GString *scratch)
{
	static const struct process nobody = { .uid = UID_UNKNOWN };
	static const struct cgroup nowhere;
	const struct process *process = s->process ? s->process : &nobody;
	const struct cgroup *cgroup = process->cgroup ? process->cgroup : &nowhere;

	switch (g->key) {
	case BY_KEY_COMM:
		return title_or_comm(process->title, process->comm);
	case BY_KEY_THREAD:
		return process->thread_name;
	case BY_KEY_USER:
		g_string_printf(scratch, "%u", process->uid);
		return process->uid == UID_UNKNOWN ? NULL : scratch->str;
	case BY_KEY_CGROUP:
		return cgroup->path;
	case BY_KEY_UNIT:
		return cgroup->unit;
	case BY_KEY_CONTAINER:
		return cgroup->container;
	case BY_KEY_MOUNT:
		return s->mount ? s->mount->path : NULL;
	case BY_KEY_DIR:
		return s->path && *s->path ? directory_of(s, g->depth, scratch) : NULL;
	case BY_KEY_NONE:
		break;
	}
	return NULL;
}

const char *grouping_name(const struct grouping *g, const struct group_subject *subject,
			  GString *scratch)
{
	const char *name;

	for (size_t i = 0; g->named && subject->real_path && i < g->named->len; i++) {
		const char *rule = g->named->pdata[i], *equals = strchr(rule, '=');

		if (glob_matches_path(equals + 1, subject->real_path))
			return g_string_append_len(g_string_truncate(scratch, 0), rule,
						   equals - rule)
				->str;
	}
	name = name_by_key(g, subject, scratch);
	return name && *name ? name : NULL;
}

char *grouping_describe(const struct grouping *g)
{
	GString *text = g_string_new(key_infos[g->key].name);

	if (g->depth)
		g_string_append_printf(text, ":%u", g->depth);
	for (size_t i = 0; g->named && i < g->named->len; i++)
		g_string_append_len(g_string_append_c(text, '+'), g->named->pdata[i],
				    strcspn(g->named->pdata[i], "="));
	return g_string_free(text, FALSE);
}

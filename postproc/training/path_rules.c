/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * path_rules.c - match patterns against a path and the directories above it.
 */
#include "training/path_rules.h"

#include <string.h>

#include "base/glob.h"

static bool any_matches(const GPtrArray *globs, const char *path)
{
	for (guint i = 0; i < globs->len; i++)
		if (glob_matches_path(globs->pdata[i], path))
			return true;
	return false;
}

/* Returns the length of the shortest run of leading names that matches, or 0. */
static size_t shortest_match(const GPtrArray *globs, const char *path)
{
	if (!any_matches(globs, path))
		return 0;

	g_autofree char *prefix = g_strdup(path);

	for (char *slash = strchr(prefix + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
		*slash = '\0';
		if (any_matches(globs, prefix))
			return slash - prefix;
		*slash = '/';
	}
	return strlen(path);
}

bool path_rules_match(const struct path_rules *rules, const char *path, bool written,
		      struct path_match *match)
{
	if (!path || !*path)
		return false;
	for (enum data_kind kind = 0; kind < DATA_KIND_COUNT; kind++) {
		if (!rules->globs[kind] || (written && kind == DATA_DATALOADER))
			continue;
		*match = (struct path_match){ kind, shortest_match(rules->globs[kind], path) };
		if (match->length)
			return true;
	}
	return false;
}

unsigned path_depth_below(const char *path, const char *directory)
{
	if (!path || !directory)
		return 0;

	size_t length = strcmp(directory, "/") == 0 ? 0 : strlen(directory);
	unsigned depth = 0;

	if (strncmp(path, directory, length) != 0 || path[length] != '/')
		return 0;
	for (path += length; *path; path++)
		depth += *path == '/';
	return depth;
}

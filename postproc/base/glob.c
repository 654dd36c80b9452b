/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * glob.c - what a pattern for paths means, in every option that takes one.
 */
#include "base/glob.h"

#include <fnmatch.h>
#include <glib.h>
#include <string.h>

static bool matches_start(const char *glob, size_t length, const char *path)
{
	return (strncmp(glob, path, length) == 0 && (!path[length] || path[length] == '/')) ||
	       fnmatch(glob, path, FNM_LEADING_DIR) == 0;
}

bool glob_matches_path(const char *glob, const char *path)
{
	if (g_str_has_prefix(glob, "./"))
		glob += 2;

	size_t length = strlen(glob);
	g_autofree char *trimmed = NULL;

	if (length && glob[length - 1] == '/') { /* as a shell completes a directory */
		trimmed = g_strndup(glob, --length);
		glob = trimmed;
	}
	while (!matches_start(glob, length, path)) {
		path = strchr(path, '/');
		if (!path || *glob == '/' || *glob == '*')
			return false;
		path++;
	}
	return true;
}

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

char *glob_of_like(const char *path)
{
	const char *slash = strrchr(path, '/'), *at = slash ? slash + 1 : path;
	GString *out = g_string_new_len(path, at - path);

	while (*at) {
		size_t digits = strspn(at, G_CSET_DIGITS);
		size_t hex = strspn(at, G_CSET_DIGITS "abcdefABCDEF");
		bool is_word =
			(at == path || !g_ascii_isalnum(at[-1])) && !g_ascii_isalnum(at[hex]);
		bool is_hex = is_word && hex >= 4 && strcspn(at, G_CSET_DIGITS) < hex;
		size_t length = is_hex ? hex : digits;

		g_string_append_c(out, length ? '*' : *at);
		at += MAX(length, 1);
	}
	return g_string_free(out, FALSE);
}

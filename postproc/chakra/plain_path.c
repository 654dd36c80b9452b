/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * plain_path.c - resolve a path's dots by its text alone.
 */
#include "chakra/plain_path.h"

#include <string.h>

char *plain_path(GString *out, const char *path)
{
	g_string_truncate(out, 0);
	for (size_t length; *(path += strspn(path, "/")); path += length) {
		length = strcspn(path, "/");
		if (length == 2 && path[0] == '.' && path[1] == '.') {
			const char *slash = memrchr(out->str, '/', out->len);

			g_string_truncate(out, slash ? slash - out->str : 0);
		} else if (length != 1 || path[0] != '.') {
			if (out->len)
				g_string_append_c(out, '/');
			g_string_append_len(out, path, length);
		}
	}
	return out->str;
}

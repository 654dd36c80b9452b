/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * temporary.c - O_TMPFILE, and what stands in for it.
 */
#include "base/temporary.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <unistd.h>

#define HIDDEN ".stap2chakra-"

/* Without privileges, the only way to link a descriptor's file. */
static char *path_in_proc(int fd)
{
	return g_strdup_printf("/proc/self/fd/%d", fd);
}

int temporary_open(const char *directory, mode_t mode, char **name)
{
	int fd = open(directory, O_TMPFILE | O_RDWR | O_CLOEXEC, mode);
	g_autofree char *link = path_in_proc(fd);

	*name = NULL;
	if (fd >= 0 && access(link, F_OK) == 0)
		return fd;
	if (fd >= 0)
		close(fd);

	g_autofree char *hidden = g_build_filename(directory, HIDDEN "XXXXXX", NULL);

	fd = g_mkstemp_full(hidden, O_RDWR | O_CLOEXEC, (int)mode);
	if (fd >= 0)
		*name = g_steal_pointer(&hidden);
	return fd;
}

int temporary_link(int fd, const char *path)
{
	g_autofree char *link = path_in_proc(fd);

	return linkat(AT_FDCWD, link, AT_FDCWD, path, AT_SYMLINK_FOLLOW);
}

char *temporary_link_hidden(int fd, const char *directory)
{
	do {
		g_autofree char *name =
			g_strdup_printf("%s/" HIDDEN "%08x", directory, g_random_int());

		if (temporary_link(fd, name) == 0)
			return g_steal_pointer(&name);
	} while (errno == EEXIST);
	return NULL;
}

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * temporary.h - files that have no name, so that nothing is left of them after a kill.
 *
 * Some file systems, such as NFS, cannot make one. A hidden name stands in there.
 */
#ifndef BASE_TEMPORARY_H
#define BASE_TEMPORARY_H

#include <sys/types.h>

/*
 * Returns a descriptor for reading and writing, or -1 with errno set. *name is NULL, or a hidden
 * name that the caller must unlink and g_free. The umask applies to the mode.
 */
int temporary_open(const char *directory, mode_t mode, char **name);

/* Gives a file without a name this one, which must not exist. Returns 0, or -1 with errno set. */
int temporary_link(int fd, const char *path);

/* The same with a new hidden name. Returns it for the caller to g_free, or NULL with errno set. */
char *temporary_link_hidden(int fd, const char *directory);

#endif

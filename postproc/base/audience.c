/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * audience.c - modes, groups and access control lists.
 */
#include "base/audience.h"

#include <glib.h>
#include <linux/limits.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#define ACL "system.posix_acl_access"
#define GROUP_SHIFT 3

/* need is S_IROTH or S_IXOTH. With an ACL, the group's bits do not say what the group may do. */
static void narrow(struct audience *a, const char *path, const struct stat *status, mode_t need)
{
	bool for_group = status->st_mode & need << GROUP_SHIFT && getxattr(path, ACL, NULL, 0) <= 0;

	if (for_group && status->st_mode & need)
		return;
	if (for_group && a->reach == AUDIENCE_ALL)
		*a = (struct audience){ AUDIENCE_GROUP, status->st_gid };
	else if (!for_group || a->group != status->st_gid)
		a->reach = AUDIENCE_NONE;
}

static bool is_within(const char *path, const char *directory)
{
	size_t length = strlen(directory);

	return strncmp(path, directory, length) == 0 && (!path[length] || path[length] == '/');
}

/* A directory that is above the output too guards both alike. */
static void narrow_by_directories(struct audience *a, const char *path,
				  const char *output_directory)
{
	g_autofree char *above = realpath(path, NULL);
	g_autofree char *output = realpath(output_directory, NULL);
	struct stat status;

	for (char *slash; above && output && (slash = strrchr(above, '/'));) {
		*slash = '\0';
		if (is_within(output, above))
			break;
		if (stat(above, &status) == 0)
			narrow(a, above, &status, S_IXOTH);
	}
}

void audience_narrow(struct audience *a, const char *input, const char *output_directory)
{
	bool standard = strcmp(input, "-") == 0;
	const char *path = standard ? "/dev/stdin" : input;
	struct stat status;

	if (a->reach == AUDIENCE_NONE ||
	    (standard ? fstat(STDIN_FILENO, &status) : stat(path, &status)) < 0 ||
	    S_ISDIR(status.st_mode))
		return;
	if (!S_ISREG(status.st_mode)) {
		a->reach = AUDIENCE_NONE;
		return;
	}
	narrow(a, path, &status, S_IROTH);
	narrow_by_directories(a, path, output_directory);
}

mode_t audience_mode(const struct audience *a)
{
	return a->reach == AUDIENCE_ALL ? 0666 : 0600;
}

/* Under an ACL from its directory, the group's bits would admit whomever that names. */
void audience_admit(const struct audience *a, int fd)
{
	struct stat status;

	if (a->reach != AUDIENCE_GROUP || fstat(fd, &status) < 0 || status.st_gid != a->group ||
	    fgetxattr(fd, ACL, NULL, 0) > 0)
		return;

	mode_t mask = umask(0);

	umask(mask);
	fchmod(fd, 0660 & ~mask);
}

void audience_copy(const char *from, int fd)
{
	g_autofree char *acl = g_malloc(XATTR_SIZE_MAX);
	ssize_t acl_bytes = getxattr(from, ACL, acl, XATTR_SIZE_MAX);
	struct stat status;

	if (stat(from, &status) < 0)
		return;

	mode_t mode = status.st_mode & 0777;

	fremovexattr(fd, ACL);
	if (fchown(fd, (uid_t)-1, status.st_gid) < 0 ||
	    (acl_bytes > 0 && fsetxattr(fd, ACL, acl, acl_bytes, 0) < 0))
		mode &= ~S_IRWXG | (mode & S_IRWXO) << GROUP_SHIFT;
	fchmod(fd, mode);
}

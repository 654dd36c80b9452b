/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * audience.h - who may read a file, and so what is made of it.
 *
 * A file system that has no modes refuses to change them, which is no error here.
 */
#ifndef BASE_AUDIENCE_H
#define BASE_AUDIENCE_H

#include <sys/types.h>

/* Those besides the owner. */
struct audience {
	enum {
		AUDIENCE_ALL,
		AUDIENCE_GROUP,
		AUDIENCE_NONE
	} reach;
	gid_t group;
};

/*
 * Leaves of an audience those who can also read this input, "-" being standard input, provided that
 * they can get to the output's directory. What comes through a pipe may be anyone's secret. A
 * directory, or a name that does not exist, changes nothing: the files that it stands for do.
 */
void audience_narrow(struct audience *a, const char *input, const char *output_directory);

/* The mode to create a file with, while its group is not known. */
mode_t audience_mode(const struct audience *a);

/* Opens a file that was created so to its group, if that is the audience and the umask agrees. */
void audience_admit(const struct audience *a, int fd);

/* Gives a file the mode, group and ACL of another. A group that takes its place gains nothing. */
void audience_copy(const char *from, int fd);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * directories.h - find the directories that most of any number of paths are in, in bounded memory.
 *
 * When there are too many, light ones give way to the directory above them. So a walk over a tree
 * comes out as that tree's top. A zeroed struct is empty.
 */
#ifndef FINDINGS_DIRECTORIES_H
#define FINDINGS_DIRECTORIES_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct directory {
	char *path; /* it ends in a slash */
	uint64_t count;
	bool deep; /* the count includes directories under it */
};

struct directories {
	GArray *all; /* of struct directory, the heaviest first; or NULL */
};

/* Counts the directory that a path is in. A relative one, or NULL, is ignored. */
void directories_add(struct directories *d, const char *path);

/* The one of this rank, from 0; or NULL. */
const struct directory *directories_at(const struct directories *d, size_t rank);

void directories_clear(struct directories *d);

#endif

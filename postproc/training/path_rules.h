/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * path_rules.h - tell from a file's path what kind of data it holds, and with which files it goes.
 */
#ifndef TRAINING_PATH_RULES_H
#define TRAINING_PATH_RULES_H

#include "training/data_op.h"

/* Shell patterns for each kind; a list is NULL if there are none. */
struct path_rules {
	GPtrArray *globs[DATA_KIND_COUNT];
};

struct path_match {
	enum data_kind kind;
	size_t length; /* of the topmost directory that matches, or else of the whole path */
};

/* path may be NULL. Written files are never a data loader's. */
bool path_rules_match(const struct path_rules *rules, const char *path, bool written,
		      struct path_match *match);

/* Returns how many names path has below a directory, or 0 if it is not below it. */
unsigned path_depth_below(const char *path, const char *directory);

#endif

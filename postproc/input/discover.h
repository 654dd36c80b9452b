/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * discover.h - turn the names that a user gives into files.
 */
#ifndef INPUT_DISCOVER_H
#define INPUT_DISCOVER_H

#include "input/reading.h"

/*
 * Adds a stream to the list for each file: a directory stands for the files in it, and a name that
 * does not exist for the numbered files that start with it. Returns 0, or -1 with err set.
 */
int files_find(GPtrArray *streams, char *const *paths, size_t count, struct reading *reading,
	       struct error *err);

/* Counts and names the files that a per-CPU set, NAME.blktrace.0 and so on, has holes for. */
void files_check_sets(const GPtrArray *streams, struct reading *reading);

#endif

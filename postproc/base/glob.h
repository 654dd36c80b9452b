/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * glob.h - what a pattern for paths means, in every option that takes one.
 */
#ifndef BASE_GLOB_H
#define BASE_GLOB_H

#include <stdbool.h>

/*
 * A pattern matches a path or one of its directories, and '*' also matches a slash. One that does
 * not start with a slash may start at any of the path's parts. A name always matches itself, even
 * with brackets in it.
 */
bool glob_matches_path(const char *glob, const char *path);

/*
 * The pattern of the files that are like this one: its path with a star for each number, decimal or
 * hexadecimal, in its last name. The caller frees it with g_free.
 */
char *glob_of_like(const char *path);

#endif

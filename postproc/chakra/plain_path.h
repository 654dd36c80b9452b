/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * plain_path.h - one spelling for each path, which cannot lead above where it starts.
 */
#ifndef CHAKRA_PLAIN_PATH_H
#define CHAKRA_PLAIN_PATH_H

#include <glib.h>

/*
 * Makes out the path's names with one slash between them: none is empty, "." or "..", and the root
 * is "". A relative path counts from the root, above which ".." does not go. Returns its text.
 */
char *plain_path(GString *out, const char *path);

#endif

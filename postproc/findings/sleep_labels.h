/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * sleep_labels.h - what text for people calls a sleep, and the chain of those who held it up.
 */
#ifndef FINDINGS_SLEEP_LABELS_H
#define FINDINGS_SLEEP_LABELS_H

#include <glib.h>

#include "model/op.h"

/*
 * Appends the words that follow "waited for": "the inode lock, held by logrotate (pid 280) in
 * truncate, which waited for writeback of the file". path is the sleeper's, or NULL; a holder's is
 * given only if it differs.
 */
void label_sleep(GString *out, const struct sleep_wait *sleep, const char *path);

/* Parts of that: the obstacle; all that follows it, from its comma; and one holder. */
void label_obstacle(GString *out, const struct sleep_wait *sleep);
void label_holders(GString *out, const struct sleep_wait *sleep, const char *path);
void label_holder(GString *out, const struct sleep_wait *sleep, uint32_t index, const char *path);

#endif

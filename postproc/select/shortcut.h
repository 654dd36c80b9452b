/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * shortcut.h - read only a slice of a packed capture, and make up for the rest from its index.
 *
 * Operations keep the ids of a whole pass, and the source ends with that pass's totals.
 */
#ifndef SELECT_SHORTCUT_H
#define SELECT_SHORTCUT_H

#include "input/input.h"
#include "select/source.h"

struct shortcut;

/*
 * After the header, and before the join has seen anything. Gives a shortcut for the caller to
 * free, or NULL if the input has no index or nothing could be left out. Borrows both.
 */
int shortcut_take(struct shortcut **out, struct input *input, struct join *join,
		  const struct slice_wish *wish, struct error *err);

void shortcut_on_watermark(struct shortcut *s, uint64_t time_ns);

/* Once the join has finished. The source then borrows from the shortcut. */
void shortcut_finish(struct shortcut *s, struct source *source);

uint64_t shortcut_start_ns(const struct shortcut *s); /* from which everything is read */
bool shortcut_ids_differ(const struct shortcut *s);   /* from a whole pass's, at some checkpoint */

void shortcut_free(struct shortcut *s);

#endif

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

/* Takes each operation that the filters keep. */
void shortcut_on_op(struct shortcut *s, const struct op *op);

/* Once the join has finished. The source then borrows from the shortcut. */
void shortcut_finish(struct shortcut *s, struct source *source);

/* What is unknown because the start was left out, for the caller to g_free; or NULL. */
char *shortcut_caveat(const struct shortcut *s);

void shortcut_free(struct shortcut *s);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * ahead.h - read, unpack and decode an input on another thread, some batches of events ahead.
 *
 * The input is that thread's until ahead_free, and by then may have been read further.
 */
#ifndef INPUT_AHEAD_H
#define INPUT_AHEAD_H

#include "input/input.h"

struct ahead;

/* Borrows the input, which must not be live. */
struct ahead *ahead_new(struct input *input);

/* As input_next and input_progress. */
int ahead_next(struct ahead *a, const struct event **ev, struct error *err);
double ahead_progress(const struct ahead *a);

void ahead_free(struct ahead *a);

#endif

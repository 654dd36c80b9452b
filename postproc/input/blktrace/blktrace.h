/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * blktrace.h - turn a set of blktrace's files into the events of our own block layer.
 */
#ifndef INPUT_BLKTRACE_BLKTRACE_H
#define INPUT_BLKTRACE_BLKTRACE_H

#include "input/reading.h"

struct blktrace;

struct blktrace *blktrace_new(struct reading *reading);

/*
 * Borrows a stream that blk_file_sniff has accepted, or that is blkparse's text. Returns 0, or -1
 * with err set.
 */
int blktrace_add(struct blktrace *b, struct stream *stream, bool is_text, struct error *err);

/* As input_next. */
int blktrace_next(struct blktrace *b, const struct event **ev, struct error *err);

void blktrace_free(struct blktrace *b);

#endif

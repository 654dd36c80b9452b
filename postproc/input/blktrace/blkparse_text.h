/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * blkparse_text.h - read blkparse's default text as the records of one of blktrace's files.
 *
 * The names in its lines become process notes, and what its statistics say of loss is counted.
 */
#ifndef INPUT_BLKTRACE_BLKPARSE_TEXT_H
#define INPUT_BLKTRACE_BLKPARSE_TEXT_H

#include "input/blktrace/blktrace_file.h"

#define BLKPARSE_RUNS_WARNING "the times of separate runs of blkparse may not line up"

struct blkparse_text;

/*
 * Sets up *f, and borrows it. The stream's window must hold the text's start. Returns a reader for
 * the caller to free, or NULL with err set if the text has another format.
 */
struct blkparse_text *blkparse_text_open(struct blk_file *f, struct stream *stream,
					 struct reading *reading, struct error *err);

/* As blk_file_next. */
int blkparse_text_next(struct blkparse_text *t, struct blk_record *out, int wait_ms,
		       struct error *err);

void blkparse_text_free(struct blkparse_text *t);

#endif

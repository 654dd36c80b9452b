/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * by_path.h - make data operations of the calls on files whose paths match patterns.
 */
#ifndef TRAINING_BY_PATH_H
#define TRAINING_BY_PATH_H

#include "base/error.h"
#include "training/path_rules.h"

struct by_path;

/*
 * Borrows the rules. With a directory for temporary files, it remembers which operation each call
 * went to. The caller frees it.
 */
struct by_path *by_path_new(const struct path_rules *rules, const char *scratch,
			    struct data_sink sink, struct loss *loss);

/* span is the one that a call is in, or NULL. A checkpoint's learns what became of its writes. */
void by_path_add(struct by_path *b, const struct op *op, struct data_op *span);

/* Finishes every operation. Nothing may be added after it. */
void by_path_finish(struct by_path *b);

/* Once finished: the serial of the operation that a call belongs to, or 0. */
uint64_t by_path_owner(struct by_path *b, uint64_t call_id);

/* How many files took a checkpoint's name without a write to them having been seen. */
uint64_t by_path_unseen_files(const struct by_path *b);

/* Returns -1 if a temporary file has failed. */
int by_path_check(const struct by_path *b, struct error *err);

void by_path_free(struct by_path *b);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * op_copy.h - copies of operations that outlast the join's, with other names if need be.
 */
#ifndef MODEL_OP_COPY_H
#define MODEL_OP_COPY_H

#include <glib.h>

#include "model/op.h"

/* Gives a copy other names than the original has. */
struct renamer {
	void *context;
	/* The result must last as long as the copy. path is not NULL. */
	const char *(*path)(void *context, const char *path);
	void (*comm)(void *context, char *comm, size_t room);
	/* Returns a struct of so many names and nothing else, which lasts as long as the original.
	 */
	const void *(*lasting)(void *context, const void *names, size_t count);
};

/*
 * Zero it, and set the first two members. The copy shares its devices and its op_refs (self,
 * causes and previous) with the original, and owns all else.
 */
struct op_copy {
	const struct renamer *renamer; /* NULL keeps the names */
	unsigned ancestors;            /* how many of each process's to keep */
	struct op op;
	GPtrArray *blocks;
};

/* Replaces what it held. */
void op_copy_set(struct op_copy *copy, const struct op *op);

void op_copy_clear(struct op_copy *copy);

#endif

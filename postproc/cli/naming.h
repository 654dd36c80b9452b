/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * naming.h - the options that every command has about names: the rank, and hiding them.
 */
#ifndef CLI_NAMING_H
#define CLI_NAMING_H

#include <glib.h>

#include "cli/options.h"
#include "select/anonymize.h"

#define NO_RANK (-1)

/* Zero it, and set rank to NO_RANK. */
struct naming {
	int64_t rank;
	bool anonymize;
	const char *key_path;

	GPtrArray *expansions;
	struct anonymizer *anonymizer;
	struct rewriter rewriter;
};

extern const struct option_spec naming_options[];

/* As option_text, for a file's name, in which %r and %h are expanded. */
option_parser option_path;

/*
 * Expands the operands, and the sets' paths, in place. A %r where there is no --rank sets the rank
 * as --rank auto does. Returns -1 if there is none to be had.
 */
int naming_expand(struct naming *n, const struct option_set *sets, size_t set_count,
		  char **operands, size_t operand_count, struct error *err);

/* Gives the rewriter, or NULL if names are to be shown as they are. */
int naming_rewriter(struct naming *n, const struct rewriter **out, struct error *err);

void naming_clear(struct naming *n);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * options.h - options from tables, which give both the parsing and the help.
 */
#ifndef CLI_OPTIONS_H
#define CLI_OPTIONS_H

#include <stddef.h>
#include <stdio.h>

#include "base/error.h"

/* Stores an option's value in its field. On a bad one it says what it expects, and returns -1. */
typedef int option_parser(const char *value, void *field, struct error *err);

/* Beside each: the type of its field. */
option_parser option_flag;     /* bool */
option_parser option_text;     /* const char *, not empty */
option_parser option_texts;    /* GPtrArray *, NULL until given; the option may be repeated */
option_parser option_number;   /* uint64_t */
option_parser option_numbers;  /* GArray * of uint64_t, likewise; also takes "1,2,3" */
option_parser option_duration; /* uint64_t nanoseconds, from "250ms", "1.5s", "2m" or seconds */
option_parser option_interval; /* likewise, from 1ms up */

/* A table ends with a row without a name. */
struct option_spec {
	const char *name;  /* without the dashes */
	char letter;       /* or 0 */
	const char *value; /* what the help calls it; NULL if the option takes none */
	option_parser *parse;
	size_t offset; /* of the field in the settings */
	const char *help;
};

struct option_set {
	const char *title;
	const struct option_spec *specs; /* may be NULL */
	void *settings;
};

/* Moves the operands to the end of argv, and returns the index of the first, or -1. */
int options_parse(const struct option_set *sets, size_t count, int argc, char **argv,
		  struct error *err);

void options_help(const struct option_set *sets, size_t count, FILE *out);

/* Frees the lists that parsing made. */
void options_release(const struct option_set *sets, size_t count);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * data_options.h - the options that ask for data operations, and what a command does about them.
 */
#ifndef CLI_DATA_OPTIONS_H
#define CLI_DATA_OPTIONS_H

#include "cli/command.h"
#include "training/data_ops.h"

struct data_options {
	struct path_rules rules;
	const char *kineto;
	GPtrArray *spans; /* "KIND=GLOB" */
	uint64_t pid;

	struct kineto *profile;
	GArray *kinds; /* of the spans */
};

extern const struct option_spec data_option_specs[];

/* Parses --kineto-pid into a uint64_t. */
int data_option_pid(const char *value, void *field, struct error *err);

bool data_options_given(const struct data_options *options);

/* Reads the profile, if there is one. Returns as a command does. Either way the caller clears. */
int data_options_load(struct data_options *options, bool operators, struct error *err);

void data_options_clear(struct data_options *options);

/* Zero it. Without such options, each function does nothing, and ops stays NULL. */
struct data_run {
	struct data_ops *ops;

	const struct data_options *options;
};

/*
 * Adds a consumer to an open pipeline. scratch is NULL for the system's
 * temporary directory. The caller clears the run.
 */
int data_run_start(struct data_run *run, const struct invocation *inv, const char *scratch,
		   struct data_sink sink, struct error *err);

/* After the pipeline has run. Warns of patterns that matched nothing. */
int data_run_finish(struct data_run *run, struct error *err);

void data_run_clear(struct data_run *run);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * pipeline_options.h - the options of every command that reads a capture.
 */
#ifndef CLI_PIPELINE_OPTIONS_H
#define CLI_PIPELINE_OPTIONS_H

#include "cli/options.h"
#include "select/filter.h"
#include "select/grouping.h"

struct pipeline_settings {
	struct filter_settings filter;
	struct grouping grouping;
	const char *user_name; /* the first of --user that is a name on this host alone */
	uint64_t jobs;
	bool strict;
};

uint64_t pipeline_default_jobs(void);

/* Frees what options_release does not. */
void pipeline_settings_clear(struct pipeline_settings *settings);

extern const struct option_spec pipeline_options[];

#endif

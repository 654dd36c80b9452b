/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * command.h - what a command is. Each has a file, and a row in main.c's table.
 */
#ifndef CLI_COMMAND_H
#define CLI_COMMAND_H

#include "cli/naming.h"
#include "cli/options.h"
#include "cli/pipeline.h"

enum status {
	STATUS_DONE,
	STATUS_FAILED,
	STATUS_USAGE,
	STATUS_LOSS, /* under --strict */
};

struct invocation {
	void *settings;        /* the command's own, filled from its options */
	char *const *operands; /* at least one */
	size_t operand_count;
	struct pipeline *pipeline;       /* not yet open; NULL unless the command reads captures */
	int64_t rank;                    /* 0 unless it was given */
	const struct rewriter *rewriter; /* under --anonymize; the pipeline has it already */
	const struct data_options *data;
	const struct grouping *grouping; /* NULL unless it was given */
};

struct command {
	const char *name;
	const char *operands; /* for the usage line: "CAPTURE..." */
	const char *purpose;  /* one line, without a capital or a full stop */
	const struct option_spec *options;
	size_t settings_size;
	const void *defaults; /* the settings before parsing; NULL for zeros */
	bool reads_captures;  /* it gets a pipeline, and with it the filters and --strict */
	bool has_data_ops;    /* it takes the options of data_options.h */
	bool has_groups;      /* it takes --by and --group */
	/* Whether it will use every operator of a PyTorch profile. May be NULL. */
	bool (*needs_operators)(const void *settings);
	/*
	 * Returns 0, -1 with err set, STATUS_USAGE with err set, or STATUS_FAILED if it has said
	 * why itself. After 0, main commits the pipeline's outputs, checks standard output, warns
	 * of loss and applies --strict.
	 */
	int (*run)(const struct invocation *inv, struct error *err);
};

#define usage_error(err, ...) (error_set(err, __VA_ARGS__), STATUS_USAGE)

extern const struct command convert_command;
extern const struct command summary_command;
extern const struct command report_command;
extern const struct command top_command;
extern const struct command diff_command;
extern const struct command explain_command;
extern const struct command dump_command;
extern const struct command export_command;
extern const struct command pack_command;
extern const struct command check_command;
extern const struct command replay_command;
extern const struct command merge_command;

#endif

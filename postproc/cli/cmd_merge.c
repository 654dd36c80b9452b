/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * cmd_merge.c - the merge command: one summary from those of many ranks.
 */
#include <string.h>

#include "cli/command.h"
#include "cli/message.h"
#include "summary/merge/merged.h"

struct settings {
	const char *output;
};

static const struct option_spec options[] = {
	{ "output", 'o', "FILE", option_path, offsetof(struct settings, output),
	  "write to this file, and say which rank is the slowest" },
	{ 0 },
};

static void warn(const struct merge *m)
{
	const struct rank *first = NULL;
	size_t incomplete = 0;

	for (guint i = 0; i < m->ranks.rows->len; i++) {
		const struct rank *rank = m->ranks.rows->pdata[i];

		if (!rank->complete && !incomplete++)
			first = rank;
	}
	if (first)
		message("warning: %s: the capture is incomplete (%zu of %u are), so the totals are "
			"lower bounds",
			first->file, incomplete, m->ranks.rows->len);
	if (m->ranks.overlapping)
		message("warning: %zu summaries cover a host at the same time as another, so what "
			"both saw, such as device I/O, counts twice; see \"overlaps\" in \"ranks\"",
			m->ranks.overlapping);
}

static int merge_into(struct outfile *file, struct merge *m, const struct invocation *inv,
		      struct error *err)
{
	const struct settings *settings = inv->settings;

	for (size_t i = 0; i < inv->operand_count; i++)
		if (merge_add(m, inv->operands[i], err) < 0)
			return -1;
	if (merge_finish(m, err) < 0)
		return -1;
	merged_write(outfile_stream(file), m, inv->rewriter);
	if (outfile_commit(&file, 1, err) < 0)
		return -1;
	if (strcmp(settings->output, "-") != 0)
		merged_describe(stdout, m, inv->rewriter);
	warn(m);
	return 0;
}

static int run(const struct invocation *inv, struct error *err)
{
	const struct settings *settings = inv->settings;
	struct outfile *file;

	/* The operands are the end of argv, and so end with NULL. */
	if (outfile_open(&file, settings->output, 0, (const char *const *)inv->operands, err) < 0)
		return -1;

	struct merge *m = merge_new();
	int result = merge_into(file, m, inv, err);

	merge_free(m);
	outfile_free(file);
	return result;
}

const struct command merge_command = {
	.name = "merge",
	.operands = "SUMMARY.json...",
	.purpose = "combine the summaries of many ranks, and name the slowest",
	.options = options,
	.settings_size = sizeof(struct settings),
	.defaults = &(const struct settings){ .output = "-" },
	.run = run,
};

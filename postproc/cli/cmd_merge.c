/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * cmd_merge.c - the merge command: one summary from those of many ranks.
 */
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "cli/command.h"
#include "cli/message.h"
#include "summary/merge/merge.h"
#include "summary/summary_writer.h"

struct settings {
	const char *output;
};

static const struct option_spec options[] = {
	{ "output", 'o', "FILE", option_path, offsetof(struct settings, output),
	  "write to this file, and say which rank is the slowest" },
	{ 0 },
};

static void name_slowest(const struct merge *m, const struct rewriter *rewriter)
{
	const struct field *slowest = fields_find(m->summary, "slowest_rank");
	const struct fields *row = slowest->members;
	const char *host = fields_text(row, "host");

	if (!slowest->known) {
		puts("No rank is the slowest, as not every summary has calls.");
		return;
	}

	g_autofree char *shown =
		rewriter && host ? rewriter->text(rewriter->context, host) : g_strdup(host);

	printf("The slowest of %zu is ", m->ranks.count);
	if (fields_find(row, "rank")->known)
		printf("rank %" PRIu64 " ", fields_count(row, "rank"));
	fputs("on ", stdout);
	text_print(stdout, shown ? shown : "an unknown host");
	printf(": %s in calls, against a median of %s.\n",
	       text_duration(fields_count(row, "call_ns")).text,
	       text_duration(fields_count(row, "median_call_ns")).text);
}

static void warn_of_unknown_keys(const struct unknown_keys *unknown)
{
	for (size_t i = 0; i < unknown->count; i++)
		message("warning: %s: this version does not know the key \"%s\", and leaves it out",
			unknown->list[i].path, unknown->list[i].key);
	if (unknown->more)
		message("warning: more unknown keys than these %zu are left out", unknown->count);
}

static void warn_of_ranks(const struct merge *m)
{
	const char *first = NULL;
	size_t incomplete = 0;

	for (size_t i = 0; i < m->ranks.count; i++) {
		const struct field *complete = fields_find(m->ranks.all[i].row, "complete");

		if (complete->known && !complete->count && !incomplete++)
			first = m->ranks.all[i].file;
	}
	if (first)
		message("warning: %s: the capture is incomplete (%zu of %zu are), so the totals "
			"are "
			"lower bounds",
			first, incomplete, m->ranks.count);
	if (m->ranks.overlapping)
		message("warning: %zu summaries cover a host at the same time as another, so what "
			"both saw, such as device I/O, counts twice; see \"overlaps\" in \"ranks\"",
			m->ranks.overlapping);
}

static int merge_into(struct outfile *file, struct merge *m, const struct invocation *inv,
		      struct error *err)
{
	const struct settings *settings = inv->settings;
	struct json_writer w = { .out = outfile_stream(file),
				 .indent_depth = SUMMARY_INDENT_DEPTH };

	for (size_t i = 0; i < inv->operand_count; i++)
		if (merge_add(m, inv->operands[i], err) < 0)
			return -1;
	if (merge_finish(m, err) < 0)
		return -1;
	jw_object(&w, NULL);
	fields_write(&w, m->summary, inv->rewriter);
	jw_object_end(&w);
	if (outfile_commit(&file, 1, err) < 0)
		return -1;
	if (strcmp(settings->output, "-") != 0)
		name_slowest(m, inv->rewriter);
	warn_of_unknown_keys(&m->unknown);
	warn_of_ranks(m);
	if (m->other_groups)
		message("warning: %s: its groups are not those of the summaries before it, so all "
			"groups are left out",
			m->other_groups);
	return 0;
}

static int run(const struct invocation *inv, struct error *err)
{
	const struct settings *settings = inv->settings;
	struct outfile *file;

	/* The operands are the end of argv, and so end with NULL. */
	if (outfile_open(
		    &file, settings->output,
		    (struct outfile_settings){ .flags = inv->rewriter ? OUTFILE_ANONYMIZED : 0 },
		    (const char *const *)inv->operands, err) < 0)
		return -1;

	struct merge *m = merge_new();

	m->by = inv->grouping;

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
	.has_groups = true,
	.run = run,
};

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * cmd_diff.c - the diff command: what changed between two captures or summaries.
 */
#include <string.h>

#include "base/stream.h"
#include "cli/command.h"
#include "report/diff_report.h"

struct settings {
	uint64_t top;
	bool json;
};

static const struct option_spec options[] = {
	{ "json", 0, NULL, option_flag, offsetof(struct settings, json),
	  "print the changes as JSON" },
	{ "top", 0, "N", option_number, offsetof(struct settings, top),
	  "show this many changes in each part (5)" },
	{ 0 },
};

static const struct grouping by_program = { .key = BY_KEY_COMM };

/* Names are compared as they are, and anonymized only as they are printed. */
struct operand {
	struct pipeline *pipeline;
	struct summary_file summary; /* whose head is NULL for a capture */
	struct side *side;
};

static bool is_summary(enum file_kind kind)
{
	return kind == KIND_SUMMARY;
}

static int open_operand(struct operand *o, const struct invocation *inv, size_t index,
			struct unknown_keys *unknown, struct error *err)
{
	const char *path = inv->operands[index];
	struct stream *stream;

	o->pipeline = pipeline_new(pipeline_settings(inv->pipeline), &inv->operands[index], 1);
	o->side = side_new(inv->grouping);
	if (pipeline_divert(o->pipeline, is_summary, &stream, err) < 0)
		return -1;
	if (!stream)
		return 0;
	if (summary_read_take(&o->summary, stream, path, unknown, err) < 0)
		return -1;
	if (pipeline_has_filters(o->pipeline))
		return usage_error(err, "%s: is a summary, and filters need a capture", path);
	return 0;
}

static int add_capture(struct operand *o, const struct grouping *by, struct error *err)
{
	if (pipeline_open(o->pipeline, err) < 0)
		return -1;

	struct totals *t = totals_new(pipeline_source(o->pipeline));

	if (!totals_groups(t))
		totals_group(t, by);
	pipeline_add(o->pipeline, totals_consumer(t));
	pipeline_add(o->pipeline, side_consumer(o->side));

	int result = pipeline_run(o->pipeline, err);

	if (result == 0)
		side_add_totals(o->side, t);
	totals_free(t);
	return result;
}

/* by is NULL to keep the summary's own groups. */
static int add_summary(struct operand *o, const struct grouping *by, struct error *err)
{
	if (stored_groups_make(&o->summary, by, err) < 0 ||
	    side_add_summary(o->side, &o->summary, err) < 0)
		return error_wrap(err, "%s", o->summary.path);
	return 0;
}

static const char *own_groups(const struct operand *o)
{
	return o->summary.head ? fields_text(o->summary.head, "grouped_by") : NULL;
}

static int compare(struct operand *both, const struct invocation *inv, struct error *err)
{
	const struct settings *settings = inv->settings;
	const struct grouping *by = inv->grouping ? inv->grouping : &by_program;
	struct unknown_keys unknown = { 0 };
	bool complete = true;
	int result = 0;

	for (size_t i = 0; i < 2 && result == 0; i++)
		result = open_operand(&both[i], inv, i, &unknown, err);
	if (result == 0 && !inv->grouping && own_groups(&both[0]) &&
	    g_strcmp0(own_groups(&both[0]), own_groups(&both[1])) == 0)
		by = NULL;
	for (size_t i = 0; i < 2 && result == 0; i++)
		result = (both[i].summary.head ? add_summary : add_capture)(&both[i], by, err);
	if (result != 0)
		return result;

	struct comparison c = changes_find(both[0].side, both[1].side);

	if (settings->json)
		diff_report_write_json(stdout, &c, inv->rewriter);
	else
		diff_report_print(stdout, &c, inv->rewriter, settings->top);
	g_array_unref(c.changes);
	fflush(stdout);
	for (size_t i = 0; i < 2; i++)
		complete &= pipeline_warn(both[i].pipeline) && both[i].side->complete;
	return !complete && pipeline_settings(inv->pipeline)->strict ? STATUS_LOSS : 0;
}

static int run(const struct invocation *inv, struct error *err)
{
	struct operand both[2] = { { 0 } };

	if (inv->operand_count != 2)
		return usage_error(err, "diff needs BEFORE and AFTER; give a capture of several "
					"files by its directory or its prefix");
	if (strcmp(inv->operands[0], "-") == 0 && strcmp(inv->operands[1], "-") == 0)
		return usage_error(err, "only one of BEFORE and AFTER can be standard input");

	int result = compare(both, inv, err);

	for (size_t i = 0; i < 2; i++) {
		if (both[i].summary.head)
			summary_clear(&both[i].summary);
		side_free(both[i].side);
		pipeline_free(both[i].pipeline);
	}
	return result;
}

const struct command diff_command = {
	.name = "diff",
	.operands = "BEFORE AFTER",
	.purpose = "say what changed between two captures or summaries",
	.options = options,
	.settings_size = sizeof(struct settings),
	.defaults = &(const struct settings){ .top = 5 },
	.reads_captures = true,
	.has_groups = true,
	.run = run,
};

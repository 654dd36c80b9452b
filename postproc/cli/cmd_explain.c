/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * cmd_explain.c - the explain command: slow or chosen calls, each with what it caused and waited
 * for.
 */
#include "explain/tree_text.h"

#include <inttypes.h>

#include "cli/command.h"
#include "explain/trees.h"

#define NO_ID UINT64_MAX

struct settings {
	uint64_t slowest, id, at_ns, steps;
	bool unfold;
};

static const struct settings defaults = { 5, NO_ID, TIME_UNKNOWN, 20, false };

#define FIELD(member) offsetof(struct settings, member)

static const struct option_spec options[] = {
	{ "slowest", 0, "N", option_number, FIELD(slowest), "explain this many calls (5)" },
	{ "id", 0, "ID", option_number, FIELD(id), "explain the call with this id" },
	{ "at", 0, "TIME", option_duration, FIELD(at_ns),
	  "explain calls in progress this long into the capture" },
	{ "steps", 0, "N", option_number, FIELD(steps), "show this many steps of each call (20)" },
	{ "unfold", 0, NULL, option_flag, FIELD(unfold),
	  "give each of a run of like steps a line" },
	{ 0 },
};

static int print_trees(const GPtrArray *trees, const struct invocation *inv, struct error *err)
{
	const struct settings *s = inv->settings;
	const struct source *source = pipeline_source(inv->pipeline);
	const char *root = source->info.layers & LAYER_SYSCALL ? "call" : "request";
	const char *kept = source->filter ? " that passes the filters" : "";

	if (!trees->len && s->id != NO_ID)
		return error_set(err, "%s: no %s%s has id %" PRIu64, inv->operands[0], root, kept,
				 s->id);
	if (!trees->len)
		printf("There is no %s%s%s.\n", root, kept,
		       s->at_ns == TIME_UNKNOWN ? "" : " in progress at that time");
	for (size_t i = 0; i < trees->len; i++) {
		if (i)
			putchar('\n');
		explain_print(stdout, trees->pdata[i], s->steps);
	}
	if (trees->len && !(source->info.layers & (LAYER_BLOCK | LAYER_SCHED)))
		puts("\nThe block layer was off, so time spent on devices is unexplained.");
	return 0;
}

static int run(const struct invocation *inv, struct error *err)
{
	const struct settings *s = inv->settings;
	struct tree_choice choice = { .count = s->slowest,
				      .id = s->id == NO_ID ? 0 : s->id,
				      .at_ns = s->at_ns,
				      .unfolded = s->unfold };
	struct slice_wish *wish = &pipeline_needs(inv->pipeline)->wish;

	if (!s->slowest || s->slowest > TREES_LIMIT)
		return usage_error(err, "--slowest takes a number from 1 to %u", TREES_LIMIT);
	if (!s->id)
		return usage_error(err, "--id takes a number from 1 up");
	wish->id = choice.id;
	if (s->at_ns != TIME_UNKNOWN) {
		wish->window = extent_of(s->at_ns, 1);
		wish->with_locks = true;
	}
	if (pipeline_open(inv->pipeline, err) < 0)
		return -1;
	if (choice.id)
		choice.count = 1;

	struct trees *trees = trees_new(pipeline_source(inv->pipeline), choice);

	pipeline_add(inv->pipeline, trees_consumer(trees));

	int result = pipeline_run(inv->pipeline, err);

	if (result == 0)
		result = print_trees(trees_list(trees), inv, err);
	trees_free(trees);
	return result;
}

const struct command explain_command = {
	.name = "explain",
	.operands = "CAPTURE...",
	.purpose = "show the slowest calls, each as a tree down to its requests",
	.options = options,
	.settings_size = sizeof(struct settings),
	.defaults = &defaults,
	.reads_captures = true,
	.run = run,
};

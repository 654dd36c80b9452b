/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * cmd_dump.c - the dump command: every event, one a line.
 */
#include "chakra/et_dump.h"
#include "cli/command.h"
#include "export/event_dump.h"
#include "export/op_dump.h"

struct settings {
	bool json;
	bool operations;
};

static const struct option_spec options[] = {
	{ "json", 0, NULL, option_flag, offsetof(struct settings, json),
	  "write one JSON object a line" },
	{ "operations", 0, NULL, option_flag, offsetof(struct settings, operations),
	  "write what the join makes of the events instead, as JSON lines" },
	{ 0 },
};

static int dump_capture(const struct invocation *inv, struct error *err)
{
	const struct settings *settings = inv->settings;
	struct pipeline *p = inv->pipeline;
	struct event_dump dump = { .json = settings->json };

	pipeline_needs(p)->margins = !settings->operations;
	if (pipeline_open(p, err) < 0 || pipeline_output(p, "-", 0, &dump.writer.out, err) < 0)
		return -1;
	dump.source = pipeline_source(p);

	struct op_dump operations = { &dump.writer, dump.source };

	pipeline_add(p, settings->operations ? op_dump_consumer(&operations)
					     : event_dump_consumer(&dump));

	int result = pipeline_run(p, err);

	event_dump_clear(&dump);
	return result;
}

static int run(const struct invocation *inv, struct error *err)
{
	const struct settings *settings = inv->settings;
	struct et_reader *graph;

	if (pipeline_find_graph(inv->pipeline, &graph, err) < 0)
		return -1;
	if (!graph)
		return dump_capture(inv, err);

	int result = pipeline_has_filters(inv->pipeline)
			     ? error_set(err, "%s: a graph, and the filters are for captures",
					 inv->operands[0])
			     : et_dump(graph, stdout, settings->json, inv->rewriter, err);

	et_reader_free(graph);
	return result;
}

const struct command dump_command = {
	.name = "dump",
	.operands = "CAPTURE... | FILE.et",
	.purpose = "print every event, or a graph's every node, one a line",
	.options = options,
	.settings_size = sizeof(struct settings),
	.reads_captures = true,
	.run = run,
};

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * summary.c - the summary command: totals as JSON, for the whole capture or for each interval.
 */
#include "output/summary.h"
#include "cli/command.h"
#include "stats/intervals.h"

#define SHORTEST_INTERVAL_NS 1000000

struct settings {
	uint64_t interval_ns;
	const char *output;
};

static int parse_interval(const char *value, void *field, struct error *err)
{
	if (option_duration(value, field, err) < 0)
		return -1;
	return *(uint64_t *)field < SHORTEST_INTERVAL_NS ? error_set(err, "the shortest is 1ms")
							 : 0;
}

static const struct option_spec options[] = {
	{ "interval", 0, "TIME", parse_interval, offsetof(struct settings, interval_ns),
	  "write a line for each interval, as it ends" },
	{ "output", 'o', "FILE", option_text, offsetof(struct settings, output),
	  "write to this file, not to standard output" },
	{ 0 },
};

static void write_totals(void *context, const struct totals *t)
{
	struct json_writer *w = context;

	jw_object(w, NULL);
	summary_write(w, t);
	jw_object_end(w);
	fflush(w->out);
}

static int summarize_intervals(struct pipeline *p, struct totals *t, uint64_t length_ns, FILE *out,
			       struct error *err)
{
	struct json_writer w = { .out = out };
	struct intervals intervals = { t, pipeline_source(p), length_ns, write_totals, &w };

	pipeline_add(p, intervals_consumer(&intervals));
	return pipeline_run(p, err);
}

static int summarize_whole(struct pipeline *p, struct totals *t, FILE *out, struct error *err)
{
	struct json_writer w = { .out = out, .indent_depth = SUMMARY_INDENT_DEPTH };

	pipeline_add(p, totals_consumer(t));
	if (pipeline_run(p, err) < 0)
		return -1;
	write_totals(&w, t);
	return 0;
}

static int run(const struct invocation *inv, struct error *err)
{
	const struct settings *settings = inv->settings;
	struct pipeline *p = inv->pipeline;
	FILE *out;

	if (pipeline_open(p, err) < 0 || pipeline_output(p, settings->output, 0, &out, err) < 0)
		return -1;

	struct totals *t = totals_new(pipeline_source(p));
	int result = settings->interval_ns
			     ? summarize_intervals(p, t, settings->interval_ns, out, err)
			     : summarize_whole(p, t, out, err);

	totals_free(t);
	return result;
}

const struct command summary_command = {
	.name = "summary",
	.operands = "CAPTURE...",
	.purpose = "print statistics as JSON",
	.options = options,
	.settings_size = sizeof(struct settings),
	.defaults = &(const struct settings){ .output = "-" },
	.reads_captures = true,
	.run = run,
};

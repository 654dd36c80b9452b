/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * cmd_summary.c - the summary command: totals as JSON, for the whole capture or for each interval.
 */
#include "cli/data_options.h"
#include "summary/data_summary.h"
#include "summary/intervals.h"
#include "summary/summary_writer.h"

struct settings {
	uint64_t interval_ns;
	const char *output;
};

static const struct option_spec options[] = {
	{ "interval", 0, "TIME", option_interval, offsetof(struct settings, interval_ns),
	  "write a line for each interval, as it ends" },
	{ "output", 'o', "FILE", option_path, offsetof(struct settings, output),
	  "write to this file, not to standard output" },
	{ 0 },
};

struct printer {
	struct json_writer w;
	int64_t rank;
	struct data_run data;
};

static void write_totals(void *context, const struct totals *t)
{
	struct printer *printer = context;
	struct json_writer *w = &printer->w;

	jw_object(w, NULL);
	summary_write(w, t, printer->rank);
	data_summary_write(w, printer->data.ops, &t->known);
	jw_object_end(w);
	fflush(w->out);
}

static int summarize_intervals(struct pipeline *p, struct totals *t, uint64_t length_ns,
			       struct printer *printer, struct error *err)
{
	struct intervals intervals = { t,    pipeline_source(p), length_ns, write_totals, printer,
				       false };

	pipeline_add(p, intervals_consumer(&intervals));
	return pipeline_run(p, err);
}

static int summarize_whole(const struct invocation *inv, struct totals *t, struct printer *printer,
			   struct error *err)
{
	printer->w.indent_depth = SUMMARY_INDENT_DEPTH;
	pipeline_add(inv->pipeline, totals_consumer(t));
	if (data_run_start(&printer->data, inv, NULL, (struct data_sink){ 0 }, err) < 0 ||
	    pipeline_run(inv->pipeline, err) < 0 || data_run_finish(&printer->data, err) < 0)
		return -1;
	write_totals(printer, t);
	return 0;
}

static int run(const struct invocation *inv, struct error *err)
{
	const struct settings *settings = inv->settings;
	struct pipeline *p = inv->pipeline;
	struct printer printer = { .rank = inv->rank };

	if (settings->interval_ns && data_options_given(inv->data))
		return usage_error(err, "data operations need the whole capture, not --interval");
	if (pipeline_open(p, err) < 0 ||
	    pipeline_output(p, settings->output, 0, &printer.w.out, err) < 0)
		return -1;

	struct totals *t = totals_new(pipeline_source(p));
	int result = settings->interval_ns
			     ? summarize_intervals(p, t, settings->interval_ns, &printer, err)
			     : summarize_whole(inv, t, &printer, err);

	data_run_clear(&printer.data);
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
	.has_data_ops = true,
	.has_groups = true,
	.run = run,
};

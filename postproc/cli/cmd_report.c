/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * cmd_report.c - the report command: one screen of text or JSON, and a page of charts if asked.
 */
#include "report/text_report.h"

#include "cli/data_options.h"
#include "report/json_report.h"
#include "report/page/html.h"

struct settings {
	const char *html;
	uint64_t top;
	bool json;
};

static const struct settings defaults = { .top = 5 };

static const struct option_spec options[] = {
	{ "html", 0, "FILE", option_path, offsetof(struct settings, html),
	  "also write a page to investigate in" },
	{ "json", 0, NULL, option_flag, offsetof(struct settings, json),
	  "print the findings and blind spots as JSON" },
	{ "top", 0, "N", option_number, offsetof(struct settings, top),
	  "show this many rows of each table, and findings (5)" },
	{ 0 },
};

struct report {
	struct diagnosis *diagnosis;
	struct data_run data;
	/* For the page alone. */
	FILE *html;
	struct page *page;
};

static void add_consumers(struct report *r, struct pipeline *p)
{
	const struct source *source = pipeline_source(p);

	r->diagnosis = diagnosis_new(source);
	pipeline_add(p, diagnosis_consumer(r->diagnosis));
	if (!r->html)
		return;
	r->page = page_new(source, r->diagnosis);
	pipeline_add(p, page_consumer(r->page));
}

static int report(struct report *r, const struct invocation *inv, struct error *err)
{
	const struct settings *s = inv->settings;
	bool page_only = g_strcmp0(s->html, "-") == 0;

	if (s->json && page_only)
		return usage_error(err, "--json and --html - cannot share standard output");

	if (pipeline_open(inv->pipeline, err) < 0 ||
	    (s->html && pipeline_output(inv->pipeline, s->html, 0, &r->html, err) < 0))
		return -1;
	add_consumers(r, inv->pipeline);
	if (data_run_start(&r->data, inv, NULL, (struct data_sink){ 0 }, err) < 0 ||
	    pipeline_run(inv->pipeline, err) < 0 || data_run_finish(&r->data, err) < 0)
		return -1;

	diagnosis_finish(r->diagnosis, r->data.ops);
	if (r->page)
		html_write(r->html, r->page, r->data.ops,
			   &(struct page_origin){ inv->operands, inv->operand_count,
						  inv->rewriter != NULL });
	if (pipeline_commit(inv->pipeline, err) < 0)
		return -1;
	if (s->json)
		json_report_write(stdout, r->diagnosis);
	else if (!page_only)
		text_report_print(stdout, r->diagnosis, r->data.ops, s->top);
	return 0;
}

static int run(const struct invocation *inv, struct error *err)
{
	struct report r = { 0 };
	int result = report(&r, inv, err);

	data_run_clear(&r.data);
	page_free(r.page);
	diagnosis_free(r.diagnosis);
	return result;
}

const struct command report_command = {
	.name = "report",
	.operands = "CAPTURE...",
	.purpose = "say what happened and what is wrong, as text, JSON or a page",
	.options = options,
	.settings_size = sizeof(struct settings),
	.defaults = &defaults,
	.reads_captures = true,
	.has_data_ops = true,
	.has_groups = true,
	.run = run,
};

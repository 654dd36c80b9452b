/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * convert.c - the convert command: a Chakra graph and a summary, in one pass.
 */
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "cli/command.h"
#include "output/graph.h"
#include "output/report.h"
#include "output/summary.h"

#define REPORT_ROWS 3

struct settings {
	const char *prefix;
	uint64_t rank;
	struct graph_settings graph;
};

static int parse_stages(const char *value, void *field, struct error *err)
{
	static const char letters[] = STAGE_LETTERS;
	unsigned stages = 0;

	if (!*value || value[strspn(value, letters)])
		return error_set(err, "expected some of the letters %s", letters);
	for (; *value; value++)
		stages |= 1U << (strchr(letters, *value) - letters);
	*(unsigned *)field = stages;
	return 0;
}

#define FIELD(member) offsetof(struct settings, member)

static const struct option_spec options[] = {
	{ "output", 'o', "PREFIX", option_text, FIELD(prefix),
	  "write PREFIX.RANK.et and PREFIX.RANK.summary.json" },
	{ "rank", 0, "N", option_number, FIELD(rank), "the rank in those names (0)" },
	{ "background", 0, NULL, option_flag, FIELD(graph.background),
	  "also give nodes to I/O that no call caused" },
	{ "block-events", 0, "QGIDC", parse_stages, FIELD(graph.block_stages),
	  "give a node to each of these stages of a request (C)" },
	{ 0 },
};

struct conversion {
	const struct settings *settings;
	struct pipeline *pipeline;
	char *graph_path, *summary_path;
	struct et_writer *writer;
	struct graph *graph;
	struct totals *totals;
	struct evidence *evidence;
};

/* The capture's own name, without its directory and what says how it is stored. */
static char *name_after(const char *capture)
{
	g_autofree char *base = g_path_get_basename(capture);
	g_auto(GStrv) parts = g_regex_split_simple("\\.(?:iot|blktrace)(?:[._].*)?$|\\.(?:gz|zst)$",
						   base, G_REGEX_RAW | G_REGEX_DOLLAR_ENDONLY, 0);
	const char *name = parts[0] ? parts[0] : "";

	return g_strdup(name[strspn(name, "./-")] ? name : "iotrace");
}

static void name_outputs(struct conversion *c, const char *capture)
{
	const char *prefix = c->settings->prefix ? c->settings->prefix : "";
	g_autofree char *name =
		!*prefix || g_str_has_suffix(prefix, "/") ? name_after(capture) : g_strdup("");
	g_autofree char *stem = g_strdup_printf("%s%s.%" PRIu64, prefix, name, c->settings->rank);

	c->graph_path = g_strconcat(stem, ".et", NULL);
	c->summary_path = g_strconcat(stem, ".summary.json", NULL);
}

static void print_result(const struct conversion *c)
{
	uint64_t nodes = et_node_count(c->writer);
	struct findings findings;

	findings_make(&findings, c->evidence, c->totals);
	report_heading(stdout, c->totals);
	report_tables(stdout, c->totals, REPORT_ROWS);
	report_findings(stdout, c->totals, &findings, REPORT_ROWS);
	fputs("\nGraph:   ", stdout);
	text_print(stdout, c->graph_path);
	printf(" (%s node%s)\nSummary: ", text_count(nodes).text, nodes == 1 ? "" : "s");
	text_print(stdout, c->summary_path);
	putchar('\n');
}

static int convert(struct conversion *c, struct error *err)
{
	struct pipeline *p = c->pipeline;
	const struct source *source = pipeline_source(p);
	struct json_writer json = { .indent_depth = SUMMARY_INDENT_DEPTH };
	FILE *graph_stream;

	if (pipeline_open(p, err) < 0 ||
	    pipeline_output(p, c->graph_path, 0, &graph_stream, err) < 0 ||
	    pipeline_output(p, c->summary_path, 0, &json.out, err) < 0)
		return -1;
	c->writer = et_new(graph_stream, &source->info, c->settings->rank);
	c->graph = graph_new(c->writer, source, &c->settings->graph);
	c->totals = totals_new(source);
	c->evidence = evidence_new(source);
	pipeline_add(p, graph_consumer(c->graph));
	pipeline_add(p, totals_consumer(c->totals));
	pipeline_add(p, evidence_consumer(c->evidence));
	if (pipeline_run(p, err) < 0)
		return -1;

	et_finish(c->writer);
	jw_object(&json, NULL);
	summary_write(&json, c->totals);
	jw_object_end(&json);
	if (pipeline_commit(p, err) < 0)
		return -1;
	print_result(c);
	return 0;
}

static int run(const struct invocation *inv, struct error *err)
{
	struct conversion c = { .settings = inv->settings, .pipeline = inv->pipeline };

	if (g_strcmp0(c.settings->prefix, "-") == 0)
		return usage_error(err, "convert writes two files, so -o needs a prefix for them");
	name_outputs(&c, inv->operands[0]);

	int result = convert(&c, err);

	evidence_free(c.evidence);
	totals_free(c.totals);
	graph_free(c.graph);
	et_free(c.writer);
	g_free(c.graph_path);
	g_free(c.summary_path);
	return result;
}

const struct command convert_command = {
	.name = "convert",
	.operands = "CAPTURE...",
	.purpose = "write a Chakra graph and a JSON summary",
	.options = options,
	.settings_size = sizeof(struct settings),
	.reads_captures = true,
	.run = run,
};

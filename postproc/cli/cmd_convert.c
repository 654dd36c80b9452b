/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * cmd_convert.c - the convert command: a Chakra graph and a summary, in one pass.
 */
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "chakra/astra.h"
#include "chakra/graph.h"
#include "chakra/nest.h"
#include "chakra/timed.h"
#include "chakra/torch/torch_merge.h"
#include "cli/data_options.h"
#include "cli/message.h"
#include "report/text_report.h"
#include "summary/data_summary.h"
#include "summary/summary_writer.h"

#define REPORT_ROWS 3

enum profile {
	PROFILE_STORAGE,
	PROFILE_TIMED,
	PROFILE_REPLAY,
	PROFILE_BANDWIDTH
};

struct settings {
	const char *prefix, *into;
	enum profile profile;
	bool gzip;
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

static int parse_profile(const char *value, void *field, struct error *err)
{
	static const char *const names[] = { "storage", "timed", "astra-sim",
					     "astra-sim-bandwidth" };

	for (enum profile profile = 0; profile < G_N_ELEMENTS(names); profile++) {
		if (strcmp(value, names[profile]) == 0) {
			*(enum profile *)field = profile;
			return 0;
		}
	}
	return error_set(err, "expected storage, timed, astra-sim or astra-sim-bandwidth");
}

#define FIELD(member) offsetof(struct settings, member)

static const struct option_spec options[] = {
	{ "output", 'o', "PREFIX", option_path, FIELD(prefix),
	  "write PREFIX.RANK.et and PREFIX.RANK.summary.json" },
	{ "gzip", 0, NULL, option_flag, FIELD(gzip), "compress the graph, as PREFIX.RANK.et.gz" },
	{ "profile", 0, "NAME", parse_profile, FIELD(profile),
	  "storage (the default), timed, astra-sim or astra-sim-bandwidth" },
	{ "into", 0, "FILE", option_path, FIELD(into),
	  "add the nodes to this PyTorch graph; needs --kineto" },
	{ "background", 0, NULL, option_flag, FIELD(graph.background),
	  "also give nodes to I/O that no call caused" },
	{ "all-calls", 0, NULL, option_flag, FIELD(graph.all_calls),
	  "also give nodes to metadata calls, faults and RPCs" },
	{ "block-events", 0, "QGIDC", parse_stages, FIELD(graph.block_stages),
	  "give a node to each of these stages of a request (C)" },
	{ 0 },
};

struct conversion {
	const struct settings *settings;
	const struct invocation *inv;
	char *graph_path, *summary_path, *directory;
	struct et_writer *writer;
	struct graph *graph;
	struct timed *timed;
	struct astra *astra;
	struct nest *nest;
	struct et_writer *inner_writer; /* of the storage nodes, if they go through the nest */
	struct torch_merge *merge;      /* takes the writer's graph, if there is one */
	FILE *graph_stream;
	struct merge_totals merged;
	struct data_run data;
	struct totals *totals;
	struct diagnosis *diagnosis;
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
	g_autofree char *stem = g_strdup_printf("%s%s.%" PRId64, prefix, name, c->inv->rank);

	c->graph_path = g_strconcat(stem, c->settings->gzip ? ".et.gz" : ".et", NULL);
	c->directory = g_path_get_dirname(stem);
	c->summary_path = g_strconcat(stem, ".summary.json", NULL);
}

static void print_merge(const struct merge_totals *merged, const char *into)
{
	printf("Merged:  %s nodes of PyTorch's and %s calls; %s calls of other processes or times "
	       "are left out\n",
	       text_count(merged->host_nodes).text, text_count(merged->calls).text,
	       text_count(merged->calls_left_out).text);
	printf("Time:    the operators take %s with storage and %s without, of %s profiled\n",
	       text_duration(merged->path_ns).text, text_duration(merged->host_path_ns).text,
	       text_duration(merged->span_ns).text);
	fflush(stdout);
	if (merged->edges_left_out)
		message("warning: %s: edges to no node, or to a later one, are left out: %s", into,
			text_count(merged->edges_left_out).text);
	if (merged->reaches_outside)
		message("warning: %s: operators that ran outside the capture have no storage nodes",
			into);
}

static void print_result(const struct conversion *c)
{
	uint64_t nodes = c->merge ? c->merged.nodes : et_node_count(c->writer);

	diagnosis_finish(c->diagnosis, c->data.ops);
	text_report_print(stdout, c->diagnosis, c->data.ops, REPORT_ROWS);
	fputs("\nGraph:   ", stdout);
	text_print(stdout, c->graph_path);
	printf(" (%s node%s)\nSummary: ", text_count(nodes).text, nodes == 1 ? "" : "s");
	text_print(stdout, c->summary_path);
	putchar('\n');
	if (c->merge)
		print_merge(&c->merged, c->settings->into);
}

static bool is_for_astra(enum profile profile)
{
	return profile == PROFILE_REPLAY || profile == PROFILE_BANDWIDTH;
}

static int start_graph(struct conversion *c, struct error *err)
{
	struct pipeline *p = c->inv->pipeline;
	const struct source *source = pipeline_source(p);
	enum profile profile = c->settings->profile;
	struct et_writer *(*new_writer)(FILE *, const struct capture_info *, int64_t) =
		profile == PROFILE_TIMED ? et_new_timed : et_new;

	c->writer = new_writer(c->merge ? torch_merge_stream(c->merge) : c->graph_stream,
			       &source->info, c->inv->rank);
	if (profile != PROFILE_STORAGE && !(source->info.layers & LAYER_SYSCALL))
		return error_set(err, "%s: has no calls to make a chain of", c->inv->operands[0]);
	if (is_for_astra(profile)) {
		c->astra = astra_new(c->writer, source,
				     profile == PROFILE_REPLAY ? ASTRA_REPLAY : ASTRA_BANDWIDTH);
		pipeline_add(p, astra_consumer(c->astra));
		return 0;
	}
	if (data_options_given(c->inv->data)) {
		if (nest_open(&c->nest, c->directory, err) < 0)
			return -1;
		c->inner_writer = new_writer(nest_stream(c->nest), &source->info, NO_RANK);
	}
	if (profile == PROFILE_TIMED) {
		c->timed = timed_new(c->nest ? c->inner_writer : c->writer, source, c->nest);
		pipeline_add(p, timed_consumer(c->timed));
		return 0;
	}
	c->graph = graph_new(c->nest ? c->inner_writer : c->writer, source, &c->settings->graph);
	pipeline_add(p, c->merge ? torch_merge_consumer(c->merge, source, graph_consumer(c->graph))
				 : graph_consumer(c->graph));
	if (c->nest)
		pipeline_add(p, nest_consumer(c->nest));
	return 0;
}

static int finish_graph(struct conversion *c, struct error *err)
{
	if (c->nest) {
		et_finish(c->inner_writer);
		if (nest_write(c->nest, c->writer, c->data.ops, &c->totals->known, err) < 0)
			return -1;
	}
	et_finish(c->writer);
	return c->merge ? torch_merge_write(c->merge, c->graph_stream, &c->merged, err) : 0;
}

static int open_merge(struct conversion *c, struct error *err)
{
	const struct data_options *data = c->inv->data;

	if (!c->settings->into)
		return 0;
	pipeline_protect(c->inv->pipeline, c->settings->into);
	return torch_merge_open(&c->merge, c->settings->into, data->profile, data->pid, err);
}

static int convert(struct conversion *c, struct error *err)
{
	struct pipeline *p = c->inv->pipeline;
	const struct source *source = pipeline_source(p);
	struct json_writer json = { .indent_depth = SUMMARY_INDENT_DEPTH };

	if (open_merge(c, err) < 0 || pipeline_open(p, err) < 0 ||
	    pipeline_output(p, c->graph_path, OUTFILE_BY_SUFFIX, &c->graph_stream, err) < 0 ||
	    pipeline_output(p, c->summary_path, 0, &json.out, err) < 0 || start_graph(c, err) < 0 ||
	    data_run_start(&c->data, c->inv, c->directory,
			   c->nest ? nest_sink(c->nest) : (struct data_sink){ 0 }, err) < 0)
		return -1;
	c->totals = totals_new(source);
	c->diagnosis = diagnosis_new(source);
	pipeline_add_aside(p, totals_consumer(c->totals));
	pipeline_add_aside(p, diagnosis_consumer(c->diagnosis));
	if (pipeline_run(p, err) < 0 || data_run_finish(&c->data, err) < 0 ||
	    finish_graph(c, err) < 0)
		return -1;

	jw_object(&json, NULL);
	summary_write(&json, c->totals, c->inv->rank);
	data_summary_write(&json, c->data.ops, &c->totals->known);
	jw_object_end(&json);
	if (pipeline_commit(p, err) < 0)
		return -1;
	print_result(c);
	return 0;
}

static int run(const struct invocation *inv, struct error *err)
{
	struct conversion c = { .settings = inv->settings, .inv = inv };

	if (g_strcmp0(c.settings->prefix, "-") == 0)
		return usage_error(err, "convert writes two files, so -o needs a prefix for them");
	if (is_for_astra(c.settings->profile) && c.settings->gzip)
		return usage_error(err, "ASTRA-sim cannot read a graph made with --gzip");
	if (c.settings->profile != PROFILE_STORAGE &&
	    (c.settings->graph.background || c.settings->graph.block_stages))
		return usage_error(err, "--background and --block-events need --profile storage");
	if (c.settings->into && (!inv->data->kineto || c.settings->profile != PROFILE_STORAGE))
		return usage_error(err,
				   "--into needs --kineto, and no other --profile than storage");
	if (c.settings->into && inv->rewriter)
		return usage_error(err,
				   "PyTorch's nodes are copied as they are, so --into cannot go "
				   "with --anonymize");
	name_outputs(&c, inv->operands[0]);

	int result = convert(&c, err);

	diagnosis_free(c.diagnosis);
	totals_free(c.totals);
	data_run_clear(&c.data);
	astra_free(c.astra);
	timed_free(c.timed);
	graph_free(c.graph);
	et_free(c.inner_writer);
	nest_free(c.nest);
	et_free(c.writer);
	torch_merge_free(c.merge);
	g_free(c.directory);
	g_free(c.graph_path);
	g_free(c.summary_path);
	return result;
}

static bool needs_operators(const void *settings)
{
	return ((const struct settings *)settings)->into;
}

const struct command convert_command = {
	.name = "convert",
	.operands = "CAPTURE...",
	.purpose = "write a Chakra graph and a JSON summary",
	.options = options,
	.settings_size = sizeof(struct settings),
	.reads_captures = true,
	.has_data_ops = true,
	.has_groups = true,
	.needs_operators = needs_operators,
	.run = run,
};

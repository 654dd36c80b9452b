/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * data_options.c - parse the patterns, read the profile, and say what did not match.
 */
#include "cli/data_options.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "cli/message.h"

/* Returns the pattern in "KIND=GLOB", or NULL. */
static const char *split_span(const char *value, enum data_kind *kind)
{
	for (*kind = 0; *kind < DATA_KIND_COUNT; ++*kind) {
		size_t length = strlen(data_kind_name(*kind));

		if (strncmp(value, data_kind_name(*kind), length) == 0 && value[length] == '=' &&
		    value[length + 1])
			return value + length + 1;
	}
	return NULL;
}

int data_option_pid(const char *value, void *field, struct error *err)
{
	if (!g_ascii_string_to_unsigned(value, 10, 1, INT32_MAX, field, NULL))
		return error_set(err, "expected a process id");
	return 0;
}

#define FIELD(member) offsetof(struct data_options, member)

const struct option_spec data_option_specs[] = {
	{ "dataloader", 0, "GLOB", option_texts, FIELD(rules.globs[DATA_DATALOADER]),
	  "these files, or directories, are training data" },
	{ "checkpoint", 0, "GLOB", option_texts, FIELD(rules.globs[DATA_CHECKPOINT]),
	  "these are checkpoints" },
	{ "kv-transfer", 0, "GLOB", option_texts, FIELD(rules.globs[DATA_KV_TRANSFER]),
	  "these hold a KV cache" },
	{ "kineto", 0, "FILE", option_path, FIELD(kineto),
	  "take DataLoader spans from this PyTorch profile" },
	{ "kineto-span", 0, "KIND=GLOB", option_texts, FIELD(spans),
	  "also take spans of this name, as checkpoint=save" },
	{ "kineto-pid", 0, "PID", data_option_pid, FIELD(pid),
	  "the profiled process, as the host sees it" },
	{ 0 },
};

bool data_options_given(const struct data_options *options)
{
	for (enum data_kind kind = 0; kind < DATA_KIND_COUNT; kind++)
		if (options->rules.globs[kind])
			return true;
	return options->kineto || options->spans || options->pid;
}

int data_options_load(struct data_options *options, bool operators, struct error *err)
{
	if (!options->kineto && (options->spans || options->pid))
		return usage_error(err, "--kineto-span and --kineto-pid need --kineto");
	if (!options->kineto)
		return 0;

	g_autoptr(GPtrArray) globs = g_ptr_array_new();

	options->kinds = g_array_new(FALSE, FALSE, sizeof(enum data_kind));
	for (guint i = 0; options->spans && i < options->spans->len; i++) {
		enum data_kind kind;
		const char *glob = split_span(options->spans->pdata[i], &kind);

		if (!glob)
			return usage_error(err, "--kineto-span: expected checkpoint=GLOB, "
						"dataloader=GLOB or kv-transfer=GLOB");
		g_ptr_array_add(globs, (char *)glob);
		g_array_append_val(options->kinds, kind);
	}
	g_ptr_array_add(globs, NULL);

	struct kineto_wishes wishes = { .globs = (const char **)globs->pdata,
					.operators = operators };

	return kineto_read(&options->profile, options->kineto, &wishes, err);
}

void data_options_clear(struct data_options *options)
{
	g_clear_pointer(&options->profile, kineto_free);
	g_clear_pointer(&options->kinds, g_array_unref);
}

int data_run_start(struct data_run *run, const struct invocation *inv, const char *scratch,
		   struct data_sink sink, struct error *err)
{
	const struct data_options *options = run->options = inv->data;
	const struct source *source = pipeline_source(inv->pipeline);

	if (!data_options_given(options))
		return 0;
	if (!(source->info.layers & LAYER_SYSCALL))
		return error_set(err, "%s: has no calls to make data operations of",
				 inv->operands[0]);

	struct data_settings settings = {
		.rules = options->rules,
		.rewriter = inv->rewriter,
		.scratch = scratch ? scratch : g_get_tmp_dir(),
		.sink = sink,
	};

	if (run->options->profile)
		settings.spans =
			(struct span_settings){ run->options->profile,
						(void *)run->options->kinds->data, options->pid };
	run->ops = data_ops_new(&settings, source);
	pipeline_add(inv->pipeline, data_ops_consumer(run->ops));
	return 0;
}

static void warn_of_paths(const struct data_run *run)
{
	for (enum data_kind kind = 0; kind < DATA_KIND_COUNT; kind++) {
		uint64_t found = 0;

		for (size_t i = 0; i < DATA_SET_COUNT; i++)
			if (run->ops->sets[i].kind == kind && run->ops->sets[i].grouping == BY_PATH)
				found += run->ops->sets[i].duration_ns.count;
		if (run->options->rules.globs[kind] && !found)
			message("warning: --%s matches no file that a call %s",
				data_kind_name(kind),
				kind == DATA_DATALOADER ? "read" : "read or wrote");
	}
	if (run->ops->unseen_files)
		message("warning: files that were renamed to match --checkpoint are left out, as "
			"no "
			"write to them was seen: %s",
			text_count(run->ops->unseen_files).text);
}

static void warn_of_spans(const struct data_run *run)
{
	const GArray *spans = run->options->profile->spans;
	const char *path = run->options->kineto;

	for (guint rule = 0; rule < run->options->kinds->len; rule++) {
		guint i = 0;

		while (i < spans->len &&
		       g_array_index(spans, struct kineto_span, i).choice != (int)rule)
			i++;
		if (i == spans->len)
			message("warning: %s: no span is left for --kineto-span %s", path,
				(char *)run->options->spans->pdata[rule]);
	}
	if (!spans->len && !run->options->kinds->len)
		message("warning: %s: has no DataLoader span; choose others with --kineto-span",
			path);
	if (run->ops->span_totals->spans_outside)
		message("warning: %s: spans that reach outside the capture are left out: %s", path,
			text_count(run->ops->span_totals->spans_outside).text);
}

static void warn_of_threads(const char *path, const struct span_totals *totals)
{
	if (totals->assumed_tid)
		message("warning: %s: its thread id is not the kernel's, and is taken for %" PRIu32
			", the only thread that made calls during the spans",
			path, totals->assumed_tid);
	if (totals->spans_of_any_thread)
		message("warning: %s: its thread ids are not the host's, so spans that may hold "
			"calls of other threads are marked unsure: %s",
			path, text_count(totals->spans_of_any_thread).text);
	if (totals->spans_of_no_thread)
		message("warning: %s: spans whose thread id matches no thread that made a call, "
			"while others of the process did, lack those calls and are marked unsure: "
			"%s",
			path, text_count(totals->spans_of_no_thread).text);
}

int data_run_finish(struct data_run *run, struct error *err)
{
	if (!run->ops)
		return 0;
	if (data_ops_finish(run->ops, err) < 0)
		return error_wrap(err, "%s", run->options->kineto);
	if (data_ops_check(run->ops, err) < 0)
		return -1;
	warn_of_paths(run);
	if (run->options->profile) {
		warn_of_spans(run);
		warn_of_threads(run->options->kineto, run->ops->span_totals);
	}
	return 0;
}

void data_run_clear(struct data_run *run)
{
	data_ops_free(run->ops);
}

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * cmd_export.c - the export command: a capture in the format of Perfetto or of fio, or as tables.
 */
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "cli/data_options.h"
#include "cli/message.h"
#include "export/iolog.h"
#include "export/perfetto.h"
#include "export/tables/tables.h"

#define STAND_INS_NAMED 10U

typedef int exporter(const struct invocation *inv, FILE *out, struct error *err);

struct settings {
	exporter *export;
	const struct table_kind *table;
	const char *output, *kineto;
	uint64_t kineto_pid;
};

static int export_perfetto(const struct invocation *inv, FILE *out, struct error *err)
{
	const struct settings *s = inv->settings;
	struct pipeline *p = inv->pipeline;
	struct perfetto *perfetto = perfetto_new(out, pipeline_source(p));
	int result = s->kineto ? perfetto_add_profile(perfetto, s->kineto, s->kineto_pid, err) : 0;

	pipeline_add(p, perfetto_consumer(perfetto));
	if (result == 0)
		result = pipeline_run(p, err);
	if (result == 0)
		result = perfetto_check_profile(perfetto, err);
	if (result == 0 && perfetto_crossing_calls(perfetto))
		message("warning: %s: its clock differs a little from the capture's, so calls that "
			"cross the edge of an operator have a track of their own: %s",
			s->kineto, text_count(perfetto_crossing_calls(perfetto)).text);
	if (result == 0 && perfetto_lost_arrows(perfetto) && !pipeline_source(p)->filter)
		message("warning: arrows left out because their cause lay too far back: %s",
			text_count(perfetto_lost_arrows(perfetto)).text);
	perfetto_free(perfetto);
	return result;
}

static void warn_of_replay(const struct iolog_notes *notes)
{
	const struct iolog_file *first_written = NULL;
	uint64_t written = 0, stand_ins = 0;

	for (size_t i = 0; i < notes->files->len; i++) {
		const struct iolog_file *file = notes->files->pdata[i];

		if (file->written && !written++)
			first_written = file;
		if (file->stand_in && stand_ins++ < STAND_INS_NAMED)
			message("warning: an iolog cannot name %s, so %s stands in for it "
				"(%" PRIu64 " bytes long, for its reads)",
				file->path ? file->path : "a file of unknown name", file->name,
				file->read_end);
	}
	if (stand_ins > STAND_INS_NAMED)
		message("warning: further files with a stand-in: %s",
			text_count(stand_ins - STAND_INS_NAMED).text);
	if (notes->left_out)
		message("warning: left out, as failed, empty or beyond what fio replays: %s of %s",
			text_count(notes->left_out).text,
			text_count(notes->left_out + notes->actions).text);
	if (notes->trims)
		message("warning: fio 3.33 drops trims, saying \"bad ddir: 2\", and so would skip "
			"%s of %s actions",
			text_count(notes->trims).text, text_count(notes->actions).text);
	if (first_written)
		message("warning: a replay OVERWRITES %s%s: run it on a scratch copy, or with "
			"fio's "
			"--replay_redirect",
			first_written->name, written > 1 ? " and other files" : "");
	if (!notes->actions)
		message("warning: the log is empty, since nothing was read, written or synced");
}

static int export_fio(const struct invocation *inv, FILE *out, struct error *err)
{
	struct pipeline *p = inv->pipeline;
	struct iolog *log = iolog_new(out, pipeline_source(p));

	pipeline_add(p, iolog_consumer(log));

	int result = pipeline_run(p, err);

	if (result == 0)
		result = pipeline_commit(p, err);
	if (result == 0)
		warn_of_replay(iolog_notes(log));
	iolog_free(log);
	return result;
}

static int export_csv(const struct invocation *inv, FILE *out, struct error *err)
{
	const struct settings *s = inv->settings;
	struct pipeline *p = inv->pipeline;
	struct flat_table *table = flat_table_new(s->table, out, pipeline_source(p), inv->rank);

	pipeline_add(p, flat_table_consumer(table));

	int result = pipeline_run(p, err);

	if (result == 0 && flat_table_lack(table))
		message("warning: %s: the table is empty, since %s were not recorded",
			inv->operands[0], flat_table_lack(table));
	flat_table_free(table);
	return result;
}

static int parse_table(const char *value, void *field, struct error *err)
{
	const struct table_kind **table = field;

	*table = table_kind_find(value);
	return *table ? 0 : error_set(err, "expected calls, requests or waits");
}

static int parse_format(const char *value, void *field, struct error *err)
{
	if (strcmp(value, "perfetto") == 0)
		*(exporter **)field = export_perfetto;
	else if (strcmp(value, "fio") == 0)
		*(exporter **)field = export_fio;
	else if (strcmp(value, "csv") == 0)
		*(exporter **)field = export_csv;
	else
		return error_set(err, "expected perfetto, fio or csv");
	return 0;
}

static const struct option_spec options[] = {
	{ "format", 0, "FORMAT", parse_format, offsetof(struct settings, export),
	  "perfetto (trace-event JSON), fio (an iolog) or csv" },
	{ "table", 0, "TABLE", parse_table, offsetof(struct settings, table),
	  "for csv: calls, requests or waits" },
	{ "output", 'o', "FILE", option_path, offsetof(struct settings, output),
	  "write this file, or standard output for -" },
	{ "kineto", 0, "FILE", option_path, offsetof(struct settings, kineto),
	  "for Perfetto, put the I/O into this PyTorch profile" },
	{ "kineto-pid", 0, "PID", data_option_pid, offsetof(struct settings, kineto_pid),
	  "the profiled process, as the host sees it" },
	{ 0 },
};

static int run(const struct invocation *inv, struct error *err)
{
	const struct settings *s = inv->settings;
	FILE *out;

	if (!s->export)
		return usage_error(err, "export needs --format perfetto, fio or csv");
	if (s->export == export_csv && !s->table)
		return usage_error(err, "--format csv needs --table calls, requests or waits");
	if (s->export != export_csv && (s->table || inv->grouping))
		return usage_error(err, "--table, --by and --group need --format csv");
	if (!s->output)
		return usage_error(err, "export needs -o FILE");
	if (s->kineto_pid && !s->kineto)
		return usage_error(err, "--kineto-pid needs --kineto");
	if (s->kineto && s->export != export_perfetto)
		return usage_error(err, "--kineto needs --format perfetto");
	if (s->kineto && inv->rewriter)
		return usage_error(err, "a profile is copied as it is, so --kineto cannot go with "
					"--anonymize");
	if (s->kineto)
		pipeline_protect(inv->pipeline, s->kineto);
	if (pipeline_open(inv->pipeline, err) < 0 ||
	    pipeline_output(inv->pipeline, s->output, OUTFILE_BY_SUFFIX, &out, err) < 0)
		return -1;
	return s->export(inv, out, err);
}

const struct command export_command = {
	.name = "export",
	.operands = "CAPTURE...",
	.purpose = "write a trace for Perfetto, an iolog for fio, or tables as CSV",
	.options = options,
	.settings_size = sizeof(struct settings),
	.reads_captures = true,
	.has_groups = true,
	.run = run,
};

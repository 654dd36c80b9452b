/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * text_report.c - the report for a terminal.
 */
#include "report/text_report.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "findings/labels.h"
#include "findings/wording.h"
#include "report/data_tables.h"
#include "report/totals_tables.h"

#define WIDTH 80

/* The length of the first line. A number stays with the unit that follows it, or its option. */
static size_t first_line(const char *text, size_t room)
{
	if (strlen(text) <= room)
		return strlen(text);
	for (size_t length = room; length; length--) {
		if (text[length] == ' ' && !g_ascii_isdigit(text[length - 1]) &&
		    (length < 4 || strncmp(text + length - 4, "--id", 4) != 0))
			return length;
	}
	return strcspn(text, " ");
}

void text_report_wrap(FILE *out, const char *lead, const char *text)
{
	int indent = strlen(lead);

	do {
		size_t length = first_line(text, WIDTH - indent);

		fprintf(out, "%*s%.*s\n", indent, lead, (int)length, text);
		text += length + (text[length] == ' ');
		lead = "";
	} while (*text);
}

static void print_calls(FILE *out, const struct totals *t, const struct overview *o)
{
	g_autoptr(GString) line = g_string_new(NULL);
	unsigned hit_percent;

	g_string_append_printf(line, "%s, which read %s", text_count(o->calls).text,
			       text_bytes(o->io.read_bytes).text);
	if (t->known.cache && overview_hit_percent(&o->io, &hit_percent))
		g_string_append_printf(line, " (%u%% from the cache)", hit_percent);
	g_string_append_printf(line, " and wrote %s", text_bytes(o->io.write_bytes).text);
	if (o->unfinished.count)
		g_string_append_printf(line, "; %s more did not end in the capture",
				       text_count(o->unfinished.count).text);
	text_report_wrap(out, "Calls:   ", line->str);
}

static void print_time(FILE *out, const struct overview *o)
{
	g_autoptr(GString) line = g_string_new(NULL);

	g_string_printf(line, "%s in calls%s", text_duration(o->call_ns).text,
			o->faults ? " and faults" : "");
	if (o->unfinished.ns)
		g_string_append_printf(line, " (%s of it in unfinished ones)",
				       text_duration(o->unfinished.ns).text);
	label_reasons(g_string_append(line, ": "), o->reasons_ns, false);
	text_report_wrap(out, "Time:    ", line->str);
}

static struct short_text moved(uint64_t bytes, const struct usage *unended)
{
	return bytes || !unended->count ? text_bytes(bytes)
					: (struct short_text){ "an unknown amount" };
}

static void print_disks(FILE *out, const struct totals *t, const struct overview *o)
{
	g_autoptr(GString) line = g_string_new(NULL);
	const struct usage *reads = &o->unended[DIRECTION_READ];
	const struct usage *writes = &o->unended[DIRECTION_WRITE];

	g_string_printf(line, "read %s and wrote %s", moved(o->disk_read_bytes, reads).text,
			moved(o->disk_write_bytes, writes).text);
	if (reads->count || writes->count) {
		label_count(g_string_append(line, "; "), reads->count + writes->count, "request");
		g_string_append_printf(line, " for %s did not end in the capture",
				       text_bytes(reads->bytes + writes->bytes).text);
	}
	text_report_wrap(out, "Disks:   ", line->str);
	g_string_truncate(line, 0);
	for (enum io_class c = 0; c < CLASS_COUNT && t->known.attribution; c++) {
		if (t->class_bytes[c])
			g_string_append_printf(line, "%s%s %s", line->len ? ", " : "",
					       io_class_name(c),
					       text_bytes(t->class_bytes[c]).text);
	}
	if (line->len)
		text_report_wrap(out, "Causes:  ", line->str);
}

static void print_heading(FILE *out, const struct totals *t, const struct overview *o)
{
	g_autoptr(GString) line = g_string_new(NULL);

	if (t->info.trigger.known) {
		label_trigger(line, t);
		fprintf(out, "%s\n", line->str);
	}
	label_status(g_string_truncate(line, 0), t, o->pseudo_calls);
	text_report_wrap(out, "", line->str);
	label_origin(g_string_truncate(line, 0), t);
	fprintf(out, "%s\n\n", line->str);
	if (t->known.calls)
		print_calls(out, t, o);
	if (o->call_ns)
		print_time(out, o);
	if (t->known.devices)
		print_disks(out, t, o);
	if (o->io.network_read_bytes || o->io.network_write_bytes)
		fprintf(out, "NFS:     read %s and wrote %s\n",
			text_bytes(o->io.network_read_bytes).text,
			text_bytes(o->io.network_write_bytes).text);
}

static void print_tables(FILE *out, const struct totals *t, size_t row_limit)
{
	g_autoptr(GPtrArray) tables = tables_make(t, row_limit);

	for (size_t i = 0; i < tables->len; i++)
		table_print(tables->pdata[i], out);
}

static void print_finding(FILE *out, const struct finding *f, size_t rank)
{
	struct wording w = wording_make(f);

	fprintf(out, "%zu. %s [%s, %s]\n", rank, w.title->str, wording_kind_name(f->kind),
		w.cost.text);
	text_report_wrap(out, "   ", w.evidence->str);
	if (w.doubt)
		text_report_wrap(out, "   Unsure: ", w.doubt);
	text_report_wrap(out, "   Try: ", w.advice);
	if (f->example_id)
		fprintf(out, "   See: explain --id %" PRIu64 "\n", f->example_id);
	wording_clear(&w);
}

static void print_findings(FILE *out, const struct diagnosis *d, size_t limit)
{
	const struct findings *findings = &d->findings;
	size_t shown = MIN(findings->count, limit);
	size_t omitted = findings->count - shown + findings->omitted;

	fprintf(out, "\n%s\n",
		findings->count ? "Findings, the most pressing first:" : diagnosis_verdict(d));
	for (size_t i = 0; i < shown; i++)
		print_finding(out, &findings->list[i], i + 1);
	if (omitted)
		fprintf(out, "and %s more\n", text_count(omitted).text);
}

void text_report_print(FILE *out, const struct diagnosis *d, const struct data_ops *data_ops,
		       size_t limit)
{
	print_heading(out, d->totals, &d->overview);
	print_tables(out, d->totals, limit);
	data_tables_print(out, data_ops, &d->totals->known, limit);
	print_findings(out, d, limit);
	if (d->blind_spots->len)
		fputs("\nBlind spots:\n", out);
	for (size_t i = 0; i < d->blind_spots->len; i++)
		text_report_wrap(out, "-  ", d->blind_spots->pdata[i]);
}

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * text_report.c - the report for a terminal, in parts that a command puts together.
 */
#include "report/text_report.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "explain/labels.h"
#include "report/totals_tables.h"
#include "report/wording.h"
#include "summary/overview.h"

#define WIDTH 80

/* The length of the first line. A number stays with the unit or noun that follows it. */
static size_t first_line(const char *text, size_t room)
{
	if (strlen(text) <= room)
		return strlen(text);
	for (size_t length = room; length; length--) {
		if (text[length] == ' ' && !g_ascii_isdigit(text[length - 1]))
			return length;
	}
	return strcspn(text, " ");
}

/* Breaks lines at spaces. The lead starts the first line, and the others are indented as far. */
static void print_wrapped(FILE *out, const char *lead, const char *text)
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
	if (o->unfinished_calls)
		g_string_append_printf(line, "; %s more did not end in the capture",
				       text_count(o->unfinished_calls).text);
	print_wrapped(out, "Calls:   ", line->str);
	if (!o->call_ns || !t->known.devices)
		return;
	g_string_printf(line, "%s in calls: ", text_duration(o->call_ns).text);
	label_parts(line, o->parts_ns, false);
	print_wrapped(out, "Time:    ", line->str);
}

static void print_disks(FILE *out, const struct totals *t, const struct overview *o)
{
	g_autoptr(GString) line = g_string_new(NULL);

	fprintf(out, "Disks:   read %s and wrote %s\n", text_bytes(o->disk_read_bytes).text,
		text_bytes(o->disk_write_bytes).text);
	for (enum io_class c = 0; c < CLASS_COUNT && t->known.attribution; c++) {
		if (t->class_bytes[c])
			g_string_append_printf(line, "%s%s %s", line->len ? ", " : "",
					       io_class_name(c),
					       text_bytes(t->class_bytes[c]).text);
	}
	if (line->len)
		print_wrapped(out, "Causes:  ", line->str);
}

void report_heading(FILE *out, const struct totals *t)
{
	struct overview o = overview_make(t);
	g_autoptr(GString) line = g_string_new(NULL);

	label_status(line, t);
	print_wrapped(out, "", line->str);
	label_origin(g_string_truncate(line, 0), t);
	fprintf(out, "%s\n\n", line->str);
	if (t->known.calls)
		print_calls(out, t, &o);
	if (t->known.devices)
		print_disks(out, t, &o);
}

void report_tables(FILE *out, const struct totals *t, size_t row_limit)
{
	g_autoptr(GPtrArray) tables = tables_make(t, row_limit);

	for (size_t i = 0; i < tables->len; i++)
		table_print(tables->pdata[i], out);
}

static void print_finding(FILE *out, const struct finding *f, size_t rank)
{
	struct wording w = wording_make(f);

	fprintf(out, "%zu. %s [%s, %s]\n", rank, w.title->str, w.kind,
		text_duration(f->cost_ns).text);
	print_wrapped(out, "   ", w.evidence->str);
	if (w.doubt)
		print_wrapped(out, "   Unsure: ", w.doubt);
	print_wrapped(out, "   Try: ", w.advice);
	if (f->example_id)
		fprintf(out, "   See: explain --id %" PRIu64 "\n", f->example_id);
	wording_clear(&w);
}

void report_findings(FILE *out, const struct totals *t, const struct findings *findings,
		     size_t limit)
{
	size_t shown = MIN(findings->count, limit);
	size_t omitted = findings->count - shown + findings->omitted;
	const char *unchecked = wording_unchecked(t);

	if (findings->count)
		fputs("\nFindings, by the time they cost:\n", out);
	else if (loss_complete(&t->loss))
		fputs("\nNo findings.\n", out);
	else
		fputs("\nNo findings in what was recorded.\n", out);
	for (size_t i = 0; i < shown; i++)
		print_finding(out, &findings->list[i], i + 1);
	if (omitted)
		fprintf(out, "and %s more\n", text_count(omitted).text);
	if (unchecked)
		print_wrapped(out, "", unchecked);
}

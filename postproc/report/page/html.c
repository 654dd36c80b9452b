/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * html.c - the report as one page, which carries its data, script and style.
 */
#include "report/page/html.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "findings/labels.h"
#include "findings/wording.h"
#include "report/data_tables.h"
#include "report/page/html_figures.h"
#include "report/page/html_trees.h"

#define DATA_BYTES 4850000U /* the script and the style take under 100 KB */
#define ROW_LIMIT 400U
#define STEP_LIMIT 24U
#define MOST_HALVINGS 12U

/* The build makes these from the files in page/. */
extern const unsigned char page_style[], page_script[];

static const char *const unit_names[] = {
	[UNIT_TEXT] = "text", [UNIT_COUNT] = "count",     [UNIT_BYTES] = "bytes",
	[UNIT_NS] = "ns",     [UNIT_PERCENT] = "percent",
};

static void write_heading(struct json_writer *w, const struct totals *t, const struct overview *o)
{
	g_autoptr(GString) text = g_string_new(t->info.host[0] ? "I/O report: " : "I/O report");

	label_name(text, t->info.host);
	html_text(w, "title", text->str);
	label_origin(g_string_truncate(text, 0), t);
	html_text(w, "origin", text->str);
	g_string_truncate(text, 0);
	if (t->info.trigger.known) {
		label_trigger(text, t);
		g_string_append_c(text, ' ');
	}
	label_status(text, t, o->pseudo_calls);
	jw_string(w, "status", text->str);
	jw_bool(w, "complete", loss_complete(&t->loss));
	jw_object(w, "known");
	jw_bool(w, "calls", t->known.calls);
	jw_bool(w, "devices", t->known.devices);
	jw_bool(w, "attribution", t->known.attribution);
	jw_bool(w, "cache", t->known.cache);
	jw_object_end(w);
}

static void write_subject(struct json_writer *w, const char *key, const struct subject *subject)
{
	jw_uint(w, key, subject ? subject->number : SUBJECT_NONE);
}

static void write_findings(struct json_writer *w, const struct page *p)
{
	const struct findings *findings = &p->diagnosis->findings;

	jw_array(w, "findings");
	for (const struct finding *f = findings->list; f < findings->list + findings->count; f++) {
		struct wording words = wording_make(f);

		jw_object(w, NULL);
		jw_string(w, "kind", wording_kind_name(f->kind));
		html_text(w, "title", words.title->str);
		html_text(w, "evidence", words.evidence->str);
		jw_string(w, "doubt", words.doubt);
		jw_string(w, "advice", words.advice);
		jw_uint(w, "cost_ns", f->cost_ns);
		write_subject(w, "process", page_find_process(p, f->user));
		write_subject(w, "culprit", page_find_process(p, f->culprit));
		write_subject(w, "file", page_find_file(p, f));
		write_subject(w, "device", page_find_device(p, f->device));
		jw_uint_if(w, "example", f->example_id, f->example_id);
		jw_object_end(w);
		wording_clear(&words);
	}
	jw_array_end(w);
	jw_uint(w, "findings_omitted", findings->omitted);
}

static void write_table(struct json_writer *w, const struct table *table)
{
	jw_object(w, NULL);
	jw_string(w, "name", table->name);
	jw_uint(w, "omitted", table->omitted);
	jw_array(w, "columns");
	for (const struct heading *h = table->headings; h->title; h++) {
		jw_object(w, NULL);
		jw_string(w, "title", h->title);
		jw_string(w, "unit", unit_names[h->unit]);
		jw_object_end(w);
	}
	jw_array_end(w);
	jw_array(w, "rows");
	for (size_t row = 0; row < table_rows(table); row++) {
		const struct cell *cells =
			&g_array_index(table->cells, struct cell, row * table->width);

		jw_array(w, NULL);
		for (const struct cell *cell = cells; cell < cells + table->width; cell++) {
			if (cell->text)
				html_text(w, NULL, cell->text);
			else
				jw_uint_if(w, NULL, cell->known, cell->value);
		}
		jw_array_end(w);
	}
	jw_array_end(w);
	jw_object_end(w);
}

static void write_data(FILE *out, const struct page *p, const struct data_ops *data_ops,
		       const struct page_origin *origin, unsigned halvings)
{
	const struct diagnosis *d = p->diagnosis;
	struct json_writer w = { .out = out, .in_html = true };
	g_autoptr(GPtrArray) tables = g_ptr_array_new();

	jw_object(&w, NULL);
	write_heading(&w, d->totals, &d->overview);
	html_command_line(&w, p, origin);
	write_findings(&w, p);
	jw_string(&w, "verdict", diagnosis_verdict(d));
	jw_array(&w, "blind_spots");
	for (size_t i = 0; i < d->blind_spots->len; i++)
		jw_string(&w, NULL, d->blind_spots->pdata[i]);
	jw_array_end(&w);
	html_subjects(&w, p, origin);
	html_figures(&w, p);
	html_trees(&w, p, STEP_LIMIT >> halvings / 2);
	data_tables_add(tables, data_ops, &d->totals->known, ROW_LIMIT >> halvings);
	jw_array(&w, "data_tables");
	for (size_t i = 0; i < tables->len; i++) {
		write_table(&w, tables->pdata[i]);
		table_free(tables->pdata[i]);
	}
	jw_array_end(&w);
	jw_object_end(&w);
}

/* What names and steps take is known only once they are written. The caller frees the result. */
static char *data_that_fits(struct page *p, const struct data_ops *data_ops,
			    const struct page_origin *origin)
{
	for (unsigned halvings = 0;; halvings++) {
		char *text;
		size_t size;
		FILE *memory = xchecked(open_memstream(&text, &size));

		page_fit(p, halvings);
		write_data(memory, p, data_ops, origin, halvings);
		text = xchecked(fclose(memory) == 0 ? text : NULL);
		if (size <= DATA_BYTES || halvings == MOST_HALVINGS)
			return text;
		free(text);
	}
}

void html_write(FILE *out, struct page *page, const struct data_ops *data_ops,
		const struct page_origin *origin)
{
	/* The policy lets the browser run this script alone, and load nothing. */
	g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
	uint8_t digest[32];
	size_t length = sizeof(digest);

	g_checksum_update(sum, page_script, -1);
	g_checksum_get_digest(sum, digest, &length);

	g_autofree char *hash = g_base64_encode(digest, length);
	char *data = data_that_fits(page, data_ops, origin);

	fprintf(out,
		"<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
		"<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
		"style-src 'unsafe-inline'; script-src 'sha256-%s'\">\n"
		"<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
		"<title>I/O report</title>\n<style>\n%s</style>\n</head>\n<body>\n"
		"<div id=\"report\"><noscript>This report needs JavaScript.</noscript></div>\n"
		"<script type=\"application/json\" id=\"data\">",
		hash, page_style);
	fprintf(out, "%s</script>\n<script>%s</script>\n</body>\n</html>\n", data, page_script);
	free(data);
}

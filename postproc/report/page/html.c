/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * html.c - the report as one page, which carries its data, script and style.
 */
#include "report/page/html.h"

#include "findings/labels.h"
#include "findings/wording.h"
#include "report/data_tables.h"
#include "report/page/html_charts.h"
#include "report/totals_tables.h"

#define ROW_LIMIT 100U

/* The build makes these from the files in page/. */
extern const unsigned char page_style[], page_script[];

static const char *const unit_names[] = {
	[UNIT_TEXT] = "text", [UNIT_COUNT] = "count",     [UNIT_BYTES] = "bytes",
	[UNIT_NS] = "ns",     [UNIT_PERCENT] = "percent",
};

static void write_tile(struct json_writer *w, const char *title, enum unit unit, bool known,
		       uint64_t value)
{
	jw_object(w, NULL);
	jw_string(w, "title", title);
	jw_string(w, "unit", unit_names[unit]);
	jw_uint_if(w, "value", known, value);
	jw_object_end(w);
}

static void write_heading(struct json_writer *w, const struct totals *t, const struct overview *o)
{
	g_autoptr(GString) text = g_string_new(t->info.host[0] ? "I/O report: " : "I/O report");
	unsigned hit_percent = 0;
	bool hits_known = t->known.cache && overview_hit_percent(&o->io, &hit_percent);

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
	jw_bool(w, "has_calls", t->known.calls);
	jw_array(w, "tiles");
	write_tile(w, "Calls", UNIT_COUNT, t->known.calls, o->calls);
	write_tile(w, "Read by calls", UNIT_BYTES, t->known.calls, o->io.read_bytes);
	write_tile(w, "From the cache", UNIT_PERCENT, hits_known, hit_percent);
	write_tile(w, "Read from disks", UNIT_BYTES, t->known.devices, o->disk_read_bytes);
	write_tile(w, "Written by calls", UNIT_BYTES, t->known.calls, o->io.write_bytes);
	write_tile(w, "Written to disks", UNIT_BYTES, t->known.devices, o->disk_write_bytes);
	jw_array_end(w);
	html_reasons(w, o->reasons_ns);
}

static void write_findings(struct json_writer *w, const struct findings *findings)
{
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

static void write_data(FILE *out, const struct html_content *content)
{
	const struct diagnosis *d = content->diagnosis;
	struct json_writer w = { .out = out, .in_html = true };
	g_autoptr(GPtrArray) tables = tables_make(d->totals, ROW_LIMIT);

	data_tables_add(tables, content->data_ops, &d->totals->known, ROW_LIMIT);
	jw_object(&w, NULL);
	write_heading(&w, d->totals, &d->overview);
	write_findings(&w, &d->findings);
	jw_string(&w, "verdict", diagnosis_verdict(d));
	jw_array(&w, "blind_spots");
	for (size_t i = 0; i < d->blind_spots->len; i++)
		jw_string(&w, NULL, d->blind_spots->pdata[i]);
	jw_array_end(&w);
	html_timeline(&w, content->timeline);
	html_flows(&w, content->flows);
	html_trees(&w, content->trees);
	jw_array(&w, "tables");
	for (size_t i = 0; i < tables->len; i++) {
		if (table_rows(tables->pdata[i]))
			write_table(&w, tables->pdata[i]);
	}
	jw_array_end(&w);
	jw_object_end(&w);
}

void html_write(FILE *out, const struct html_content *content)
{
	/* The policy lets the browser run this script alone, and load nothing. */
	g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
	uint8_t digest[32];
	size_t length = sizeof(digest);

	g_checksum_update(sum, page_script, -1);
	g_checksum_get_digest(sum, digest, &length);

	g_autofree char *hash = g_base64_encode(digest, length);

	fprintf(out,
		"<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
		"<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
		"style-src 'unsafe-inline'; script-src 'sha256-%s'\">\n"
		"<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
		"<title>I/O report</title>\n<style>\n%s</style>\n</head>\n<body>\n"
		"<noscript>This report needs JavaScript.</noscript>\n"
		"<script type=\"application/json\" id=\"data\">",
		hash, page_style);
	write_data(out, content);
	fprintf(out, "</script>\n<script>%s</script>\n</body>\n</html>\n", page_script);
}

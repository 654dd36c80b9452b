/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * table.c - a table of figures with their units, and its layout on a terminal.
 */
#include "report/table.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/text.h"

static void clear_cell(void *cell)
{
	free(((struct cell *)cell)->text);
}

struct table *table_new(const char *name, const struct heading *headings)
{
	struct table *t = xcalloc(1, sizeof(*t));

	t->name = name;
	t->headings = headings;
	while (headings[t->width].title)
		t->width++;
	t->cells = g_array_new(FALSE, FALSE, sizeof(struct cell));
	g_array_set_clear_func(t->cells, clear_cell);
	return t;
}

void table_text(struct table *t, const char *text)
{
	struct cell cell = { .known = true, .text = xstrdup(text) };

	g_array_append_val(t->cells, cell);
}

void table_number(struct table *t, bool known, uint64_t value)
{
	struct cell cell = { .known = known, .value = value };

	g_array_append_val(t->cells, cell);
}

size_t table_rows(const struct table *t)
{
	return t->cells->len / t->width;
}

/* Line 0 has the titles. The caller frees the text with g_free. */
static char *text_at(const struct table *t, size_t line, size_t column)
{
	if (!line)
		return g_ascii_strup(t->headings[column].title, -1);

	const struct cell *cell =
		&g_array_index(t->cells, struct cell, (line - 1) * t->width + column);

	if (!cell->known)
		return g_strdup("-");
	switch (t->headings[column].unit) {
	case UNIT_TEXT:
		return g_strdup(cell->text);
	case UNIT_COUNT:
		return g_strdup(text_count(cell->value).text);
	case UNIT_BYTES:
		return g_strdup(cell->value ? text_bytes(cell->value).text : "0");
	case UNIT_NS:
		return g_strdup(cell->value ? text_duration(cell->value).text : "0");
	default:
		return g_strdup_printf("%" PRIu64 "%%", cell->value);
	}
}

static void print_line(const struct table *t, size_t line, const long *widths, FILE *out)
{
	for (size_t column = 0; column < t->width; column++) {
		g_autofree char *text = text_at(t, line, column);
		int padding = widths[column] - g_utf8_strlen(text, -1);
		const char *gap = column ? "  " : "";

		if (t->headings[column].unit != UNIT_TEXT)
			fprintf(out, "%s%*s%s", gap, padding, "", text);
		else
			fprintf(out, "%s%s%*s", gap, text, column + 1 < t->width ? padding : 0, "");
	}
	fputc('\n', out);
}

void table_print(const struct table *t, FILE *out)
{
	size_t rows = table_rows(t);

	if (!rows)
		return;

	long *widths = xcalloc(t->width, sizeof(*widths));

	for (size_t i = 0; i < (rows + 1) * t->width; i++) {
		g_autofree char *text = text_at(t, i / t->width, i % t->width);

		widths[i % t->width] = MAX(widths[i % t->width], g_utf8_strlen(text, -1));
	}
	fputc('\n', out);
	for (size_t line = 0; line <= rows; line++)
		print_line(t, line, widths, out);
	if (t->omitted)
		fprintf(out, "and %s more\n", text_count(t->omitted).text);
	free(widths);
}

void table_free(struct table *t)
{
	if (!t)
		return;
	g_array_unref(t->cells);
	free(t);
}

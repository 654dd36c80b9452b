/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * csv_writer.c - write CSV a cell at a time, and keep names from being read as anything else.
 */
#include "base/csv_writer.h"

#include <string.h>

#include "base/alloc.h"
#include "base/text.h"

#define CACHED_NAMES 1024U

/* Quotes do not stop a spreadsheet, pandas or DuckDB from giving these a meaning. */
#define FORMULA "[-=+@#'\\p{Z}\\x{ff1d}\\x{ff0b}\\x{ff0d}\\x{ff20}]"
#define CONSTANT "(?:true|false|yes|no|t|f|n/?a|<na>|nan|null|none|inf|infinity|epoch) *$"
#define MONTH                                                                                      \
	"jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|"            \
	"sep(?:tember|t)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?"
/* Short, with digits, and with no letters but those of numbers, dates and times. */
#define NUMBER                                                                                     \
	"0[xb][0-9a-f_]+$|1\\.#|(?!/|\\.\\.?/)(?=.{1,128}$)(?=.*\\p{N})"                           \
	"(?:" MONTH "|(?<=[0-9.]) ?(?:[etz]|[ap]m?|utc)|\\P{L})++$"

struct cell {
	char *name;
	GString *text;
};

struct csv {
	FILE *out;
	bool in_header, in_row;
	GRegex *ambiguous;
	GString *scratch;
	struct cell cells[CACHED_NAMES]; /* by hash: most names are those of a recent row */
};

struct csv *csv_new(FILE *out)
{
	struct csv *c = xcalloc(1, sizeof(*c));

	c->out = out;
	c->in_header = true;
	c->ambiguous = g_regex_new(FORMULA "|" CONSTANT "|" NUMBER,
				   G_REGEX_CASELESS | G_REGEX_ANCHORED, 0, NULL);
	c->scratch = g_string_new(NULL);
	return c;
}

void csv_free(struct csv *c)
{
	if (!c)
		return;
	for (struct cell *cell = c->cells; cell < c->cells + CACHED_NAMES; cell++) {
		if (cell->name)
			g_string_free(cell->text, TRUE);
		g_free(cell->name);
	}
	g_regex_unref(c->ambiguous);
	g_string_free(c->scratch, TRUE);
	free(c);
}

/* Returns whether the value is to follow. */
static bool begin_cell(struct csv *c, const char *column, bool known)
{
	if (c->in_row)
		putc_unlocked(',', c->out);
	c->in_row = true;
	if (c->in_header)
		fputs_unlocked(column, c->out);
	return known && !c->in_header;
}

static void put_integer(FILE *out, bool negative, uint64_t size)
{
	char room[TEXT_INTEGER_BYTES];

	for (const char *at = text_integer(room, negative, size); *at; at++)
		putc_unlocked(*at, out);
}

void csv_uint(struct csv *c, const char *column, bool known, uint64_t value)
{
	if (begin_cell(c, column, known))
		put_integer(c->out, false, value);
}

void csv_int(struct csv *c, const char *column, bool known, int64_t value)
{
	if (begin_cell(c, column, known))
		put_integer(c->out, value < 0, value < 0 ? -(uint64_t)value : (uint64_t)value);
}

void csv_bool(struct csv *c, const char *column, bool known, bool value)
{
	csv_word(c, column, !known ? NULL : value ? "true" : "false");
}

void csv_word(struct csv *c, const char *column, const char *word)
{
	if (begin_cell(c, column, word))
		fputs_unlocked(word, c->out);
}

/*
 * Names have quotes, so that a reader that guesses the dialect from the first rows sees some. But
 * DuckDB takes the apostrophe of "'12" for an escape, so a marked name has them only if it must.
 * A reader that splits at semicolons ignores quotes, and would start a formula after one.
 */
static void make_cell(struct csv *c, struct cell *cell, const char *name)
{
	const char *text = text_terminal(c->scratch, name);
	bool marked = g_regex_match(c->ambiguous, text, 0, NULL);
	const char *quote = !marked || strpbrk(text, ",\"") ? "\"" : "";

	if (!cell->name)
		cell->text = g_string_new(NULL);
	g_free(cell->name);
	cell->name = g_strdup(name);
	g_string_append(g_string_assign(cell->text, quote), marked ? "'" : "");
	for (; *text; text++) {
		if (*text == '"')
			g_string_append(cell->text, "\"\"");
		else if (*text == ';')
			g_string_append(cell->text, "\\x3b");
		else
			g_string_append_c(cell->text, *text);
	}
	g_string_append(cell->text, quote);
}

void csv_name(struct csv *c, const char *column, const char *name)
{
	if (!begin_cell(c, column, name && *name))
		return;

	struct cell *cell = &c->cells[g_str_hash(name) % CACHED_NAMES];

	if (!cell->name || strcmp(cell->name, name) != 0)
		make_cell(c, cell, name);
	fwrite_unlocked(cell->text->str, 1, cell->text->len, c->out);
}

void csv_end_row(struct csv *c)
{
	putc_unlocked('\n', c->out);
	c->in_header = c->in_row = false;
}

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * table.h - a table of figures with their units, for the terminal or the HTML page.
 */
#ifndef REPORT_TABLE_H
#define REPORT_TABLE_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

enum unit {
	UNIT_TEXT,
	UNIT_COUNT,
	UNIT_BYTES,
	UNIT_NS,
	UNIT_PERCENT,
};

/* A list of them ends with one that has no title. */
struct heading {
	const char *title;
	enum unit unit;
};

struct cell {
	bool known;
	uint64_t value;
	char *text; /* safe on a terminal */
};

struct table {
	const char *name;
	const struct heading *headings;
	size_t width;
	GArray *cells;  /* of struct cell, row by row */
	size_t omitted; /* rows */
};

/* Borrows both. The caller frees the table. */
struct table *table_new(const char *name, const struct heading *headings);

/* Each fills the next cell. */
void table_text(struct table *t, const char *text);
void table_number(struct table *t, bool known, uint64_t value);

size_t table_rows(const struct table *t);

/* Prints nothing for a table without rows. */
void table_print(const struct table *t, FILE *out);

void table_free(struct table *t);

#endif

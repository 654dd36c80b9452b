/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * csv_writer.h - write CSV a cell at a time, a row a line, in UTF-8.
 *
 * Each cell comes with its column's name, so the function that writes a row writes the header too.
 * What is not known is an empty cell.
 */
#ifndef BASE_CSV_WRITER_H
#define BASE_CSV_WRITER_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

struct csv;

/* The first row is the header: its values are ignored. Borrows out; the caller frees the result. */
struct csv *csv_new(FILE *out);
void csv_free(struct csv *c);

void csv_uint(struct csv *c, const char *column, bool known, uint64_t value);
void csv_int(struct csv *c, const char *column, bool known, int64_t value);
void csv_bool(struct csv *c, const char *column, bool known, bool value);

/* One of our own, which needs no quotes; or NULL. */
void csv_word(struct csv *c, const char *column, const char *word);

/*
 * Any bytes, or NULL. They are escaped as for a terminal, and get an apostrophe before them if a
 * reader might take them for anything but text.
 */
void csv_name(struct csv *c, const char *column, const char *name);

void csv_end_row(struct csv *c);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * json_writer.h - write JSON as it is made, without a tree.
 *
 * jansson encodes the strings and fractions. The nesting and the integers are written here, since
 * a table may have a million rows and jansson has no integer above 2^63. The output is ASCII.
 */
#ifndef BASE_JSON_WRITER_H
#define BASE_JSON_WRITER_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* Zero it and set the first members. It holds nothing that needs freeing. */
struct json_writer {
	FILE *out;
	unsigned indent_depth; /* members nested no deeper than this get a line each */
	bool in_html;          /* '<' is escaped, so that no string can end a script element */

	unsigned depth, one_line_depth;
	bool has_member;
};

/*
 * A key is a plain ASCII word, or NULL in an array and at the top. A newline follows each value at
 * the top, so a series of them is one a line.
 */
void jw_object(struct json_writer *w, const char *key);
void jw_object_end(struct json_writer *w);
void jw_array(struct json_writer *w, const char *key);
void jw_array_end(struct json_writer *w);

/* Keeps the object or array that was just opened on one line. */
void jw_one_line(struct json_writer *w);

void jw_null(struct json_writer *w, const char *key);
void jw_bool(struct json_writer *w, const char *key, bool value);
void jw_uint(struct json_writer *w, const char *key, uint64_t value);
void jw_int(struct json_writer *w, const char *key, int64_t value);
void jw_uint_if(struct json_writer *w, const char *key, bool known, uint64_t value); /* or null */
void jw_real(struct json_writer *w, const char *key, double value); /* null if not finite */

/* Takes a value that is already JSON. */
void jw_raw(struct json_writer *w, const char *key, const char *json);

/* Takes one of the program's own ASCII words, which need no encoding. */
void jw_word(struct json_writer *w, const char *key, const char *word);

/* Takes any bytes, and escapes them as text_utf8 does. NULL gives null. */
void jw_name(struct json_writer *w, const char *key, const char *name);

/* Takes valid UTF-8, such as a name that is already escaped. NULL gives null. */
void jw_string(struct json_writer *w, const char *key, const char *text);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * text.h - make names safe to show, and numbers easy to read.
 *
 * A name from a capture is bytes in no known encoding. Escaping writes a byte as \xNN, and does the
 * same to a backslash that would look like such an escape, so two names never become one.
 */
#ifndef BASE_TEXT_H
#define BASE_TEXT_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/*
 * Both return the name itself if it needs no escape, or else the text of scratch. text_utf8 escapes
 * what is not UTF-8; text_terminal also controls, line breaks and invisible formatting.
 */
const char *text_utf8(GString *scratch, const char *name);
const char *text_terminal(GString *scratch, const char *name);

/* Writes a name as text_terminal gives it. */
void text_print(FILE *out, const char *name);

/* Lasts until the end of the expression: printf("%s", text_bytes(n).text). */
struct short_text {
	char text[32];
};

struct short_text text_bytes(uint64_t bytes);  /* "512 B", "4.00 KiB", "12.3 MiB" */
struct short_text text_duration(uint64_t ns);  /* "830 ns", "1.25 us", "340 ms", "75.0 s" */
struct short_text text_count(uint64_t count);  /* "1,234,567" */
struct short_text text_device(uint32_t dev);   /* "MAJOR,MINOR" */
struct short_text text_wall_time(uint64_t ns); /* "2026-01-31T08:00:00.000000000Z" */

#define TEXT_INTEGER_BYTES 22U

/* Returns a string at the end of room. printf would take most of the time of a large table. */
static inline const char *text_integer(char room[TEXT_INTEGER_BYTES], bool negative, uint64_t size)
{
	char *at = room + TEXT_INTEGER_BYTES;

	*--at = '\0';
	do
		*--at = '0' + size % 10;
	while (size /= 10);
	if (negative)
		*--at = '-';
	return at;
}

#endif

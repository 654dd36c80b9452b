/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * json_writer.c - write JSON as it is made, without a tree.
 */
#include "base/json_writer.h"

#include <jansson.h>
#include <string.h>

#include "base/text.h"

static void new_line(struct json_writer *w, unsigned depth)
{
	putc_unlocked('\n', w->out);
	while (depth--)
		fputs_unlocked("  ", w->out);
}

static bool indented(const struct json_writer *w)
{
	return w->depth && w->depth <= w->indent_depth && !w->one_line_depth;
}

static void begin_value(struct json_writer *w, const char *key)
{
	if (w->has_member)
		putc_unlocked(',', w->out);
	if (indented(w))
		new_line(w, w->depth);
	if (!key)
		return;
	putc_unlocked('"', w->out);
	fputs_unlocked(key, w->out);
	fputs_unlocked(indented(w) ? "\": " : "\":", w->out);
}

static void end_value(struct json_writer *w)
{
	w->has_member = w->depth > 0;
	if (!w->depth)
		putc_unlocked('\n', w->out);
}

static void write_word(struct json_writer *w, const char *key, const char *word)
{
	begin_value(w, key);
	fputs_unlocked(word, w->out);
	end_value(w);
}

static void open_nest(struct json_writer *w, const char *key, char bracket)
{
	begin_value(w, key);
	putc_unlocked(bracket, w->out);
	w->depth++;
	w->has_member = false;
}

static void close_nest(struct json_writer *w, char bracket)
{
	if (indented(w) && w->has_member)
		new_line(w, w->depth - 1);
	if (w->depth-- == w->one_line_depth)
		w->one_line_depth = 0;
	putc_unlocked(bracket, w->out);
	end_value(w);
}

void jw_object(struct json_writer *w, const char *key)
{
	open_nest(w, key, '{');
}

void jw_object_end(struct json_writer *w)
{
	close_nest(w, '}');
}

void jw_array(struct json_writer *w, const char *key)
{
	open_nest(w, key, '[');
}

void jw_array_end(struct json_writer *w)
{
	close_nest(w, ']');
}

void jw_one_line(struct json_writer *w)
{
	if (!w->one_line_depth)
		w->one_line_depth = w->depth;
}

void jw_null(struct json_writer *w, const char *key)
{
	write_word(w, key, "null");
}

void jw_raw(struct json_writer *w, const char *key, const char *json)
{
	write_word(w, key, json);
}

void jw_word(struct json_writer *w, const char *key, const char *word)
{
	begin_value(w, key);
	putc_unlocked('"', w->out);
	fputs_unlocked(word, w->out);
	putc_unlocked('"', w->out);
	end_value(w);
}

void jw_bool(struct json_writer *w, const char *key, bool value)
{
	write_word(w, key, value ? "true" : "false");
}

static void write_integer(struct json_writer *w, const char *key, bool negative, uint64_t size)
{
	char room[TEXT_INTEGER_BYTES];

	write_word(w, key, text_integer(room, negative, size));
}

void jw_uint(struct json_writer *w, const char *key, uint64_t value)
{
	write_integer(w, key, false, value);
}

void jw_int(struct json_writer *w, const char *key, int64_t value)
{
	write_integer(w, key, value < 0, value < 0 ? -(uint64_t)value : (uint64_t)value);
}

void jw_uint_if(struct json_writer *w, const char *key, bool known, uint64_t value)
{
	if (known)
		jw_uint(w, key, value);
	else
		jw_null(w, key);
}

static int write_encoded(const char *text, size_t size, void *context)
{
	struct json_writer *w = context;
	const char *angle;

	while (w->in_html && (angle = memchr(text, '<', size))) {
		fwrite_unlocked(text, 1, angle - text, w->out);
		fputs_unlocked("\\u003c", w->out);
		size -= angle + 1 - text;
		text = angle + 1;
	}
	fwrite_unlocked(text, 1, size, w->out);
	return 0;
}

/* Takes the value, which is NULL where jansson found nothing that JSON can hold. */
static void write_json_take(struct json_writer *w, const char *key, json_t *value)
{
	if (!value) {
		jw_null(w, key);
		return;
	}
	begin_value(w, key);
	json_dump_callback(value, write_encoded, w,
			   JSON_ENCODE_ANY | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15));
	end_value(w);
	json_decref(value);
}

void jw_real(struct json_writer *w, const char *key, double value)
{
	write_json_take(w, key, json_real(value));
}

void jw_string(struct json_writer *w, const char *key, const char *text)
{
	write_json_take(w, key, json_string(text));
}

void jw_name(struct json_writer *w, const char *key, const char *name)
{
	g_autoptr(GString) scratch = g_string_new(NULL);

	jw_string(w, key, name ? text_utf8(scratch, name) : NULL);
}

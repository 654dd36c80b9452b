/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * json_split.c - follow the quotes, brackets and commas of a JSON file.
 */
#include "base/json_split.h"

#include "base/stream.h"

#include <inttypes.h>
#include <stdarg.h>

#define BIG_DIGITS 19 /* of 2^63 */

void split_fail(struct splitter *s, const char *format, ...)
{
	va_list args;

	if (s->failed)
		return;
	va_start(args, format);

	g_autofree char *cause = g_strdup_vprintf(format, args);

	va_end(args);
	s->failed = true;
	error_set(s->err, "%s: offset %" PRIu64 ": %s", document_name(s->document),
		  document_offset(s->document), cause);
}

static bool has_byte(struct splitter *s)
{
	if (s->failed)
		return false;
	if (s->window->at != s->window->end)
		return true;

	int found = document_need(s->document, 1, s->err);

	s->failed = found < 0;
	return found > 0;
}

static void fail_expecting(struct splitter *s, const char *what)
{
	if (!has_byte(s)) {
		split_fail(s, "the JSON is cut short");
		return;
	}
	s->stray_quote = s->after_string;
	split_fail(s, "not valid JSON: expected %s", what);
}

int split_open_take(struct splitter *s, struct stream *stream, unsigned limit_gib,
		    struct error *err)
{
	*s = (struct splitter){ .key = g_string_new(NULL), .text = g_string_new(NULL), .err = err };
	if (!stream)
		return -1;
	s->document = document_take(stream, limit_gib);
	s->window = document_window(s->document);
	return 0;
}

int split_open(struct splitter *s, const char *path, unsigned limit_gib, struct error *err)
{
	return split_open_take(s, stream_new(path, NULL, err), limit_gib, err);
}

static bool is_space(int c)
{
	return c == ' ' || c == '\n' || c == '\t' || c == '\r';
}

int split_peek(struct splitter *s)
{
	for (; has_byte(s); s->window->at++)
		if (!is_space(*s->window->at))
			return *s->window->at;
	return 0;
}

static bool accept(struct splitter *s, char c)
{
	if (split_peek(s) != c)
		return false;
	s->window->at++;
	s->after_string &= c == ',';
	return true;
}

/* Consumes the window up to a place, and keeps the bytes if into is not NULL. */
static void advance(struct splitter *s, const uint8_t *to, GString *into)
{
	if (into)
		g_string_append_len(into, (const char *)s->window->at, to - s->window->at);
	s->window->at = to;
	if (into && into->len > SPLIT_VALUE_LIMIT)
		split_fail(s, "a value is larger than the limit of %zu MiB",
			   SPLIT_VALUE_LIMIT >> 20);
}

/* Stopping at a line break keeps one stray quote from turning the rest of the file inside out. */
static void pass_string(struct splitter *s, GString *into)
{
	advance(s, s->window->at + 1, into);
	s->after_string = true;
	while (has_byte(s)) {
		const uint8_t *at = s->window->at, *end = s->window->end;

		while (at < end && *at != '"' && *at != '\\' && *at != '\n')
			at++;

		int stop = at < end ? *at++ : 0;

		advance(s, at, into);
		if (stop == '"')
			return;
		if (stop == '\n') {
			s->stray_quote = !s->failed;
			split_fail(s, "not valid JSON: a string does not end on its line");
		}
		if (stop == '\\' && has_byte(s))
			advance(s, s->window->at + 1, into);
	}
	fail_expecting(s, "a quote");
}

static bool is_word_byte(int c)
{
	return g_ascii_isalnum(c) || c == '.' || c == '-' || c == '+';
}

static void quote_if_big(GString *text, size_t start)
{
	guint64 value;

	if (text->len - start >= BIG_DIGITS &&
	    g_ascii_string_to_unsigned(text->str + start, 10, (guint64)INT64_MAX + 1, UINT64_MAX,
				       &value, NULL)) {
		g_string_truncate(text, start);
		g_string_append_printf(text, "\"\\u0000%" G_GUINT64_FORMAT "\"", value);
	}
}

static void pass_word(struct splitter *s, GString *into)
{
	size_t start = into ? into->len : 0;

	while (has_byte(s) && is_word_byte(*s->window->at)) {
		const uint8_t *at = s->window->at;

		while (at < s->window->end && is_word_byte(*at))
			at++;
		advance(s, at, into);
	}
	if (into)
		quote_if_big(into, start);
}

static void pass_value(struct splitter *s, GString *into)
{
	uint64_t depth = 0;
	bool after_word = false;

	do {
		int c = split_peek(s);
		bool word = is_word_byte(c);

		if (c == '"') {
			pass_string(s, into);
		} else if (word && !after_word) {
			pass_word(s, into);
		} else if (c == '{' || c == '[' ||
			   (depth && (c == '}' || c == ']' || c == ',' || c == ':'))) {
			depth += c == '{' || c == '[';
			depth -= c == '}' || c == ']';
			advance(s, s->window->at + 1, into);
		} else {
			fail_expecting(s, word ? "a comma" : "a value");
		}
		after_word = word;
	} while (depth && !s->failed);
}

bool split_enter(struct splitter *s, char bracket)
{
	return s->opening = accept(s, bracket);
}

static bool next(struct splitter *s, char closing)
{
	bool first = s->opening;

	s->opening = false;
	if (accept(s, closing))
		return false;
	if (!first && !accept(s, ','))
		fail_expecting(s, "a comma");
	return !s->failed;
}

bool split_element(struct splitter *s)
{
	return next(s, ']');
}

bool split_member(struct splitter *s)
{
	if (!next(s, '}'))
		return false;
	g_string_truncate(s->key, 0);
	if (split_peek(s) == '"')
		pass_string(s, s->key);
	else
		fail_expecting(s, "a key");
	if (!accept(s, ':'))
		fail_expecting(s, "a colon");
	if (s->failed)
		return false;
	g_string_truncate(s->key, s->key->len - 1);
	g_string_erase(s->key, 0, 1);
	return true;
}

void split_skip(struct splitter *s)
{
	pass_value(s, NULL);
}

void split_take(struct splitter *s)
{
	pass_value(s, g_string_truncate(s->text, 0));
}

json_t *split_tree(struct splitter *s)
{
	json_error_t fault;

	split_take(s);
	if (s->failed)
		return NULL;

	json_t *tree =
		json_loadb(s->text->str, s->text->len,
			   JSON_DECODE_ANY | JSON_ALLOW_NUL | JSON_REJECT_DUPLICATES, &fault);

	if (!tree)
		split_fail(s, "not valid JSON: %s", fault.text);
	return tree;
}

bool split_number(const json_t *value, uint64_t *number)
{
	if (json_is_integer(value)) {
		*number = json_integer_value(value);
		return json_integer_value(value) >= 0;
	}
	return json_string_length(value) > 1 && !*json_string_value(value) &&
	       g_ascii_string_to_unsigned(json_string_value(value) + 1, 10, 0, UINT64_MAX, number,
					  NULL);
}

int split_finish(struct splitter *s)
{
	split_peek(s);
	if (has_byte(s))
		split_fail(s, "more follows the end of the JSON");
	return s->failed ? -1 : 0;
}

void split_close(struct splitter *s)
{
	document_free(s->document);
	g_string_free(s->key, TRUE);
	g_string_free(s->text, TRUE);
}

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * fields.c - make, find and write the fields of a summary.
 */
#include "summary/fields.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"

struct fields *fields_new(const struct shape *shape, const void *source,
			  const struct field_context *context)
{
	struct fields *f = xmalloc(sizeof(*f));
	void *zeros = source ? NULL : g_malloc0(shape->source_size);

	*f = (struct fields){ .context = context, .blank = !source };
	shape->describe(f, source ? source : zeros);
	g_free(zeros);
	if (source && shape->derive)
		shape->derive(f);
	return f;
}

static void clear_field(struct field *field, bool owns_stat)
{
	switch (field->type) {
	case TYPE_COUNT:
	case TYPE_SIGNED:
	case TYPE_REAL:
	case TYPE_BOOL:
		break;
	case TYPE_TEXT:
		g_free(field->text);
		break;
	case TYPE_STAT:
		if (owns_stat) {
			histogram_clear(field->stat);
			free(field->stat);
		}
		break;
	case TYPE_WORDS:
	case TYPE_OBJECT:
	case TYPE_MAP:
	case TYPE_ROWS:
		fields_free(field->members);
		break;
	}
}

void fields_free(struct fields *f)
{
	if (!f)
		return;
	for (uint32_t i = 0; i < f->count; i++)
		clear_field(&f->all[i], f->blank);
	g_clear_pointer(&f->sources, g_ptr_array_unref);
	free(f->all);
	free(f);
}

static struct field *append(struct fields *f, const char *key, enum field_type type,
			    enum sum_rule rule, bool known, uint64_t count)
{
	if (f->count == f->capacity) {
		f->capacity = f->capacity ? 2 * f->capacity : 16;
		f->all = xreallocarray(f->all, f->capacity, sizeof(*f->all));
	}
	f->all[f->count] =
		(struct field){ key, type, rule, .known = known && !f->blank, .count = count };
	return &f->all[f->count++];
}

struct field *field_count(struct fields *f, const char *key, enum sum_rule rule, bool known,
			  uint64_t value)
{
	return append(f, key, TYPE_COUNT, rule, known, value);
}

struct field *field_bool(struct fields *f, const char *key, enum sum_rule rule, bool value)
{
	return append(f, key, TYPE_BOOL, rule, true, value);
}

struct field *field_mark(struct fields *f, const char *key, bool value)
{
	struct field *field = append(f, key, TYPE_BOOL, SUM_ANY, value, value);

	field->optional = true;
	return field;
}

struct field *field_signed(struct fields *f, const char *key, int64_t value)
{
	return append(f, key, TYPE_SIGNED, SUM_SAME, true, value);
}

struct field *field_real(struct fields *f, const char *key, double value)
{
	struct field *field = append(f, key, TYPE_REAL, SUM_NONE, !isnan(value), 0);

	field->real = value;
	return field;
}

struct field *field_word(struct fields *f, const char *key, const char *utf8)
{
	struct field *field = append(f, key, TYPE_TEXT, SUM_SAME, utf8, 0);

	field->text = field->known ? g_strdup(utf8) : NULL;
	return field;
}

/* Says whether a text needs no escaping, as a name or as JSON. Most do not, and it is costly. */
static bool is_plain(const char *text)
{
	while (g_ascii_isprint(*text) && *text != '"' && *text != '\\' && *text != '<')
		text++;
	return !*text;
}

struct field *field_name(struct fields *f, const char *key, enum privacy privacy, const char *bytes)
{
	g_autoptr(GString) scratch = bytes && !is_plain(bytes) ? g_string_new(NULL) : NULL;
	struct field *field = field_word(f, key, scratch ? text_utf8(scratch, bytes) : bytes);

	field->privacy = privacy;
	return field;
}

struct field *field_stat(struct fields *f, const char *key, const struct histogram *h)
{
	struct field *field = append(f, key, TYPE_STAT, SUM_ADD, true, 0);

	field->stat = f->blank ? xcalloc(1, sizeof(*h)) : (struct histogram *)h;
	return field;
}

void field_origin(struct fields *f)
{
	if (!f->context->merged)
		return;
	field_count(f, "rank", SUM_SAME, false, 0);
	field_name(f, "host", TEXT_REWRITTEN, NULL);
}

static struct fields *nest(struct fields *f, struct field *field, const struct shape *shape)
{
	field->members = xmalloc(sizeof(*field->members));
	*field->members =
		(struct fields){ .context = f->context, .shape = shape, .blank = f->blank };
	return field->members;
}

struct fields *field_words(struct fields *f, const char *key)
{
	struct fields *words = nest(f, append(f, key, TYPE_WORDS, SUM_ALL, true, 0), NULL);

	words->one_line = true;
	words->blank = false; /* a word is never null */
	return words;
}

struct fields *field_object(struct fields *f, const char *key, enum sum_rule rule, bool known)
{
	return nest(f, append(f, key, TYPE_OBJECT, rule, known, 0), NULL);
}

struct fields *field_map(struct fields *f, const char *key, const struct shape *shape, bool known)
{
	return nest(f, append(f, key, TYPE_MAP, SUM_ADD, known, 0), shape);
}

struct fields *field_rows(struct fields *f, const char *key, const struct shape *shape, bool known)
{
	return nest(f, append(f, key, TYPE_ROWS, SUM_ADD, known, 0), shape);
}

struct fields *fields_take(struct fields *f, const char *key, struct fields *member)
{
	struct field *field = append(f, key, TYPE_OBJECT, SUM_ADD, true, 0);

	field->known = true;
	return field->members = member;
}

void fields_add_source(struct fields *rows, const void *source)
{
	if (!rows->sources)
		rows->sources = g_ptr_array_new();
	g_ptr_array_add(rows->sources, (void *)source);
}

struct field *fields_find(const struct fields *f, const char *key)
{
	for (uint32_t i = 0; i < f->count; i++)
		if (*f->all[i].key == *key && strcmp(f->all[i].key, key) == 0)
			return &f->all[i];
	return NULL;
}

uint64_t fields_count(const struct fields *f, const char *key)
{
	const struct field *field = fields_find(f, key);

	return field && field->known ? field->count : 0;
}

const char *fields_text(const struct fields *f, const char *key)
{
	const struct field *field = fields_find(f, key);

	return field && field->known ? field->text : NULL;
}

void fields_set(struct fields *f, const char *key, bool known, uint64_t value)
{
	struct field *field = fields_find(f, key);

	field->known = known;
	field->count = value;
}

void field_assign(struct field *into, const struct field *from)
{
	into->known = from->known;
	if (into->type == TYPE_TEXT) {
		g_free(into->text);
		into->text = g_strdup(from->text);
	} else {
		into->count = from->count;
	}
}

static void describe_stat(struct fields *f, const void *source)
{
	const struct histogram *h = source;
	bool any = h->count > 0;

	field_count(f, "count", SUM_ADD, true, h->count);
	field_count(f, "sum", SUM_ADD, true, h->sum);
	field_real(f, "average", any ? histogram_average(h) : NAN);
	field_count(f, "min", SUM_NONE, any, h->min);
	field_count(f, "max", SUM_MAX, any, h->max);
	field_real(f, "standard_deviation", any ? histogram_deviation(h) : NAN);
	field_count(f, "p50", SUM_NONE, any, histogram_percentile(h, 500));
	field_count(f, "p90", SUM_NONE, any, histogram_percentile(h, 900));
	field_count(f, "p99", SUM_NONE, any, histogram_percentile(h, 990));
	field_count(f, "p999", SUM_NONE, any, histogram_percentile(h, 999));
}

const struct shape stat_shape = { .describe = describe_stat,
				  .source_size = sizeof(struct histogram) };

static void write_stat(struct json_writer *w, const char *key, const struct histogram *h)
{
	jw_object(w, key);
	if (!h->count)
		jw_one_line(w);
	fields_write_source(w, &stat_shape, h, NULL);
	jw_array(w, "histogram");
	jw_one_line(w);
	for (uint32_t i = 0; i < h->length; i++) {
		if (!h->buckets[i])
			continue;
		jw_array(w, NULL);
		jw_uint(w, NULL, histogram_value(h->first + i));
		jw_uint(w, NULL, h->buckets[i]);
		jw_array_end(w);
	}
	jw_array_end(w);
	jw_object_end(w);
}

static void write_text(struct json_writer *w, const struct field *field,
		       const struct rewriter *rewriter)
{
	g_autofree char *rewritten = rewriter && field->privacy == TEXT_REWRITTEN
					     ? rewriter->text(rewriter->context, field->text)
					     : NULL;
	const char *text = rewriter && field->privacy != TEXT_KEPT ? rewritten : field->text;

	(text && is_plain(text) ? jw_word : jw_string)(w, field->key, text);
}

static void write_members(struct json_writer *w, const char *key, bool array,
			  const struct fields *members, const struct rewriter *rewriter)
{
	(array ? jw_array : jw_object)(w, key);
	if (members->one_line)
		jw_one_line(w);
	fields_write(w, members, rewriter);
	(array ? jw_array_end : jw_object_end)(w);
}

static void write_value(struct json_writer *w, const struct field *field,
			const struct rewriter *rewriter)
{
	switch (field->type) {
	case TYPE_COUNT:
		jw_uint(w, field->key, field->count);
		break;
	case TYPE_SIGNED:
		jw_int(w, field->key, (int64_t)field->count);
		break;
	case TYPE_REAL:
		jw_real(w, field->key, field->real);
		break;
	case TYPE_BOOL:
		jw_bool(w, field->key, field->count);
		break;
	case TYPE_TEXT:
		write_text(w, field, rewriter);
		break;
	case TYPE_STAT:
		write_stat(w, field->key, field->stat);
		break;
	case TYPE_OBJECT:
	case TYPE_MAP:
		write_members(w, field->key, false, field->members, rewriter);
		break;
	case TYPE_WORDS:
	case TYPE_ROWS:
		write_members(w, field->key, true, field->members, rewriter);
		break;
	}
}

void fields_write(struct json_writer *w, const struct fields *f, const struct rewriter *rewriter)
{
	for (uint32_t i = 0; i < f->count; i++) {
		if (f->all[i].known)
			write_value(w, &f->all[i], rewriter);
		else if (!f->all[i].optional)
			jw_null(w, f->all[i].key);
	}
	for (guint i = 0; f->sources && i < f->sources->len; i++) {
		struct fields *row = fields_new(f->shape, f->sources->pdata[i], f->context);

		write_members(w, NULL, false, row, rewriter);
		fields_free(row);
	}
}

void fields_write_source(struct json_writer *w, const struct shape *shape, const void *source,
			 const struct field_context *context)
{
	struct fields *f = fields_new(shape, source, context);

	fields_write(w, f, NULL);
	fields_free(f);
}

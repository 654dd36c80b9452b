/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * summary_reader.c - cut a summary into its members and rows, and check each value as it is loaded.
 */
#include "summary/summary_reader.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "input/file_kind.h"
#include "summary/shapes.h"

#define SCHEMA_FAMILY "iotrace-summary/"
#define MAP_KEY_LIMIT 64U /* characters */

static int load_object(const struct summary_file *file, struct fields *f, json_t *object,
		       struct error *err);

static void note_unknown(const struct summary_file *file, const char *key)
{
	struct unknown_keys *unknown = file->unknown;
	struct unknown_key found = { .path = file->path };

	g_strlcpy(found.key, key, sizeof(found.key));
	for (size_t i = 0; i < unknown->count; i++)
		if (strcmp(unknown->list[i].key, found.key) == 0)
			return;
	if (unknown->count < ARRAY_SIZE(unknown->list))
		unknown->list[unknown->count++] = found;
	else
		unknown->more = true;
}

static int load_buckets(struct histogram *h, const json_t *buckets, struct error *err)
{
	for (size_t i = 0; i < json_array_size(buckets); i++) {
		const json_t *pair = json_array_get(buckets, i);
		uint64_t value, count;

		if (!split_number(json_array_get(pair, 0), &value) ||
		    !split_number(json_array_get(pair, 1), &count) || !count ||
		    count > INT64_MAX - h->count)
			return error_set(err, "histogram: expected pairs of a value and a count");
		histogram_restore_bucket(h, value, count);
	}
	return 0;
}

/* A STAT is one value: none of the figures that it is rebuilt from may be missing. */
static int restore_stat(struct histogram *h, const struct fields *figures, struct error *err)
{
	static const char *const needed[] = { "sum", "min", "max", "standard_deviation" };
	uint64_t min = fields_count(figures, "min"), max = fields_count(figures, "max");
	double deviation = fields_find(figures, "standard_deviation")->real;

	if (!fields_find(figures, "count")->known || h->count != fields_count(figures, "count"))
		return error_set(err, "its histogram does not add up to its count");
	if (!h->count)
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(needed); i++)
		if (!fields_find(figures, needed[i])->known)
			return error_set(err, "%s: it is missing", needed[i]);
	if (min > max || deviation < 0 || deviation > (double)max)
		return error_set(err, "its min, max and standard_deviation do not fit together");
	histogram_restore(h, fields_count(figures, "sum"), min, max, deviation);
	return 0;
}

static int load_stat(const struct summary_file *file, struct histogram *h, json_t *stat,
		     struct error *err)
{
	struct fields *figures = fields_new(&stat_shape, NULL, NULL);
	int result = load_buckets(h, json_object_get(stat, "histogram"), err);

	json_object_del(stat, "histogram");
	if (result == 0)
		result = load_object(file, figures, stat, err);
	if (result == 0)
		result = restore_stat(h, figures, err);
	fields_free(figures);
	return result;
}

/* Gives NULL for anything but a string without a NUL. */
static const char *text_of(const json_t *value)
{
	const char *text = json_string_value(value);

	return text && strlen(text) == json_string_length(value) ? text : NULL;
}

static int load_array(const struct summary_file *file, const struct field *field,
		      const json_t *array, struct error *err)
{
	struct fields *f = field->members;

	if (!json_is_array(array))
		return error_set(err, "expected an array");
	if (json_array_size(array) > FIELDS_LIMIT)
		return error_set(err, "it has more members than the limit of %u", FIELDS_LIMIT);
	for (size_t i = 0; i < json_array_size(array); i++) {
		json_t *value = json_array_get(array, i);

		if (field->type == TYPE_WORDS) {
			if (!field_word(f, NULL, text_of(value))->known)
				return error_set(err, "expected an array of strings");
		} else if (load_object(file, fields_take(f, NULL, shape_blank(f->shape)), value,
				       err) < 0) {
			return -1;
		}
	}
	return 0;
}

/* Any key that can be written without escaping is kept, so a later version's calls are. */
static int load_map(const struct summary_file *file, struct fields *f, json_t *map,
		    struct error *err)
{
	const char *key;
	json_t *value;

	if (!json_is_object(map))
		return error_set(err, "expected an object");
	json_object_foreach(map, key, value)
	{
		size_t length = strspn(key, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_");

		if (!length || key[length] || length > MAP_KEY_LIMIT || f->count == FIELDS_LIMIT)
			return error_set(err, "%.40s: not a key that a summary has", key);
		if (load_object(file, fields_take(f, g_intern_string(key), shape_blank(f->shape)),
				value, err) < 0)
			return error_wrap(err, "%s", key);
	}
	return 0;
}

/* A number that is never added, such as an inode's, may have all 64 bits. */
static int load_count(struct field *field, const json_t *value, struct error *err)
{
	if (!split_number(value, &field->count) ||
	    (field->rule != SUM_SAME && field->count > INT64_MAX))
		return error_set(err, "expected a whole number from 0 to 2^63");
	return 0;
}

static int load_value(const struct summary_file *file, struct field *field, json_t *value,
		      struct error *err)
{
	switch (field->type) {
	case TYPE_COUNT:
		return load_count(field, value, err);
	case TYPE_SIGNED:
		field->count = json_integer_value(value);
		return json_is_integer(value) ? 0 : error_set(err, "expected a whole number");
	case TYPE_REAL:
		field->real = json_number_value(value);
		return json_is_number(value) ? 0 : error_set(err, "expected a number");
	case TYPE_BOOL:
		field->count = json_is_true(value);
		return json_is_boolean(value) ? 0 : error_set(err, "expected true or false");
	case TYPE_TEXT:
		field->text = g_strdup(text_of(value));
		return field->text ? 0 : error_set(err, "expected a string");
	case TYPE_STAT:
		return load_stat(file, field->stat, value, err);
	case TYPE_OBJECT:
		return load_object(file, field->members, value, err);
	case TYPE_MAP:
		return load_map(file, field->members, value, err);
	case TYPE_WORDS:
	case TYPE_ROWS:
		return load_array(file, field, value, err);
	}
	g_assert_not_reached();
}

static int load_object(const struct summary_file *file, struct fields *f, json_t *object,
		       struct error *err)
{
	const char *key;
	json_t *value;

	if (!json_is_object(object))
		return error_set(err, "expected an object");
	json_object_foreach(object, key, value)
	{
		struct field *field = fields_find(f, key);

		if (!field) {
			note_unknown(file, key);
		} else if (!json_is_null(value)) {
			field->known = true;
			if (load_value(file, field, value, err) < 0)
				return error_wrap(err, "%s", key);
		}
	}
	return 0;
}

static void read_member(struct summary_file *file, struct splitter *json)
{
	const struct field *field = fields_find(file->head, json->key->str);

	if (!field) {
		note_unknown(file, json->key->str);
		split_skip(json);
	} else if (json_object_get(file->members, field->key)) {
		split_fail(json, "\"%s\" comes twice", field->key);
	} else if (field->type == TYPE_ROWS && split_enter(json, '[')) {
		GString *rows = file->rows[field - file->head->all];

		json_object_set_new(file->members, field->key, json_array());
		while (split_element(json)) {
			split_take(json);
			g_string_append_len(rows, json->text->str, json->text->len);
			g_string_append_c(rows, '\n');
		}
	} else {
		json_object_set_new(file->members, field->key, split_tree(json));
	}
}

static int load_head(struct summary_file *file, struct error *err)
{
	const char *schema = json_string_value(json_object_get(file->members, "schema"));

	if (!schema || !g_str_has_prefix(schema, SCHEMA_FAMILY))
		return error_set(err, "not a summary: it has no \"schema\" of " SUMMARY_SCHEMA);
	if (strcmp(schema, SUMMARY_SCHEMA) != 0)
		return error_set(err, "is %.40s, and this version reads " SUMMARY_SCHEMA, schema);
	if (load_object(file, file->head, file->members, err) < 0)
		return -1;
	if (!fields_text(fields_find(file->head, "capture")->members, "format"))
		return error_set(err, "capture: format: it is missing");
	return 0;
}

int summary_read_take(struct summary_file *file, struct stream *stream, const char *path,
		      struct unknown_keys *unknown, struct error *err)
{
	struct splitter json;
	int result = split_open_take(&json, stream, SUMMARY_LIMIT_GIB, err);

	if (result == 0)
		result = file_kind_expect(json.document, KIND_SUMMARY, err);

	*file = (struct summary_file){ shape_blank(&summary_shape), path, unknown, json_object(),
				       NULL };
	file->rows = xcalloc(file->head->count, sizeof(*file->rows));
	for (uint32_t i = 0; i < file->head->count; i++)
		file->rows[i] = g_string_new(NULL);
	if (result == 0) {
		if (!split_enter(&json, '{'))
			split_fail(&json, "not a summary, which is a JSON object in UTF-8");
		while (split_member(&json))
			read_member(file, &json);
		if (split_peek(&json) == '{')
			split_fail(&json, "a second summary follows; give each a file of its own");
		result = split_finish(&json);
	}
	if (result == 0 && load_head(file, err) < 0)
		result = error_wrap(err, "%s", document_name(json.document));
	split_close(&json);
	return result;
}

/* Gives a row the summary's value for a key, unless it has its own, as in a merged summary. */
static void inherit(json_t *object, const struct fields *row, const char *key, const json_t *from)
{
	json_t *value = json_object_get(from, key);

	if (fields_find(row, key) && !json_object_get(object, key))
		json_object_set(object, key, value ? value : json_null());
}

static int load_row(const struct summary_file *file, const struct shape *shape, struct fields *row,
		    json_t *object, struct error *err)
{
	inherit(object, row, "rank", file->members);
	inherit(object, row, "host", json_object_get(file->members, "capture"));
	if (load_object(file, row, object, err) < 0)
		return -1;
	for (size_t i = 0; i < ARRAY_SIZE(shape->identity) && shape->identity[i]; i++)
		if (!json_object_get(object, shape->identity[i]))
			return error_set(err, "%s: it is missing", shape->identity[i]);
	return 1;
}

int summary_next_row(const struct summary_file *file, const struct field *table, size_t *place,
		     struct fields **row, struct error *err)
{
	const GString *rows = file->rows[table - file->head->all];
	const char *text = rows->str + *place;
	json_error_t fault;

	if (*place >= rows->len)
		return 0;

	size_t length = (const char *)memchr(text, '\n', rows->len - *place) - text;
	json_t *object = json_loadb(text, length, JSON_ALLOW_NUL | JSON_REJECT_DUPLICATES, &fault);

	if (!object)
		return error_set(err, "not valid JSON: %s", fault.text);
	*place += length + 1;
	*row = shape_blank(table->members->shape);

	int result = load_row(file, table->members->shape, *row, object, err);

	json_decref(object);
	if (result < 0)
		g_clear_pointer(row, fields_free);
	return result;
}

void summary_clear(struct summary_file *file)
{
	for (uint32_t i = 0; i < file->head->count; i++)
		g_string_free(file->rows[i], TRUE);
	free(file->rows);
	json_decref(file->members);
	fields_free(file->head);
}

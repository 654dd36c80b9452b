/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * summary_reader.c - cut a summary into its members and rows.
 */
#include "summary/summary_reader.h"

#include <string.h>

#define SCHEMA_FAMILY "iotrace-summary/"

const char *summary_table_name(enum summary_table table)
{
	static const char *const names[] = {
		[TABLE_RANKS] = "ranks",         [TABLE_DEVICES] = "devices",
		[TABLE_PROCESSES] = "processes", [TABLE_FILES] = "files",
		[TABLE_SLOWEST] = "slowest",     [TABLE_DATA_OP_TOTALS] = "data_op_totals",
		[TABLE_DATA_OPS] = "data_ops",
	};

	return names[table];
}

static bool is_wanted(const char *key)
{
	static const char *const keys[] = { "schema", "rank",        "capture",
					    "loss",   "attribution", "inferred_bytes",
					    "faults", "syscalls",    NULL };

	return g_strv_contains(keys, key);
}

static void read_member(struct summary_file *file, struct splitter *json)
{
	enum summary_table table = 0;

	while (table < SUMMARY_TABLES && !split_key_is(json, summary_table_name(table)))
		table++;
	if (json_object_get(file->members, json->key->str)) {
		split_fail(json, "\"%s\" comes twice", json->key->str);
	} else if (table < SUMMARY_TABLES && split_enter(json, '[')) {
		json_object_set_new(file->members, json->key->str, json_array());
		while (split_element(json)) {
			split_take(json);
			g_string_append_len(file->rows[table], json->text->str, json->text->len);
			g_string_append_c(file->rows[table], '\n');
		}
	} else if (table < SUMMARY_TABLES || is_wanted(json->key->str)) {
		json_object_set_new(file->members, json->key->str, split_tree(json));
	} else {
		split_skip(json);
	}
}

static int check_schema(const struct summary_file *file, const char *name, struct error *err)
{
	const char *schema = json_string_value(json_object_get(file->members, "schema"));

	if (!schema || !g_str_has_prefix(schema, SCHEMA_FAMILY))
		return error_set(
			err, "%s: not a summary: it has no \"schema\" of " SCHEMA_FAMILY "1", name);
	if (strcmp(schema, SCHEMA_FAMILY "1") != 0)
		return error_set(err, "%s: is %.40s, and this version reads " SCHEMA_FAMILY "1",
				 name, schema);
	return 0;
}

int summary_read(struct summary_file *file, const char *path, struct error *err)
{
	struct splitter json;
	int result = split_open(&json, path, SUMMARY_LIMIT_GIB, err);

	file->members = json_object();
	for (size_t i = 0; i < SUMMARY_TABLES; i++)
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
	if (result == 0)
		result = check_schema(file, document_name(json.document), err);
	split_close(&json);
	return result;
}

int summary_next_row(const struct summary_file *file, enum summary_table table, size_t *place,
		     json_t **row, struct error *err)
{
	const GString *rows = file->rows[table];
	const char *text = rows->str + *place;
	json_error_t fault;

	if (*place >= rows->len)
		return 0;

	size_t length = (const char *)memchr(text, '\n', rows->len - *place) - text;

	*place += length + 1;
	*row = json_loadb(text, length, JSON_ALLOW_NUL | JSON_REJECT_DUPLICATES, &fault);
	return *row ? 1 : error_set(err, "not valid JSON: %s", fault.text);
}

void summary_clear(struct summary_file *file)
{
	json_decref(file->members);
	for (size_t i = 0; i < SUMMARY_TABLES; i++)
		g_string_free(file->rows[i], TRUE);
}

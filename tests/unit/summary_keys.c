/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * summary_keys.c - print every key that the summary's shapes describe, and its JSON type.
 *
 * test_summary_keys.py compares them with the schema and the manual.
 */
#include "summary/shapes.h"

static void print_fields(const char *parent, const struct fields *f);

static void print_shape(const char *path, const struct shape *shape)
{
	struct fields *f = shape_blank(shape);

	print_fields(path, f);
	fields_free(f);
}

static void print_field(const char *path, const struct field *field)
{
	static const char *const types[] = {
		[TYPE_COUNT] = "integer", [TYPE_SIGNED] = "integer", [TYPE_REAL] = "number",
		[TYPE_BOOL] = "boolean",  [TYPE_TEXT] = "string",    [TYPE_STAT] = "object",
		[TYPE_WORDS] = "array",   [TYPE_OBJECT] = "object",  [TYPE_MAP] = "object",
		[TYPE_ROWS] = "array",
	};

	printf("%s %s\n", path, types[field->type]);
	if (field->type == TYPE_OBJECT) {
		print_fields(path, field->members);
	} else if (field->type == TYPE_MAP || field->type == TYPE_ROWS) {
		print_shape(path, field->members->shape);
	} else if (field->type == TYPE_STAT) {
		print_shape(path, &stat_shape);
		printf("%s/histogram array\n", path);
	}
}

static void print_fields(const char *parent, const struct fields *f)
{
	for (uint32_t i = 0; i < f->count; i++) {
		g_autofree char *path = g_strconcat(parent, "/", f->all[i].key, NULL);

		print_field(path, &f->all[i]);
	}
}

int main(void)
{
	print_shape("", &summary_shape);
	return fflush(stdout) != 0;
}

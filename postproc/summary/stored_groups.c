/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * stored_groups.c - a process's row has a group's columns, so it needs only the group's name.
 */
#include "summary/stored_groups.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "model/identity.h"
#include "summary/shapes.h"

static const struct {
	const char *table, *key;
} sources[GROUP_KEY_COUNT] = {
	[BY_KEY_COMM] = { "processes", "comm" },
	[BY_KEY_USER] = { "processes", "uid" },
	[BY_KEY_CGROUP] = { "processes", "cgroup" },
	[BY_KEY_UNIT] = { "processes", "unit" },
	[BY_KEY_MOUNT] = { "mounts", "path" },
	[BY_KEY_CONTAINER] = { "processes", "container" },
};

/* The caller frees it with g_free. */
static char *name_of(const struct fields *row, enum group_key key)
{
	const struct field *field = fields_find(row, sources[key].key);
	const char *title = key == BY_KEY_COMM ? fields_text(row, "title") : NULL;
	char *role = title ? identity_role(title) : NULL;

	if (role || !field->known)
		return role;
	return field->type == TYPE_TEXT ? g_strdup(field->text)
					: g_strdup_printf("%" PRIu64, field->count);
}

/* Leaves the row with a group's fields alone, and adds it to the text of the stored rows. */
static void add_as_group(GString *rows, struct fields *row, const char *name)
{
	struct fields *group = shape_blank(&group_shape);
	struct json_writer w = { 0 };
	char *text;
	size_t length;

	for (uint32_t i = 0; i < group->count; i++) {
		struct field *own = &group->all[i], *from = fields_find(row, own->key);

		if (from && own->rule != SUM_SAME && !own->optional) {
			struct field blank = *own;

			*own = *from;
			*from = blank;
		}
	}
	field_assign(fields_find(group, "name"),
		     &(struct field){ .known = name != NULL, .text = (char *)name });
	w.out = open_memstream(&text, &length);
	jw_object(&w, NULL);
	fields_write(&w, group, NULL);
	jw_object_end(&w);
	fclose(w.out);
	g_string_append_len(rows, text, length);
	free(text);
	fields_free(group);
}

int stored_groups_make(struct summary_file *file, const struct grouping *by, struct error *err)
{
	g_autofree char *wanted = grouping_is_given(by) ? grouping_describe(by) : NULL;
	struct field *groups = fields_find(file->head, "groups");
	GString *rows = file->rows[groups - file->head->all];
	bool any_named = false;
	struct fields *row;
	size_t place = 0;
	int found;

	if (!wanted || g_strcmp0(wanted, fields_text(file->head, "grouped_by")) == 0)
		return 0;
	if (by->named || !sources[by->key].table)
		return error_set(err, "it does not hold these groups, which only its capture can "
				      "tell; make the summary again with the same options");

	const struct field *table = fields_find(file->head, sources[by->key].table);

	g_string_truncate(rows, 0);
	while ((found = summary_next_row(file, table, &place, &row, err)) > 0) {
		g_autofree char *name = name_of(row, by->key);

		any_named |= fields_find(row, "uid") && fields_find(row, "uid")->known;
		add_as_group(rows, row, name);
		fields_free(row);
	}
	if (found < 0)
		return error_wrap(err, "%s", table->key);
	if (!table->known || (place && key_infos[by->key].needs_identity && !any_named))
		return error_set(err,
				 "it cannot be grouped by %s, which its capture did not record",
				 wanted);
	groups->known = true;
	field_assign(fields_find(file->head, "grouped_by"),
		     &(struct field){ .known = true, .text = wanted });
	return 0;
}

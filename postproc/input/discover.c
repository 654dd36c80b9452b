/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * discover.c - expand directories and prefixes.
 */
#include "input/discover.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MAX_FILES 65536U
#define COMPANY 8U
#define CROWD 64U /* files; more are not all kept open */

/* What blktrace, and SystemTap's bulk and rotated modes, put after the name that they are given. */
#define NUMBERED "^(\\.blktrace)?([._](cpu)?[0-9]+)+(\\.gz|\\.zst)?$"
#define BLKTRACE_MARK ".blktrace."

static bool matches(const char *pattern, const char *text)
{
	return g_regex_match_simple(pattern, text, G_REGEX_RAW, 0);
}

static int add_file(GPtrArray *streams, const char *path, bool named, struct reading *reading,
		    struct error *err)
{
	if (streams->len == MAX_FILES)
		return error_set(err, "%s: more than the limit of %u files", path, MAX_FILES);

	struct stream *s = stream_new(path, reading->stop, err);

	if (!s)
		return -1;
	s->named = named;
	g_ptr_array_add(streams, s);
	return 0;
}

static bool is_wanted(const char *name, const char *prefix)
{
	if (!prefix)
		return name[0] != '.';
	return g_str_has_prefix(name, prefix) && matches(NUMBERED, name + strlen(prefix));
}

/* Adds a directory's files; with a prefix, only those that are numbered after it. */
static int add_listed(GPtrArray *streams, const char *directory, const char *prefix,
		      struct reading *reading, struct error *err)
{
	struct dirent **entries;
	int count = scandir(directory, &entries, NULL, versionsort);
	int status = 0;

	if (count < 0)
		return prefix ? 0 : error_set(err, "%s: %s", directory, strerror(errno));
	for (int i = 0; i < count; i++) {
		const char *name = entries[i]->d_name;
		g_autofree char *path = g_build_filename(directory, name, NULL);

		if (status == 0 && is_wanted(name, prefix) &&
		    g_file_test(path, G_FILE_TEST_IS_REGULAR))
			status = add_file(streams, path, prefix != NULL, reading, err);
		free(entries[i]);
	}
	free((void *)entries);
	return status;
}

static int add_path(GPtrArray *streams, const char *path, struct reading *reading,
		    struct error *err)
{
	guint before = streams->len;

	if (strcmp(path, "-") == 0)
		return add_file(streams, path, true, reading, err);
	if (g_file_test(path, G_FILE_TEST_IS_DIR)) {
		if (add_listed(streams, path, NULL, reading, err) < 0)
			return -1;
		return streams->len > before ? 0
					     : error_set(err, "%s: the directory is empty", path);
	}
	if (access(path, F_OK) < 0) {
		g_autofree char *directory = g_path_get_dirname(path);
		g_autofree char *prefix = g_path_get_basename(path);

		if (add_listed(streams, directory, prefix, reading, err) < 0)
			return -1;
	}
	return streams->len > before ? 0 : add_file(streams, path, true, reading, err);
}

static int refuse_twins(const GPtrArray *streams, struct error *err)
{
	g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

	for (guint i = 0; i < streams->len; i++) {
		struct stream *s = streams->pdata[i];
		char *key = g_strdup_printf("%ju:%ju", (uintmax_t)s->stat.st_dev,
					    (uintmax_t)s->stat.st_ino);
		const struct stream *twin = g_hash_table_lookup(seen, key);

		g_hash_table_insert(seen, key, s);
		if (twin && strcmp(twin->name, s->name) == 0)
			return error_set(err, "%s: the same file is given twice", s->name);
		if (twin)
			return error_set(err, "%s: the same file is given twice, first as %s",
					 s->name, twin->name);
	}
	return 0;
}

int files_find(GPtrArray *streams, char *const *paths, size_t count, struct reading *reading,
	       struct error *err)
{
	for (size_t i = 0; i < count; i++)
		if (add_path(streams, paths[i], reading, err) < 0)
			return -1;
	for (guint i = 0; i < streams->len; i++) {
		struct stream *s = streams->pdata[i];

		s->has_company = streams->len > COMPANY;
		s->crowded = streams->len > CROWD;
	}
	return refuse_twins(streams, err);
}

/* Returns the CPU that a name ends with, and how long the name is before it; or -1. */
static int cpu_in_name(const char *name, size_t *stem_length)
{
	const char *mark = g_strrstr(name, BLKTRACE_MARK);

	if (!mark || !matches("^[0-9]{1,4}(\\.gz|\\.zst)?$", mark + strlen(BLKTRACE_MARK)))
		return -1;
	*stem_length = mark - name + strlen(BLKTRACE_MARK);
	return (int)strtol(name + *stem_length, NULL, 10);
}

static void check_set(const char *stem, const GByteArray *given, struct reading *reading)
{
	for (guint cpu = 0;; cpu++) {
		if (cpu < given->len && given->data[cpu])
			continue;

		g_autofree char *path = g_strdup_printf("%s%u", stem, cpu);
		bool exists = g_file_test(path, G_FILE_TEST_IS_REGULAR);

		if (cpu >= given->len && !exists)
			return;
		reading->loss.counts[LOSS_MISSING_FILES]++;
		reading_warn(reading, "%s %s, so CPU %u's events are left out", path,
			     exists ? "was not given" : "is missing", cpu);
	}
}

void files_check_sets(const GPtrArray *streams, struct reading *reading)
{
	g_autoptr(GHashTable) sets = g_hash_table_new_full(g_str_hash, g_str_equal, NULL,
							   (GDestroyNotify)g_byte_array_unref);
	g_autoptr(GPtrArray) stems = g_ptr_array_new_with_free_func(g_free);

	for (guint i = 0; i < streams->len; i++) {
		const struct stream *s = streams->pdata[i];
		size_t stem_length;
		int cpu = cpu_in_name(s->name, &stem_length);

		if (cpu < 0)
			continue;

		g_autofree char *stem = g_strndup(s->name, stem_length);
		GByteArray *given = g_hash_table_lookup(sets, stem);

		if (!given) {
			given = g_byte_array_new();
			g_hash_table_insert(sets, stem, given);
			g_ptr_array_add(stems, g_steal_pointer(&stem));
		}
		while (given->len <= (guint)cpu)
			g_byte_array_append(given, (const guint8 *)"", 1);
		given->data[cpu] = true;
	}
	for (guint i = 0; i < stems->len; i++)
		check_set(stems->pdata[i], g_hash_table_lookup(sets, stems->pdata[i]), reading);
}

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * test_outfile.c - a commit leaves nothing behind, and is undone if it fails halfway.
 */
#include "unit.h"

#include <glib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/outfile.h"

static void a_failed_rename_brings_the_earlier_files_back(void **state)
{
	static const char *const names[] = { "replaced", "new", "blocked" };
	g_autofree char *directory = g_dir_make_tmp(NULL, NULL);
	g_autofree char *text = NULL;
	struct outfile *files[ARRAY_SIZE(names)];
	struct error err;

	(void)state;
	assert_int_equal(chdir(directory), 0);
	assert_true(g_file_set_contents("replaced", "earlier", -1, NULL));
	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		assert_int_equal(outfile_open(&files[i], names[i], (struct outfile_settings){ 0 },
					      NULL, &err),
				 0);
		fputs("later", outfile_stream(files[i]));
	}
	assert_int_equal(mkdir("blocked", 0700), 0);
	assert_int_equal(outfile_commit(files, ARRAY_SIZE(files), &err), -1);
	assert_string_equal(err.text, "blocked: Is a directory");
	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		outfile_free(files[i]);

	assert_true(g_file_get_contents("replaced", &text, NULL, NULL));
	assert_string_equal(text, "earlier");
	assert_int_equal(unlink("replaced"), 0);
	assert_int_equal(rmdir("blocked"), 0);
	assert_int_equal(rmdir(directory), 0); /* nothing else was left */
}

static void a_commit_leaves_no_backup_for_a_kill_to_strand(void **state)
{
	g_autofree char *directory = g_dir_make_tmp(NULL, NULL);
	struct outfile *file;
	struct error err;

	(void)state;
	assert_int_equal(chdir(directory), 0);
	assert_true(g_file_set_contents("replaced", "earlier", -1, NULL));
	assert_int_equal(
		outfile_open(&file, "replaced", (struct outfile_settings){ 0 }, NULL, &err), 0);
	assert_int_equal(outfile_commit(&file, 1, &err), 0);
	assert_int_equal(unlink("replaced"), 0);
	assert_int_equal(rmdir(directory), 0);
	outfile_free(file);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_failed_rename_brings_the_earlier_files_back),
		cmocka_unit_test(a_commit_leaves_no_backup_for_a_kill_to_strand),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

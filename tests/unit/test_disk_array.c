/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * test_disk_array.c - values survive a trip to the temporary file, or the failure is told.
 */
#include "unit.h"

#include <glib.h>
#include <string.h>

#include "base/disk_array.h"

#define MANY 3000000U /* several times what stays in memory */

static void values_outlast_the_cache(void **state)
{
	struct disk_array *a = disk_array_new(g_get_tmp_dir());
	struct error err;

	(void)state;
	for (uint64_t i = 0; i < MANY; i += 7)
		disk_array_set(a, i, ~i);
	for (uint64_t i = MANY + 1000; i--;)
		assert_int_equal(disk_array_get(a, i), i < MANY && i % 7 == 0 ? ~i : 0);
	assert_int_equal(disk_array_check(a, &err), 0);
	disk_array_free(a);
}

static void the_file_is_needed_only_past_the_cache(void **state)
{
	struct disk_array *a = disk_array_new("/dev/null/nowhere");
	struct error err;

	(void)state;
	for (uint64_t i = 0; i < MANY; i++) {
		if (i == 500000)
			assert_int_equal(disk_array_check(a, &err), 0);
		disk_array_set(a, i, 1);
	}
	assert_int_equal(disk_array_check(a, &err), -1);
	assert_non_null(strstr(err.text, "/dev/null/nowhere: temporary file: Not a directory"));
	disk_array_free(a);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(values_outlast_the_cache),
		cmocka_unit_test(the_file_is_needed_only_past_the_cache),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

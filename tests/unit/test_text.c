/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * test_text.c - escaping of names, and human units.
 */
#include "unit.h"

#include "base/alloc.h"
#include "base/text.h"

static void names_are_escaped_only_where_needed(void **state)
{
	static const char *const cases[][3] = {
		/* name, for a file, for a terminal */
		{ "/a b/c\\d\\x1", "/a b/c\\d\\x1", "/a b/c\\d\\x1" },
		{ "caf\xc3\xa9 \xf0\x9f\x92\xbe", "caf\xc3\xa9 \xf0\x9f\x92\xbe",
		  "caf\xc3\xa9 \xf0\x9f\x92\xbe" },
		{ "a\xff", "a\\xff", "a\\xff" },
		{ "a\\xff", "a\\x5cxff", "a\\x5cxff" },
		{ "cut\xe2\x82", "cut\\xe2\\x82", "cut\\xe2\\x82" },
		{ "\xc0\xaf", "\\xc0\\xaf", "\\xc0\\xaf" },               /* overlong */
		{ "\xed\xa0\x80", "\\xed\\xa0\\x80", "\\xed\\xa0\\x80" }, /* a surrogate */
		{ "\x1b[m\n\x7f", "\x1b[m\n\x7f", "\\x1b[m\\x0a\\x7f" },
		{ "\xc2\x9b", "\xc2\x9b", "\\xc2\\x9b" },              /* CSI */
		{ "\xe2\x80\x8f", "\xe2\x80\x8f", "\\xe2\\x80\\x8f" }, /* right-to-left mark */
	};
	g_autoptr(GString) scratch = g_string_new(NULL);

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_string_equal(text_utf8(scratch, cases[i][0]), cases[i][1]);
		assert_string_equal(text_terminal(scratch, cases[i][0]), cases[i][2]);
	}
}

static void no_two_names_become_one(void **state)
{
	static const char alphabet[] = "\\xc35\xc3\xa9";
	const unsigned base = sizeof(alphabet) - 1;
	g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GString) scratch = g_string_new(NULL);

	(void)state;
	for (unsigned number = 1; number < 30000; number++) {
		char name[8] = "", *at = name;

		for (unsigned rest = number; rest; rest = (rest - 1) / base)
			*at++ = alphabet[(rest - 1) % base];

		const char *text = text_utf8(scratch, name);

		assert_true(g_utf8_validate(text, -1, NULL));
		assert_true(g_hash_table_add(seen, g_strdup(text)));
	}
}

static void units_keep_three_digits(void **state)
{
	(void)state;
	assert_string_equal(text_bytes(512).text, "512 B");
	assert_string_equal(text_bytes(4096).text, "4.00 KiB");
	assert_string_equal(text_bytes(100 << 20).text, "100 MiB");
	assert_string_equal(text_bytes(UINT64_MAX).text, "16.0 EiB");
	assert_string_equal(text_duration(9996).text, "10.0 us");
	assert_string_equal(text_duration(999600).text, "1.00 ms");
	assert_string_equal(text_duration(7200000000000).text, "7200 s");
	assert_string_equal(text_count(999).text, "999");
	assert_string_equal(text_count(UINT64_MAX).text, "18,446,744,073,709,551,615");
	assert_string_equal(text_wall_time(86400000000007).text, "1970-01-02T00:00:00.000000007Z");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(names_are_escaped_only_where_needed),
		cmocka_unit_test(no_two_names_become_one),
		cmocka_unit_test(units_keep_three_digits),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

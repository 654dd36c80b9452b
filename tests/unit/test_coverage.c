/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * test_coverage.c - a union of intervals is exact, or says that it may not be.
 */
#include "unit.h"

#include "stats/data/coverage.h"

static void it_equals_a_count_of_instants(void **state)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	bool covered[5100] = { 0 };
	struct coverage c = { 0 };
	uint64_t count = 0;

	(void)state;
	for (int i = 0; i < 500; i++) {
		int start = g_rand_int_range(random, 0, 5000);
		int end = start + g_rand_int_range(random, 0, i % 10 ? 5 : 100);

		for (int t = start; t < end; t++) {
			count += !covered[t];
			covered[t] = true;
		}
		assert_true(coverage_add(&c, start, end));
		assert_int_equal(c.total_ns, count);
	}
	coverage_forget(&c);
}

static void reaching_into_forgotten_time_is_told(void **state)
{
	struct coverage c = { 0 };

	(void)state;
	for (uint64_t i = 1; i <= 3 * COVERAGE_LIMIT; i++)
		assert_true(coverage_add(&c, 10 * i, 10 * i + 1));
	assert_int_equal(c.total_ns, 3 * COVERAGE_LIMIT);
	assert_false(coverage_add(&c, 15, 25));
	assert_true(coverage_add(&c, 0, 100 * COVERAGE_LIMIT));
	assert_int_equal(c.total_ns, 100 * COVERAGE_LIMIT);
	coverage_forget(&c);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(it_equals_a_count_of_instants),
		cmocka_unit_test(reaching_into_forgotten_time_is_told),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

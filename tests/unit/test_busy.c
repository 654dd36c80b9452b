/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * test_busy.c - requests' charges against a count of the nanoseconds that they cover.
 */
#include "unit.h"

#include <glib.h>
#include <stdbool.h>

#include "base/busy.h"

#define SPAN_NS 20000

static void each_request_is_charged_what_it_newly_covers(void **state)
{
	static struct busy busy;
	static bool covered[SPAN_NS + 50];
	g_autoptr(GRand) random = g_rand_new_with_seed(1);

	(void)state;
	for (int i = 0; i < 1000; i++) {
		int start = g_rand_int_range(random, 0, SPAN_NS);
		int end = start + g_rand_int_range(random, 0, 50), fresh = 0;

		for (int ns = start; ns < end; ns++) {
			fresh += !covered[ns];
			covered[ns] = true;
		}
		assert_int_equal(busy_add(&busy, start, end), fresh);
	}
}

static void forgotten_time_is_never_charged_again(void **state)
{
	static struct busy busy;
	const uint64_t count = 5 * BUSY_PERIODS;
	uint64_t total_ns = 0;

	(void)state;
	for (uint64_t i = 0; i < count; i++)
		total_ns += busy_add(&busy, 10 * i, 10 * i + 9);
	assert_int_equal(total_ns, 9 * count);
	assert_in_range(busy_add(&busy, 0, 10 * count), BUSY_PERIODS / 2, count);
	assert_int_equal(busy_add(&busy, 0, 10 * count), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_request_is_charged_what_it_newly_covers),
		cmocka_unit_test(forgotten_time_is_never_charged_again),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * test_leaders.c - a process is named only for weight that is certainly its own.
 */
#include "unit.h"

#include "findings/leaders.h"

static void add(struct leaders *l, uint32_t pid, uint64_t weight)
{
	leaders_add(l, &(struct process){ .serial = pid, .pid = pid }, weight);
}

static void a_heavy_process_is_found_among_many_light_ones(void **state)
{
	struct leaders l = { .total = 0 };

	(void)state;
	for (uint32_t pid = 100; pid < 1100; pid++) {
		add(&l, pid, 2);
		add(&l, 7, 3);
	}
	assert_int_equal(leaders_first(&l, 0.59)->pid, 7);
	assert_null(leaders_first(&l, 0.61));
}

static void the_latest_of_many_equals_is_no_leader(void **state)
{
	struct leaders l = { .total = 0 };

	(void)state;
	assert_null(leaders_first(&l, 0));
	for (uint32_t pid = 100; pid < 1100; pid++)
		add(&l, pid, 1);
	assert_null(leaders_first(&l, 0.01));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_heavy_process_is_found_among_many_light_ones),
		cmocka_unit_test(the_latest_of_many_equals_is_no_leader),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

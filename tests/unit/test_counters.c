/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * test_counters.c - counters keep their areas when their intervals are made longer.
 */
#include "unit.h"

#include "export/counters.h"

#define MS UINT64_C(1000000)

struct areas {
	struct counter_sample last;
	double bytes, busy_ns;
	size_t samples;
};

static void add_up(void *context, const struct counter_sample *sample)
{
	struct areas *a = context;
	double length_ns = (double)(sample->time_ns - a->last.time_ns);

	a->bytes += a->last.read_bytes_per_s * length_ns / 1e9;
	a->busy_ns += a->last.depth * length_ns;
	a->last = *sample;
	a->samples++;
}

static void a_long_capture_has_bounded_samples_that_add_up(void **state)
{
	const uint64_t count = 2 * COUNTER_INTERVAL_LIMIT, period_ns = 23 * MS;
	struct counters *c = counters_new();
	struct areas a = { 0 };

	(void)state;
	counters_add(c, 1, (struct extent){ 3 * MS, 1000003 * MS }, DIRECTION_NONE, 0);
	for (uint64_t i = count; i--;)
		counters_add(c, 1, (struct extent){ i * period_ns, i * period_ns + 7 * MS },
			     DIRECTION_READ, 4096);
	counters_visit(c, add_up, &a);
	assert_true(counters_interval_ns(c) > COUNTER_INTERVAL_NS);
	assert_in_range(a.samples, 1, 2 * COUNTER_INTERVAL_LIMIT);
	assert_int_equal((uint64_t)(a.bytes + 0.5), count * 4096);
	assert_int_equal((uint64_t)(a.busy_ns / MS + 0.5), count * 7 + 1000000);
	assert_true(a.last.depth == 0 && a.last.read_bytes_per_s == 0);
	counters_free(c);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_long_capture_has_bounded_samples_that_add_up),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

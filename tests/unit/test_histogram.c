/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * test_histogram.c - statistics against a sorted sample, also after merging.
 */
#include "unit.h"

#include <glib.h>
#include <math.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/histogram.h"

#define SAMPLES 10000

static int compare(const void *a, const void *b)
{
	return (*(const uint64_t *)a > *(const uint64_t *)b) -
	       (*(const uint64_t *)a < *(const uint64_t *)b);
}

static void assert_near(double value, double expected, double tolerance)
{
	if (!(fabs(value - expected) <= tolerance * expected))
		fail_msg("%.17g is not within %g of %.17g", value, tolerance, expected);
}

static void rounding_moves_a_value_less_than_promised(void **state)
{
	(void)state;
	for (uint64_t value = 0; value < UINT64_MAX - value / 997 - 1; value += value / 997 + 1)
		assert_near(histogram_value(histogram_index(value)), value, 0.008);
	for (unsigned bit = 0; bit < 64; bit++)
		assert_int_equal(histogram_value(histogram_index(1ULL << bit)), 1ULL << bit);
	assert_int_equal(histogram_value(histogram_index(UINT64_MAX)), UINT64_MAX);
}

/* As a reader of the summary would. */
static struct histogram restored(const struct histogram *h)
{
	struct histogram copy = { 0 };

	for (uint32_t i = 0; i < h->length; i++)
		histogram_restore_bucket(&copy, histogram_value(h->first + i), h->buckets[i]);
	histogram_restore(&copy, h->sum, h->min, h->max, histogram_deviation(h));
	return copy;
}

static void merged_parts_match_the_sorted_sample(void **state)
{
	static uint64_t samples[SAMPLES];
	struct histogram parts[4] = { 0 }, whole = { 0 };
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	uint64_t sum = 0;
	double squares = 0;

	(void)state;
	for (size_t i = 0; i < SAMPLES; i++) {
		sum += samples[i] = exp(g_rand_double_range(random, i % 3 * 5, 10 + i % 3 * 7));
		histogram_add(&parts[1 + i % 3], samples[i]); /* the first stays empty */
	}
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		struct histogram copy = restored(&parts[i]);

		histogram_merge(&whole, &copy);
		histogram_clear(&copy);
		histogram_clear(&parts[i]);
	}
	qsort(samples, SAMPLES, sizeof(*samples), compare);
	for (size_t i = 0; i < SAMPLES; i++)
		squares += pow(samples[i] - (double)sum / SAMPLES, 2);

	assert_int_equal(whole.count, SAMPLES);
	assert_int_equal(whole.sum, sum);
	assert_int_equal(whole.min, samples[0]);
	assert_int_equal(whole.max, samples[SAMPLES - 1]);
	assert_near(histogram_deviation(&whole), sqrt(squares / SAMPLES), 1e-9);
	for (unsigned per_mille = 1; per_mille <= 1000; per_mille++) {
		size_t rank = SAMPLES / 1000 * per_mille;

		assert_near(histogram_percentile(&whole, per_mille), samples[rank - 1], 0.008);
	}
	histogram_clear(&whole);
}

static void a_small_spread_of_large_values_is_kept(void **state)
{
	struct histogram h = { 0 };

	(void)state;
	for (int i = 0; i < 1000; i++)
		histogram_add(&h, 1000000000000000 + i % 2 * 6);
	assert_near(histogram_deviation(&h), 3, 1e-12);
	assert_in_range(histogram_percentile(&h, 500), h.min, h.max);
	histogram_clear(&h);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(rounding_moves_a_value_less_than_promised),
		cmocka_unit_test(merged_parts_match_the_sorted_sample),
		cmocka_unit_test(a_small_spread_of_large_values_is_kept),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

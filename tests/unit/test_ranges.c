/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * test_ranges.c - range sets against an array with an owner for each byte.
 */
#include "unit.h"

#include "join/cache/cached_file.h"

#define SPAN 40000
#define PAGE UINT64_C(4096)

struct fixture {
	struct core core;
	struct ranges ranges;
	GTree *set;
};

static int set_up(void **state)
{
	struct fixture *f = *state = xcalloc(1, sizeof(*f));

	handover_init(&f->core.handover, NULL, NULL);
	cached_files_init(&f->core, &f->ranges);
	return 0;
}

static int tear_down(void **state)
{
	struct fixture *f = *state;

	ranges_remove(&f->ranges, &f->set, EXTENT_ALL);
	assert_null(f->set);
	handover_clear(&f->core.handover);
	free(f);
	return 0;
}

/* Puts a range whose run has been handed over, and returns the run's id. */
static uint64_t put(struct fixture *f, struct extent bytes)
{
	struct ref *run = ref_new(&f->core.handover);

	ranges_put(&f->ranges, &f->set, bytes, (struct range_owner){ .run = run });
	handover_op(&f->core.handover, &(struct op){ .kind = OP_PAGE }, run);
	run->pub.node_id = 2 * run->pub.id;
	ref_drop(&f->core.handover, run);
	return f->core.handover.last_id;
}

static void check(struct fixture *f, const uint64_t *ids)
{
	struct extent left = { 0, SPAN }, part;
	const struct range_owner *owner;

	while ((owner = ranges_first(f->set, left, &part))) {
		assert_int_equal(owner->run->pub.node_id, 2 * owner->run->pub.id);
		for (; left.start < part.end; left.start++)
			assert_int_equal(ids[left.start],
					 left.start < part.start ? 0 : owner->run->pub.id);
	}
	for (; left.start < SPAN; left.start++)
		assert_int_equal(ids[left.start], 0);
}

static void each_byte_has_its_latest_owner(void **state)
{
	static uint64_t ids[SPAN];
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	struct fixture *f = *state;

	for (int i = 1; i <= 100000; i++) {
		uint64_t start = g_rand_int_range(random, 0, SPAN), id = 0, had = 0;
		uint64_t size = g_rand_int_range(random, 1, i % 499 ? 6 : 3000);
		struct extent bytes = { start, MIN(start + size, SPAN) };

		for (uint64_t at = bytes.start; at < bytes.end; at++)
			had += ids[at] != 0;
		if (g_rand_int_range(random, 0, 3))
			id = put(f, bytes);
		else
			assert_int_equal(ranges_remove(&f->ranges, &f->set, bytes), had);
		for (uint64_t at = bytes.start; at < bytes.end; at++)
			ids[at] = id;
		if (i % 2000 == 0)
			check(f, ids);
	}
	ranges_remove(&f->ranges, &f->set, EXTENT_ALL);
	assert_int_equal(f->ranges.weight, 0);
}

static void the_parts_of_a_run_stay_one_cause(void **state)
{
	struct fixture *f = *state;
	struct extent part;

	put(f, (struct extent){ 0, 3 });
	for (uint64_t at = 10; at < 1000; at++) {
		put(f, (struct extent){ at, at + 1 });
		if (at == 500)
			ranges_remove(&f->ranges, &f->set, (struct extent){ 1, 2 });
	}

	const struct ref *front = ranges_first(f->set, (struct extent){ 0, 1 }, &part)->run;

	assert_ptr_equal(ranges_first(f->set, (struct extent){ 1, 3 }, &part)->run, front);
}

static void sixteen_million_scattered_pages_fit_and_then_the_oldest_go(void **state)
{
	struct fixture *f = *state;
	struct extent part;
	uint64_t page = 0, evicted;

	for (; page < 1 << 24; page++)
		put(f, extent_of(2 * page * PAGE, PAGE));
	assert_int_equal(ranges_trim(&f->ranges), 0);
	assert_false(f->ranges.forgot_dirty);
	assert_int_equal(ranges_first(f->set, EXTENT_ALL, &part)->run->pub.id, 1);

	for (; page < MAX_RANGES; page++)
		put(f, extent_of(2 * page * PAGE, PAGE));
	evicted = ranges_trim(&f->ranges);
	assert_in_range(evicted, 1, MAX_RANGES - (1 << 24));
	assert_true(f->ranges.forgot_dirty && !f->ranges.forgot_unread);
	assert_int_equal(ranges_first(f->set, EXTENT_ALL, &part)->run->pub.id, evicted + 1);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(each_byte_has_its_latest_owner),
		TEST(the_parts_of_a_run_stay_one_cause),
		TEST(sixteen_million_scattered_pages_fit_and_then_the_oldest_go),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

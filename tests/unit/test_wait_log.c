/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * test_wait_log.c - each instant of an operation goes to one reason.
 */
#include "unit.h"

#include "join/task/wait_log.h"

static struct timing divide(const struct wait *waits, size_t count, struct extent time)
{
	struct wait_log log = { 0 };
	struct wait_storage storage;
	struct timing timing = { 0 };
	uint32_t room = 100;

	wait_log_init(&log, &storage, &room, &timing, time.start);
	for (size_t i = 0; i < count; i++)
		wait_log_add(&log, &waits[i]);
	wait_log_divide(&log, time, false);
	wait_log_clear(&log);
	assert_int_equal(room, 100);
	return timing;
}

/* The first runs from 100 to 130, and the second from 120 to 160, in an operation of 1000. */
static void check_pair(enum reason first, enum reason second)
{
	const struct wait waits[] = { { .time = { 100, 130 }, .reason = first },
				      { .time = { 120, 160 }, .reason = second } };
	struct timing timing = divide(waits, 2, (struct extent){ 0, 1000 });
	uint64_t reasons_ns[REASON_COUNT] = { [REASON_UNEXPLAINED] = 940 };
	uint64_t parts_ns[PART_COUNT] = { [PART_OTHER] = 940 };
	enum reason top = reason_rank(first) > reason_rank(second) ? first : second;
	enum reason other = top == first ? second : first;

	reasons_ns[first] += 20;
	reasons_ns[second] += 30;
	reasons_ns[top] += 10;
	assert_memory_equal(timing.reasons_ns, reasons_ns, sizeof(reasons_ns));
	parts_ns[reason_part(first)] += 20;
	parts_ns[reason_part(second)] += 30;
	parts_ns[reason_part(reason_part(top) == PART_OTHER ? other : top)] += 10;
	assert_memory_equal(timing.breakdown_ns, parts_ns, sizeof(parts_ns));
}

static void an_overlap_goes_to_the_higher_rank(void **state)
{
	(void)state;
	for (int first = 0; first < REASON_COUNT; first++)
		for (int second = 0; second < REASON_COUNT; second++)
			check_pair(first, second);
}

static void a_bio_is_queued_until_its_issue_and_counts_only_within_the_call(void **state)
{
	const struct wait wait = { .time = { 50, 400 },
				   .reason = REASON_DATA,
				   .foreign = true,
				   .kind = WAIT_BIO,
				   .bio.issue_ns = 130 };
	struct timing timing = divide(&wait, 1, (struct extent){ 100, 300 });

	(void)state;
	assert_int_equal(timing.reasons_ns[REASON_QUEUED], 30);
	assert_int_equal(timing.reasons_ns[REASON_DATA], 170);
	assert_int_equal(timing.foreign_wait_ns, 200);
	assert_int_equal(timing.wait_count, 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_overlap_goes_to_the_higher_rank),
		cmocka_unit_test(a_bio_is_queued_until_its_issue_and_counts_only_within_the_call),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

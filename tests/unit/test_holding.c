/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * test_holding.c - the readers hold only so much back to put it in order, and say what that cost.
 */
#include "unit.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "input/blktrace/blktrace_file.h"
#include "input/capture/frame.h"
#include "input/input.h"

static void store(uint8_t *at, uint64_t value, unsigned bytes)
{
	for (; bytes--; value >>= 8)
		*at++ = value & 0xff;
}

static FILE *scratch_file(void)
{
	return fdopen(memfd_create("input", 0), "w");
}

static struct input *open_scratch(FILE *file)
{
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fileno(file));
	struct input *in = NULL;
	struct error err;

	assert_int_equal(fflush(file), 0);
	assert_int_equal(input_open(&in, &path, 1, NULL, &err), 0);
	return in;
}

/* 320 MiB of frames from two CPUs, each with one THROTTLE record, and no control stream. */
static void frames_without_watermarks_leave_before_the_end(void **state)
{
	static uint8_t frame[FRAME_MAX_BYTES] = FRAME_MAGIC "\1\0\70";
	const unsigned count = 5120;
	FILE *file = scratch_file();

	(void)state;
	store(frame + 8, sizeof(frame), 4);
	frame[FRAME_HEADER_BYTES] = 49;
	for (unsigned n = 0; n < count; n++) {
		store(frame + 24, n % 2, 4);
		store(frame + 28, n / 2, 4);
		store(frame + 32, 1000 + n, 8);
		store(frame + 12, frame_checksum(frame, sizeof(frame)), 4);
		fwrite(frame, 1, sizeof(frame), file);
	}

	struct input *in = open_scratch(file);
	const struct event *ev;
	struct error err;
	unsigned seen = 0;

	while (input_next(in, &ev, &err) > 0) {
		if (ev->kind != EVENT_THROTTLE)
			continue;
		assert_true(seen || input_progress(in) < 257.0 / 320);
		assert_int_equal(ev->time_ns, seen++);
	}
	assert_int_equal(seen, count);
	input_free(in);
	fclose(file);
}

static void write_issues(FILE *file, unsigned cpu, unsigned count)
{
	uint8_t record[BLK_HEADER_BYTES_V7] = "\7tae";

	store(record + 28, 7, 4);
	store(record + 40, cpu, 4);
	for (unsigned n = 0; n < count; n++) {
		store(record + 4, n + 1, 4);
		store(record + 8, n * 10000000ULL + cpu, 8);
		fwrite(record, 1, sizeof(record), file);
	}
}

static void long_files_joined_by_cat_are_reported_and_not_misordered(void **state)
{
	const unsigned first = (1 << 20) + 5000, second = 10000;
	FILE *file = scratch_file();

	(void)state;
	write_issues(file, 0, first);
	write_issues(file, 1, second);

	struct input *in = open_scratch(file);
	const struct event *ev;
	struct error err;
	uint64_t seen = 0, last_ns = 0;

	while (input_next(in, &ev, &err) > 0) {
		assert_true(ev->time_ns >= last_ns);
		last_ns = ev->time_ns;
		seen += ev->kind == EVENT_RQ_ISSUE;
	}
	assert_in_range(input_loss(in)->counts[LOSS_LATE_RECORDS], 4000, 6000);
	assert_int_equal(seen + input_loss(in)->counts[LOSS_LATE_RECORDS], first + second);
	assert_non_null(strstr(input_warnings(in)[0], "joined from per-CPU files"));
	input_free(in);
	fclose(file);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(frames_without_watermarks_leave_before_the_end),
		cmocka_unit_test(long_files_joined_by_cat_are_reported_and_not_misordered),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

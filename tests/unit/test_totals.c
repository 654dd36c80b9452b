/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * test_totals.c - full tables evict rows, and lose no bytes.
 */
#include "unit.h"

#include "summary/totals.h"

#define FILES (MAX_FILE_ROWS + 1000)
#define HEAVY_BYTES 1000000

static void add_read(struct totals *t, uint64_t number, int64_t bytes)
{
	struct process process = { .serial = number, .pid = number };
	struct file file = { .id.ino = number, .path = "/f" };
	struct op_ref self = { 0 };

	totals_add(t,
		   &(struct op){ .kind = OP_CALL,
				 .self = &self,
				 .process = &process,
				 .file = &file,
				 .call = { .call = CALL_READ, .op = IO_READ, .result = bytes } });
}

static void light_rows_are_folded_into_the_other_row(void **state)
{
	struct join *join = join_new(NULL, NULL);
	static struct loss none;
	struct source source = { .join = join, .input_loss = &none, .consumers_loss = &none };
	struct totals *t = totals_new(&source);

	(void)state;
	for (uint64_t number = 1; number <= FILES; number++)
		add_read(t, number, number == MAX_FILE_ROWS - 5 ? HEAVY_BYTES : 1);
	totals_finish(t, 0);

	uint64_t file_bytes = t->other_files.io.read_bytes;
	uint64_t process_bytes = t->other_processes.io.read_bytes;

	for (size_t i = 0; i < t->file_count; i++)
		file_bytes += t->files[i]->io.read_bytes;
	for (size_t i = 0; i < t->process_count; i++)
		process_bytes += t->processes[i]->io.read_bytes;
	assert_int_equal(file_bytes, FILES - 1 + HEAVY_BYTES);
	assert_int_equal(process_bytes, FILES - 1 + HEAVY_BYTES);
	assert_int_equal(t->files[0]->io.read_bytes, HEAVY_BYTES);
	assert_int_equal(t->processes[0]->io.read_bytes, HEAVY_BYTES);
	assert_in_range(t->file_count, 1, MAX_FILE_ROWS);
	assert_in_range(t->process_count, 1, MAX_PROCESS_ROWS);
	assert_int_equal(t->loss.counts[LOSS_EVICTED_FILE_ROWS], FILES - t->file_count);
	assert_int_equal(t->loss.counts[LOSS_EVICTED_PROCESS_ROWS], FILES - t->process_count);
	assert_true(loss_complete(&t->loss));
	totals_free(t);
	join_free(join);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(light_rows_are_folded_into_the_other_row),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * loss.c - everything that a capture is known to lack, as one list of counters.
 */
#include "select/loss.h"

#include "base/text.h"

static const struct {
	const char *name;
	const char *noun, *fate; /* "3 frames missing"; the noun is NULL for a yes or no */
} counters[LOSS_COUNT] = {
	[LOSS_DROPPED_RECORDS] = { "dropped_records", "record", "dropped by the tracer" },
	[LOSS_MISSING_RECORDS] = { "missing_records", "record", "missing" },
	[LOSS_MISSING_FRAMES] = { "missing_frames", "frame", "missing" },
	[LOSS_MISSING_FILES] = { "missing_files", "per-CPU file", "missing" },
	[LOSS_REPEATED_FRAMES] = { "repeated_frames", "frame", "repeated" },
	[LOSS_REPEATED_RECORDS] = { "repeated_records", "record", "repeated" },
	[LOSS_LATE_RECORDS] = { "late_records", "record", "out of order" },
	[LOSS_DAMAGED_BYTES] = { "damaged_bytes", "byte", "damaged" },
	[LOSS_UNKNOWN_RECORDS] = { "unknown_records", "record", "of an unknown kind" },
	[LOSS_SKIPPED_PROBES] = { "skipped_probes", "probe", "skipped" },
	[LOSS_OVERFLOWS] = { "overflows", "overflow", "in the tracer" },
	[LOSS_UNSUPPORTED_CALLS] = { "unsupported_calls", "call", "not decoded" },
	[LOSS_EVICTED_OPERATIONS] = { "evicted_operations", "operation", "given up on" },
	[LOSS_IGNORED_EVENTS] = { "ignored_events", "event", "of too many devices ignored" },
	[LOSS_MISSING_START] = { "missing_start", NULL, "its start is missing" },
	[LOSS_MISSING_END] = { "missing_end", NULL, "no end record" },
	[LOSS_FOREIGN_BYTES] = { .name = "foreign_bytes" },
	[LOSS_UNMATCHED_COMPLETIONS] = { .name = "unmatched_completions" },
	[LOSS_INCOMPLETE_CALLS] = { .name = "incomplete_calls" },
	[LOSS_INCOMPLETE_REQUESTS] = { .name = "incomplete_requests" },
	[LOSS_EVICTED_FILES] = { .name = "evicted_files" },
	[LOSS_EVICTED_THREADS] = { .name = "evicted_threads" },
	[LOSS_EVICTED_RANGES] = { .name = "evicted_ranges" },
	[LOSS_EVICTED_FILE_ROWS] = { .name = "evicted_file_rows" },
	[LOSS_EVICTED_PROCESS_ROWS] = { .name = "evicted_process_rows" },
	[LOSS_RECORDS_MADE] = { .name = "records_made" },
	[LOSS_RECORDS_RECEIVED] = { .name = "records_received" },
};

struct loss loss_so_far(const struct source *source)
{
	const struct input_loss *input = source->input_loss;
	const struct join_loss *join = join_loss(source->join);

	return (struct loss){ {
		[LOSS_DROPPED_RECORDS] = input->dropped_records,
		[LOSS_MISSING_RECORDS] = input->missing_records,
		[LOSS_MISSING_FRAMES] = input->missing_frames,
		[LOSS_MISSING_FILES] = input->missing_files,
		[LOSS_REPEATED_FRAMES] = input->repeated_frames,
		[LOSS_REPEATED_RECORDS] = input->repeated_records,
		[LOSS_LATE_RECORDS] = input->late_records,
		[LOSS_DAMAGED_BYTES] = input->damaged_bytes,
		[LOSS_UNKNOWN_RECORDS] = input->unknown_records,
		[LOSS_SKIPPED_PROBES] = input->skipped_probes,
		[LOSS_OVERFLOWS] = input->overflows,
		[LOSS_UNSUPPORTED_CALLS] = input->unsupported_calls,
		[LOSS_EVICTED_OPERATIONS] = join->evicted_operations,
		[LOSS_IGNORED_EVENTS] = join->ignored_events,
		[LOSS_MISSING_START] = input->missing_start,
		[LOSS_MISSING_END] = input->missing_end,
		[LOSS_FOREIGN_BYTES] = input->foreign_bytes,
		[LOSS_UNMATCHED_COMPLETIONS] = join->unmatched_completions,
		[LOSS_INCOMPLETE_CALLS] = join->incomplete_calls,
		[LOSS_INCOMPLETE_REQUESTS] = join->incomplete_requests,
		[LOSS_EVICTED_FILES] = join->evicted_files,
		[LOSS_EVICTED_THREADS] = join->evicted_threads,
		[LOSS_EVICTED_RANGES] = join->evicted_ranges,
		[LOSS_RECORDS_MADE] = input->records_made,
		[LOSS_RECORDS_RECEIVED] = input->records_received,
	} };
}

bool loss_complete(const struct loss *loss)
{
	for (int i = 0; i < LOSS_HARMLESS; i++)
		if (loss->counts[i])
			return false;
	return true;
}

const char *loss_name(enum loss_counter counter)
{
	return counters[counter].name;
}

void loss_describe(const struct loss *loss, GString *out)
{
	const char *separator = "";

	for (int i = 0; i < LOSS_HARMLESS; i++) {
		uint64_t count = loss->counts[i];

		if (!count)
			continue;
		g_string_append(out, separator);
		if (counters[i].noun)
			g_string_append_printf(out, "%s %s%s ", text_count(count).text,
					       counters[i].noun, count == 1 ? "" : "s");
		g_string_append(out, counters[i].fate);
		separator = ", ";
	}
}

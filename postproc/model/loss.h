/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * loss.h - the table of counters for everything that a capture is known to lack.
 *
 * iotrace-summary(5) says what each one counts.
 */
#ifndef MODEL_LOSS_H
#define MODEL_LOSS_H

#include <glib.h>
#include <stdbool.h>

#include "model/cap_table.h"
#include "model/capture_info.h"

/* clang-format off */
/*
 * Identifier, key, and whether a count makes a capture incomplete. If it does, the words for it
 * follow, as in "3 frames missing"; the noun is NULL for a counter that is only ever 0 or 1.
 */
#define LOSS_TABLE(ROW) \
	ROW(DROPPED_RECORDS, "dropped_records", HARMFUL("record", "dropped by the tracer")) \
	ROW(MISSING_RECORDS, "missing_records", HARMFUL("record", "missing")) \
	ROW(MISSING_FRAMES, "missing_frames", HARMFUL("frame", "missing")) \
	ROW(MISSING_FILES, "missing_files", HARMFUL("per-CPU file", "missing")) \
	ROW(REPEATED_FRAMES, "repeated_frames", HARMFUL("frame", "repeated")) \
	ROW(REPEATED_RECORDS, "repeated_records", HARMFUL("record", "repeated")) \
	ROW(LATE_RECORDS, "late_records", HARMFUL("record", "out of order")) \
	ROW(DAMAGED_BYTES, "damaged_bytes", HARMFUL("byte", "damaged")) \
	ROW(UNKNOWN_RECORDS, "unknown_records", HARMFUL("record", "of an unknown kind")) \
	ROW(SKIPPED_PROBES, "skipped_probes", HARMFUL("probe", "skipped")) \
	ROW(OVERFLOWS, "overflows", HARMFUL("overflow", "in the tracer")) \
	ROW(UNSUPPORTED_CALLS, "unsupported_calls", HARMFUL("call", "not decoded")) \
	ROW(EVICTED_OPERATIONS, "evicted_operations", HARMFUL("operation", "given up on")) \
	ROW(IGNORED_EVENTS, "ignored_events", HARMFUL("event", "of too many devices ignored")) \
	ROW(MISSING_START, "missing_start", HARMFUL(NULL, "its start is missing")) \
	ROW(MISSING_END, "missing_end", HARMFUL(NULL, "no end record")) \
	ROW(FOREIGN_BYTES, "foreign_bytes", HARMLESS) \
	ROW(UNMATCHED_COMPLETIONS, "unmatched_completions", HARMLESS) \
	ROW(INCOMPLETE_CALLS, "incomplete_calls", HARMLESS) \
	ROW(INCOMPLETE_REQUESTS, "incomplete_requests", HARMLESS) \
	ROW(EVICTED_FILES, "evicted_files", HARMLESS) \
	ROW(EVICTED_THREADS, "evicted_threads", HARMLESS) \
	ROW(EVICTED_RANGES, "evicted_ranges", HARMLESS) \
	ROW(EVICTED_FILE_ROWS, "evicted_file_rows", HARMLESS) \
	ROW(EVICTED_PROCESS_ROWS, "evicted_process_rows", HARMLESS) \
	ROW(EVICTED_GROUP_ROWS, "evicted_group_rows", HARMLESS) \
	ROW(RECORDS_MADE, "records_made", HARMLESS, .unknown_with = LACKS_RECORD_COUNTS) \
	ROW(RECORDS_RECEIVED, "records_received", HARMLESS, .unknown_with = LACKS_RECORD_COUNTS)
/* clang-format on */

#define LOSS_NUMBER(id, ...) LOSS_##id,
enum loss_counter {
	LOSS_TABLE(LOSS_NUMBER)
};

#define LOSS_COUNT TABLE_ROWS(LOSS_TABLE)

struct loss {
	uint64_t counts[LOSS_COUNT];
	uint64_t caps[CAP_COUNT]; /* how often each was reached */
};

/* Its key in the summary. */
const char *loss_name(enum loss_counter counter);

/* Whether a count makes a capture incomplete. */
bool loss_harms(enum loss_counter counter);

/* Whether the capture's format can tell this count. */
bool loss_known(enum loss_counter counter, const struct capture_info *info);

bool loss_complete(const struct loss *loss);

/* Appends why a capture is not complete: "3 frames missing, no end record". */
void loss_describe(const struct loss *loss, GString *out);

#endif

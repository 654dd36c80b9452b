/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * loss.h - everything that a capture is known to lack, as one list of counters.
 */
#ifndef SELECT_LOSS_H
#define SELECT_LOSS_H

#include <glib.h>

#include "select/consumer.h"

enum loss_counter {
	LOSS_DROPPED_RECORDS,
	LOSS_MISSING_RECORDS,
	LOSS_MISSING_FRAMES,
	LOSS_MISSING_FILES,
	LOSS_REPEATED_FRAMES,
	LOSS_REPEATED_RECORDS,
	LOSS_LATE_RECORDS,
	LOSS_DAMAGED_BYTES,
	LOSS_UNKNOWN_RECORDS,
	LOSS_SKIPPED_PROBES,
	LOSS_OVERFLOWS,
	LOSS_UNSUPPORTED_CALLS,
	LOSS_EVICTED_OPERATIONS,
	LOSS_IGNORED_EVENTS,
	LOSS_MISSING_START,
	LOSS_MISSING_END,

	/* The rest leave a capture complete. */
	LOSS_HARMLESS,
	LOSS_FOREIGN_BYTES = LOSS_HARMLESS,
	LOSS_UNMATCHED_COMPLETIONS,
	LOSS_INCOMPLETE_CALLS,
	LOSS_INCOMPLETE_REQUESTS,
	LOSS_EVICTED_FILES,
	LOSS_EVICTED_THREADS,
	LOSS_EVICTED_RANGES,
	LOSS_EVICTED_FILE_ROWS, /* the totals count these two */
	LOSS_EVICTED_PROCESS_ROWS,
	LOSS_RECORDS_MADE,
	LOSS_RECORDS_RECEIVED,
	LOSS_COUNT
};

struct loss {
	uint64_t counts[LOSS_COUNT];
};

struct loss loss_so_far(const struct source *source);

bool loss_complete(const struct loss *loss);

/* Its key in the summary. */
const char *loss_name(enum loss_counter counter);

/* Appends why a capture is not complete: "3 frames missing, no end record". */
void loss_describe(const struct loss *loss, GString *out);

#endif

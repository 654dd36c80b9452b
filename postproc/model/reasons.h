/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * reasons.h - the table of reasons for which a call takes time.
 */
#ifndef MODEL_REASONS_H
#define MODEL_REASONS_H

#include <stdint.h>

#include "model/table_macros.h"

/* clang-format off */
/*
 * The released split of a call's time, breakdown_ns, which gains no parts: identifier, key, and
 * whether it is time spent waiting for a device.
 */
#define PART_TABLE(ROW) \
	ROW(THROTTLED, "throttled", false) \
	ROW(FLUSH,     "flush",     true) \
	ROW(JOURNAL,   "journal",   true) \
	ROW(DATA,      "data",      true) \
	ROW(QUEUED,    "queued",    true) \
	ROW(OTHER,     "other",     false)

/*
 * Identifier, key, rank and part. Where waits overlap, the time goes to the reason of the highest
 * rank, and no two have the same. Time without a wait is UNEXPLAINED. A new reason has the part
 * OTHER, which takes no time from any other part, whatever its rank.
 */
#define REASON_TABLE(ROW) \
	ROW(DIRTY_LIMIT, "dirty_limit", 50, THROTTLED) \
	ROW(QUEUED,      "queued",      10, QUEUED) \
	ROW(DATA,        "data",        20, DATA) \
	ROW(FLUSH,       "flush",       40, FLUSH) \
	ROW(JOURNAL,     "journal",     30, JOURNAL) \
	ROW(UNEXPLAINED, "unexplained",  0, OTHER)
/* clang-format on */

#define PART_NUMBER(id, ...) PART_##id,
enum part {
	PART_TABLE(PART_NUMBER)
};

#define REASON_NUMBER(id, ...) REASON_##id,
enum reason {
	REASON_TABLE(REASON_NUMBER)
};

#define PART_COUNT TABLE_ROWS(PART_TABLE)
#define REASON_COUNT TABLE_ROWS(REASON_TABLE)

const char *part_name(enum part part);

/* The sum of the parts that are time spent waiting for a device. */
uint64_t parts_device_ns(const uint64_t breakdown_ns[PART_COUNT]);

const char *reason_name(enum reason reason);
unsigned reason_rank(enum reason reason);
enum part reason_part(enum reason reason);

#endif

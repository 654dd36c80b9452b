/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * reasons.h - the table of reasons for which a call takes time.
 */
#ifndef MODEL_REASONS_H
#define MODEL_REASONS_H

#include <stdint.h>

#include "model/table_macros.h"

/* clang-format off */
/* The released split of a call's time, breakdown_ns, which gains no parts: identifier and key. */
#define PART_TABLE(ROW) \
	ROW(THROTTLED, "throttled") \
	ROW(FLUSH,     "flush") \
	ROW(JOURNAL,   "journal") \
	ROW(DATA,      "data") \
	ROW(QUEUED,    "queued") \
	ROW(OTHER,     "other")

/*
 * Identifier, key, rank and part. Where waits overlap, the time goes to the reason of the highest
 * rank, and no two have the same. A new reason has the part OTHER, which takes no time from any
 * other part, whatever its rank.
 */
#define REASON_TABLE(ROW) \
	ROW(CPU,            "cpu",             1, OTHER) \
	ROW(CPU_WAIT,       "cpu_wait",        2, OTHER) \
	ROW(RECLAIM,        "reclaim",        55, OTHER) \
	ROW(DIRTY_LIMIT,    "dirty_limit",    50, THROTTLED) \
	ROW(IO_LIMIT,       "io_limit",       45, OTHER) \
	ROW(QUEUED,         "queued",         10, QUEUED) \
	ROW(DATA,           "data",           20, DATA) \
	ROW(FLUSH,          "flush",          40, FLUSH) \
	ROW(JOURNAL,        "journal",        30, JOURNAL) \
	ROW(PAGE_WRITEBACK, "page_writeback",  5, OTHER) \
	ROW(LOCK,           "lock",           52, OTHER) \
	ROW(FROZEN,         "frozen",         53, OTHER) \
	ROW(NETWORK,        "network",         3, OTHER) \
	ROW(FUSE,           "fuse",            4, OTHER) \
	ROW(UNEXPLAINED,    "unexplained",     0, OTHER)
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

const char *reason_name(enum reason reason);
unsigned reason_rank(enum reason reason);
enum part reason_part(enum reason reason);

/* The reasons that a capture with these layers and hooks can tell, as a bit for each. */
uint32_t reasons_known(uint32_t layers, uint64_t hooks);

/* The time that was spent waiting for devices. */
static inline uint64_t reasons_device_ns(const uint64_t *reasons_ns)
{
	return reasons_ns[REASON_QUEUED] + reasons_ns[REASON_DATA] + reasons_ns[REASON_FLUSH] +
	       reasons_ns[REASON_JOURNAL];
}

/* For loops that run several times a call. */
#define EACH_REASON_UNROLLED _Pragma("GCC unroll 16")

static inline void reasons_add(uint64_t *restrict sums_ns, const uint64_t *restrict reasons_ns)
{
	EACH_REASON_UNROLLED
	for (enum reason reason = 0; reason < REASON_COUNT; reason++)
		sums_ns[reason] += reasons_ns[reason];
}

/* Of equals, the one of the higher rank. */
static inline enum reason reasons_largest(const uint64_t *reasons_ns)
{
	enum reason top = REASON_UNEXPLAINED;

	EACH_REASON_UNROLLED
	for (enum reason r = 0; r < REASON_COUNT; r++) {
		if (reasons_ns[r] > reasons_ns[top] ||
		    (reasons_ns[r] && reasons_ns[r] == reasons_ns[top] &&
		     reason_rank(r) > reason_rank(top)))
			top = r;
	}
	return top;
}

#endif

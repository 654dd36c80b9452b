/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * reasons.c - the rows of the table of reasons.
 */
#include "model/reasons.h"

#include <stdbool.h>

#define PART_INFO(id, ...) [PART_##id] = { __VA_ARGS__ },
static const struct {
	const char *name;
	bool on_device;
} parts[] = { PART_TABLE(PART_INFO) };

#define REASON_INFO(id, name, rank, part) [REASON_##id] = { name, rank, PART_##part },
static const struct {
	const char *name;
	unsigned rank;
	enum part part;
} reasons[] = { REASON_TABLE(REASON_INFO) };

/* Two reasons of one rank would both be given the time in which they overlap. */
#define RANK_BIT_SUM(id, name, rank, part)                                                         \
	+(1ULL << (rank)) /* NOLINT(bugprone-macro-parentheses) */
#define RANK_BIT_UNION(id, name, rank, part) | (1ULL << (rank))
_Static_assert((0 REASON_TABLE(RANK_BIT_SUM)) == (0 REASON_TABLE(RANK_BIT_UNION)),
	       "ranks are distinct, and below 64");

const char *part_name(enum part part)
{
	return parts[part].name;
}

uint64_t parts_device_ns(const uint64_t breakdown_ns[PART_COUNT])
{
	uint64_t sum_ns = 0;

	for (int part = 0; part < PART_COUNT; part++)
		sum_ns += parts[part].on_device ? breakdown_ns[part] : 0;
	return sum_ns;
}

const char *reason_name(enum reason reason)
{
	return reasons[reason].name;
}

unsigned reason_rank(enum reason reason)
{
	return reasons[reason].rank;
}

enum part reason_part(enum reason reason)
{
	return reasons[reason].part;
}

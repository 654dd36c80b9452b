/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * reasons.c - the rows of the table of reasons.
 */
#include "model/reasons.h"

#include "model/layers.h"

#define PART_NAME(id, name) [PART_##id] = (name),
static const char *const part_names[] = { PART_TABLE(PART_NAME) };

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
	return part_names[part];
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

uint32_t reasons_known(uint32_t layers, uint64_t hooks)
{
	uint32_t known = 1U << REASON_UNEXPLAINED, limit = 1U << REASON_IO_LIMIT;

	if (!(layers & LAYER_SYSCALL))
		return 0;
	if (hooks >> HOOK_SWITCH & 1)
		return (1U << REASON_COUNT) - 1;
	if (layers & LAYER_BLOCK)
		known |= 1U << REASON_QUEUED | 1U << REASON_DATA | 1U << REASON_FLUSH |
			 (hooks >> HOOK_IO_LIMIT & 1 ? limit : 0);
	if (hooks >> HOOK_RPC & 1)
		known |= 1U << REASON_NETWORK;
	if (layers & (LAYER_BLOCK | LAYER_JOURNAL))
		known |= 1U << REASON_JOURNAL;
	return hooks >> HOOK_THROTTLE & 1 ? known | 1U << REASON_DIRTY_LIMIT : known;
}

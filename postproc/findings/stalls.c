/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * stalls.c - a call's stalls are its listed sleeps, and the bios that were slow all by themselves.
 */
#include "findings/stalls.h"

#include "findings/crowding.h"
#include "findings/sleep_labels.h"

/* No working disk takes so long over so little, with nothing else to do. */
#define SLOW_BIO_NS 100000000U
#define SMALL_BIO_BYTES 1048576U
#define FEW_BIOS 8U

static struct stall *stall_of(struct stalls *stalls, enum obstacle obstacle)
{
	if (!stalls->all)
		stalls->all = g_array_new(FALSE, FALSE, sizeof(struct stall));
	for (size_t i = 0; i < stalls->all->len; i++) {
		if (g_array_index(stalls->all, struct stall, i).obstacle == obstacle)
			return &g_array_index(stalls->all, struct stall, i);
	}
	g_array_append_vals(stalls->all, &(struct stall){ .obstacle = obstacle }, 1);
	return &g_array_index(stalls->all, struct stall, stalls->all->len - 1);
}

static void describe(struct stall *stall, const struct op *op, const struct sleep_wait *sleep)
{
	GString *words = g_string_new(NULL), *holders = g_string_new(NULL);
	const struct timing *timing = &op->call.timing;

	label_obstacle(words, sleep);
	label_holders(holders, sleep, op_path(op));
	g_free(stall->words);
	g_free(stall->holders);
	stall->words = g_string_free(words, FALSE);
	stall->holders = g_string_free(holders, FALSE);
	stall->call = op->call.call;
	stall->device = timing->wait_count ? timing->waits->bio.ahead_device : NULL;
}

static void add(struct stall *stall, const struct op *op, const struct sleep_wait *longest,
		uint64_t ns)
{
	if (ns >= stall->calls.worst_ns)
		describe(stall, op, longest);
	usage_add(&stall->calls, 0, ns, op->self->id);
	leaders_add(&stall->victims, op->process, ns);
}

static void count_obstacle(struct stall *stall, const struct op *op)
{
	const struct timing *timing = &op->call.timing;
	const struct sleep_wait *longest = NULL;
	uint64_t ns = 0;

	for (uint32_t i = 0; i < timing->sleep_count; i++) {
		const struct sleep_wait *sleep = &timing->sleeps[i].sleep;

		if (sleep->obstacle != stall->obstacle)
			continue;
		if (!longest || sleep->ns > longest->ns)
			longest = sleep;
		ns += sleep->ns;
		stall->sleeps += sleep->count;
		leaders_add(&stall->culprits, sleep_culprit(sleep), sleep->ns);
	}
	if (longest)
		add(stall, op, longest, ns);
}

/* Whether the call's few bios were small, and met no others. */
static bool had_little_to_wait_for(const struct timing *timing)
{
	uint64_t bytes = 0;

	for (uint32_t i = 0; i < timing->wait_count; i++) {
		if (i == FEW_BIOS || crowding_ahead(&timing->waits[i]) != CROWD_NONE)
			return false;
		bytes += timing->waits[i].bio.size_bytes;
	}
	return timing->wait_count && bytes <= SMALL_BIO_BYTES;
}

static void count_slow_bios(struct stalls *stalls, const struct op *op, enum obstacle obstacle)
{
	const struct timing *timing = &op->call.timing;
	uint64_t ns = timing->reasons_ns[obstacle_reason(obstacle)];

	if (ns >= (uint64_t)SLOW_BIO_NS * timing->wait_count && had_little_to_wait_for(timing) &&
	    !timing_longest_sleep(timing, obstacle_reason(obstacle)))
		add(stall_of(stalls, obstacle), op, &(struct sleep_wait){ .obstacle = obstacle },
		    ns);
}

void stalls_count(struct stalls *stalls, const struct op *call)
{
	const struct timing *timing = &call->call.timing;
	uint64_t seen = 0;
	_Static_assert(OBSTACLE_COUNT <= 64, "each is a bit");

	for (uint32_t i = 0; i < timing->sleep_count; i++) {
		enum obstacle obstacle = timing->sleeps[i].sleep.obstacle;

		if (!(seen >> obstacle & 1) && !stall_is_ordinary(&call->call, obstacle))
			count_obstacle(stall_of(stalls, obstacle), call);
		seen |= UINT64_C(1) << obstacle;
	}
	if (call->end_ns - call->start_ns >= SLOW_BIO_NS) {
		count_slow_bios(stalls, call, OBSTACLE_DISK);
		count_slow_bios(stalls, call, OBSTACLE_QUEUE);
	}
}

const struct stall *stalls_worst(const struct stalls *stalls, enum reason reason)
{
	const struct stall *worst = NULL;

	for (size_t i = 0; stalls->all && i < stalls->all->len; i++) {
		const struct stall *stall = &g_array_index(stalls->all, struct stall, i);

		if (obstacle_reason(stall->obstacle) == reason &&
		    (!worst || stall->calls.ns > worst->calls.ns))
			worst = stall;
	}
	return worst;
}

void stalls_clear(struct stalls *stalls)
{
	for (size_t i = 0; stalls->all && i < stalls->all->len; i++) {
		g_free(g_array_index(stalls->all, struct stall, i).words);
		g_free(g_array_index(stalls->all, struct stall, i).holders);
	}
	g_clear_pointer(&stalls->all, g_array_unref);
}

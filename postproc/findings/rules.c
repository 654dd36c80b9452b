/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * rules.c - say whether a tally shows a problem of some kind, and what that cost.
 *
 * Patterns are told by counts and ratios, which hold on a fast host and a slow one alike. Time
 * decides only whether a pattern is worth a reader's attention. stap2chakra(1) states every rule.
 */
#include "findings/rules.h"

#include "base/alloc.h"

#define MS UINT64_C(1000000)
#define MIB (UINT64_C(1) << 20)

/* A finding costs a hundredth of the time covered, within these bounds. */
#define LOWEST_FLOOR_NS (20 * MS)
#define HIGHEST_FLOOR_NS (1000 * MS)
/* Fewer calls than this are chance, unless they lost so much time that they are a stall. */
#define PATTERN_CALLS 8U
#define STALL_NS (250 * MS)

#define AMPLIFICATION 4U
#define EXCESS_BYTES MIB
#define UNUSED_READAHEAD_BYTES (4 * MIB)
#define SMALL_REQUEST_COUNT 256U
#define TINY_CALL_COUNT 1000U

/* A rule gets a finding that has only its kind and tally. */
typedef bool rule(struct finding *f, const struct totals *totals);

static bool holds(enum finding_kind kind, const struct finding *f, const struct totals *totals)
{
	struct finding unused;

	return rules_apply(kind, f->tally, totals, &unused);
}

static bool is_pattern(uint64_t calls, uint64_t cost_ns)
{
	return calls >= PATTERN_CALLS || cost_ns >= STALL_NS;
}

static uint64_t portion(uint64_t ns, uint64_t part, uint64_t whole)
{
	return part >= whole ? ns : (uint64_t)((double)ns * part / whole);
}

/* Time that was lost behind another process is that finding's, and not this one's as well. */
static uint64_t own_wait(uint64_t ns, const struct finding *f, const struct totals *totals)
{
	struct finding contention;

	if (!rules_apply(FINDING_CONTENTION, f->tally, totals, &contention))
		return ns;
	return ns - portion(ns, contention.cost_ns, f->tally->wait_ns);
}

static bool errors(struct finding *f, const struct totals *totals)
{
	const struct tally *t = f->tally;

	(void)totals;
	f->cost_ns = MAX(t->failed_calls.ns, t->failed_requests.ns);
	f->example_id = t->failed_calls.worst_id;
	return t->failed_calls.count || t->failed_requests.count;
}

/* A full queue need not slow anyone, so crowded calls are compared with their like. */
static bool contention(struct finding *f, const struct totals *totals)
{
	(void)totals;
	for (size_t i = 0; i < ARRAY_SIZE(f->tally->crowding); i++) {
		const struct crowding *c = &f->tally->crowding[i];
		bool compared = c->quiet.count >= PATTERN_CALLS;
		double usual_ns = compared ? (double)c->quiet.ns / c->quiet.count : 0;
		double expected_ns = usual_ns * c->crowded.count;

		if (c->crowded.ns < 2 * expected_ns || c->crowded.ns - expected_ns <= f->cost_ns)
			continue;
		f->cost_ns = c->crowded.ns - expected_ns;
		f->crowding = *c;
		f->doubt = compared ? DOUBT_NONE : DOUBT_NO_BASELINE;
	}
	f->example_id = f->crowding.crowded.worst_id;
	f->culprit = leaders_first(&f->tally->culprits, 0);
	return f->culprit && is_pattern(f->crowding.crowded.count, f->cost_ns);
}

static bool throttling(struct finding *f, const struct totals *totals)
{
	(void)totals;
	f->cost_ns = f->tally->throttled.ns;
	f->example_id = f->tally->throttled.worst_id;
	return true;
}

static bool sync_overhead(struct finding *f, const struct totals *totals)
{
	const struct tally *t = f->tally;
	const uint64_t *parts = t->sync_parts_ns;
	uint64_t overhead_ns = parts[PART_JOURNAL] + parts[PART_FLUSH];

	if ((parts[PART_FLUSH] > parts[PART_JOURNAL]) != (f->kind == FINDING_SYNC_FLUSH))
		return false;
	f->cost_ns = own_wait(overhead_ns, f, totals);
	f->example_id = t->syncs.worst_id;
	return overhead_ns > parts[PART_DATA] + parts[PART_QUEUED] &&
	       overhead_ns >= t->syncs.ns / 3 && is_pattern(t->syncs.count, f->cost_ns);
}

static uint64_t unused_readahead(const struct tally *t)
{
	return t->readahead_bytes - MIN(t->readahead_bytes, t->readahead_used_bytes);
}

/* Readahead that nobody waits for still keeps the device from other work. */
static uint64_t read_time(const struct finding *f, const struct totals *totals)
{
	const struct tally *t = f->tally;

	return own_wait(MAX(t->read_waits.ns, t->traffic[DIRECTION_READ].requests.ns), f, totals);
}

static bool wasted_readahead(struct finding *f, const struct totals *totals)
{
	const struct tally *t = f->tally;
	uint64_t unused_bytes = unused_readahead(t);

	f->moved_bytes = t->traffic[DIRECTION_READ].requests.bytes;
	f->asked_bytes = f->moved_bytes - MIN(f->moved_bytes, unused_bytes);
	f->cost_ns = portion(read_time(f, totals), unused_bytes, f->moved_bytes);
	f->example_id = t->read_waits.worst_id;
	if (t->mapped || totals->filter || totals->loss.counts[LOSS_EVICTED_RANGES])
		f->doubt = DOUBT_UNSEEN_USE;
	return totals->known.readahead && unused_bytes >= UNUSED_READAHEAD_BYTES &&
	       unused_bytes >= f->moved_bytes / 2;
}

static bool is_amplified(const struct finding *f)
{
	return f->asked_bytes && f->moved_bytes / AMPLIFICATION >= f->asked_bytes &&
	       f->moved_bytes - f->asked_bytes >= EXCESS_BYTES;
}

/* The share of a time that went on bytes beyond those that were asked for. */
static uint64_t excess_time(uint64_t ns, uint64_t moved_bytes, uint64_t asked_bytes)
{
	return ns - portion(ns, asked_bytes, moved_bytes);
}

static bool read_amplification(struct finding *f, const struct totals *totals)
{
	const struct tally *t = f->tally;
	const struct traffic *reads = &t->traffic[DIRECTION_READ];

	f->asked_bytes = reads->calls.bytes;
	f->moved_bytes = reads->requests.bytes;
	f->cost_ns = excess_time(read_time(f, totals), f->moved_bytes, f->asked_bytes);
	f->example_id = t->read_waits.worst_id;
	return reads->calls.count >= PATTERN_CALLS && is_amplified(f) &&
	       !holds(FINDING_WASTED_READAHEAD, f, totals);
}

static bool reads_are_inflated(const struct finding *f, const struct totals *totals)
{
	return holds(FINDING_WASTED_READAHEAD, f, totals) ||
	       holds(FINDING_READ_AMPLIFICATION, f, totals);
}

static bool cache_misses(struct finding *f, const struct totals *totals)
{
	const struct usage *misses = &f->tally->misses;

	f->cost_ns = own_wait(misses->ns, f, totals);
	f->example_id = misses->worst_id;
	return misses->count >= PATTERN_CALLS && !reads_are_inflated(f, totals);
}

/* Commits that make syncs slow also make bytes. The bytes are the symptom, and rank second. */
static uint64_t sync_cost(const struct finding *f, const struct totals *totals)
{
	struct finding sync;

	if (rules_apply(FINDING_SYNC_JOURNAL, f->tally, totals, &sync) ||
	    rules_apply(FINDING_SYNC_FLUSH, f->tally, totals, &sync))
		return sync.cost_ns;
	return UINT64_MAX;
}

static bool write_amplification(struct finding *f, const struct totals *totals)
{
	const struct tally *t = f->tally;
	const struct traffic *writes = &t->traffic[DIRECTION_WRITE];
	uint64_t data_bytes = writes->requests.bytes - t->overhead.bytes;
	/* Data beyond the pages that traced writes touched was dirtied earlier, or by a mapping. */
	uint64_t own_bytes = MIN(data_bytes, t->touched_bytes);
	uint64_t waits_ns = t->sync_parts_ns[PART_DATA] + t->sync_parts_ns[PART_QUEUED];
	uint64_t own_ns =
		portion(MAX(writes->requests.ns - t->overhead.ns, waits_ns), own_bytes, data_bytes);

	f->asked_bytes = writes->calls.bytes;
	f->moved_bytes = own_bytes + t->overhead.bytes;
	f->cost_ns = own_wait(t->overhead.ns + excess_time(own_ns, own_bytes, f->asked_bytes), f,
			      totals);
	if (t->overhead.bytes > own_bytes)
		f->cost_ns = MIN(f->cost_ns, sync_cost(f, totals));
	return is_amplified(f);
}

static bool small_requests(struct finding *f, enum direction direction, const struct totals *totals)
{
	const struct traffic *traffic = &f->tally->traffic[direction];
	const struct usage *small = &traffic->small_requests;

	f->cost_ns = own_wait(MAX(small->ns, traffic->small_wait_ns), f, totals);
	f->example_id = traffic->small_wait_ns ? traffic->calls.worst_id : 0;
	return small->count >= SMALL_REQUEST_COUNT && small->count >= traffic->requests.count / 2;
}

static bool small_reads(struct finding *f, const struct totals *totals)
{
	return small_requests(f, DIRECTION_READ, totals) && !reads_are_inflated(f, totals) &&
	       !holds(FINDING_CACHE_MISSES, f, totals);
}

static bool small_writes(struct finding *f, const struct totals *totals)
{
	const struct traffic *writes = &f->tally->traffic[DIRECTION_WRITE];
	uint64_t half = writes->small_requests.count / 2;
	bool is_log = f->tally->syncs.count > half && writes->scattered < half;

	return small_requests(f, DIRECTION_WRITE, totals) && !is_log &&
	       !holds(FINDING_WRITE_AMPLIFICATION, f, totals) &&
	       !holds(FINDING_SYNC_JOURNAL, f, totals) && !holds(FINDING_SYNC_FLUSH, f, totals);
}

static bool tiny_calls(struct finding *f, const struct totals *totals)
{
	enum direction direction = f->kind == FINDING_TINY_READS ? DIRECTION_READ : DIRECTION_WRITE;
	const struct traffic *traffic = &f->tally->traffic[direction];
	const struct usage *tiny = &traffic->tiny_calls;

	(void)totals;
	f->cost_ns = tiny->ns;
	/* Calls that each go to the device have a greater problem than their number. */
	return tiny->count >= TINY_CALL_COUNT && tiny->count >= traffic->calls.count / 2 &&
	       tiny->count >= 2 * (traffic->requests.count + f->tally->syncs.count);
}

static const struct {
	rule *test;
	bool compares; /* calls with requests, so that a loss anywhere may tilt it */
} rules[FINDING_KIND_COUNT] = {
	[FINDING_ERRORS] = { errors, false },
	[FINDING_CONTENTION] = { contention, false },
	[FINDING_THROTTLING] = { throttling, false },
	[FINDING_SYNC_JOURNAL] = { sync_overhead, false },
	[FINDING_SYNC_FLUSH] = { sync_overhead, false },
	[FINDING_WASTED_READAHEAD] = { wasted_readahead, true },
	[FINDING_READ_AMPLIFICATION] = { read_amplification, true },
	[FINDING_CACHE_MISSES] = { cache_misses, false },
	[FINDING_WRITE_AMPLIFICATION] = { write_amplification, true },
	[FINDING_SMALL_READS] = { small_reads, false },
	[FINDING_SMALL_WRITES] = { small_writes, false },
	[FINDING_TINY_READS] = { tiny_calls, false },
	[FINDING_TINY_WRITES] = { tiny_calls, false },
};

bool rules_apply(enum finding_kind kind, const struct tally *tally, const struct totals *totals,
		 struct finding *out)
{
	uint64_t hundredth_ns = (totals->end_ns - totals->start_ns) / 100;

	*out = (struct finding){ .kind = kind, .tally = tally };
	if (!rules[kind].test(out, totals))
		return false;
	if (kind == FINDING_ERRORS)
		return true;
	if (tally->unsure || (rules[kind].compares && !loss_complete(&totals->loss)))
		out->doubt = DOUBT_LOSS;
	return out->cost_ns >= CLAMP(hundredth_ns, LOWEST_FLOOR_NS, HIGHEST_FLOOR_NS);
}

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * rules.c - say whether a tally shows a problem of some kind, and what that cost.
 *
 * Patterns are told by counts and ratios, which hold on a fast host and a slow one alike. Time
 * decides only whether a pattern is worth a reader's attention. stap2chakra(1) states every rule.
 */
#include "findings/rules.h"

#include <string.h>

#include "base/alloc.h"

#define MS UINT64_C(1000000)
#define MIB (UINT64_C(1) << 20)

/* A finding costs a hundredth of the time covered, within these bounds. */
#define LOWEST_FLOOR_NS (20 * MS)
#define HIGHEST_FLOOR_NS (1000 * MS)
/* Fewer calls than this are chance, unless they lost so much time that they are a stall. */
#define PATTERN_CALLS 8U
#define STALL_NS (250 * MS)

/* A wait for a CPU that is shorter is what it takes to schedule a thread. */
#define LONG_CPU_WAIT_NS MS

#define AMPLIFICATION 4U
#define EXCESS_BYTES MIB
#define UNUSED_READAHEAD_BYTES (4 * MIB)
#define SMALL_REQUEST_COUNT 256U
#define TINY_CALL_COUNT 1000U
#define STORM_CALLS 1000U
#define STORM_RPCS 256U

/* A server is slow if a round trip takes this long, and this much more for each byte. */
#define SLOW_ROUND_TRIP_NS (5 * MS)
#define SLOW_BYTE_NS 10U

/* A rule gets a finding that has only its kind, its tally and the subject that that implies. */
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

static const char *fetch_reason(const struct tally *t)
{
	return reason_name(t->rpcs.all.ns > t->wait_ns ? REASON_NETWORK : REASON_DATA);
}

/* For a rule that compares calls with requests, which a loss anywhere may tilt. */
static void note_ratio(struct finding *f, const struct totals *totals)
{
	f->reason = fetch_reason(f->tally);
	if (!loss_complete(&totals->loss))
		f->doubt = DOUBT_LOSS;
}

/* Hangs have evidence of their own, which rules_for_hang takes. */
static bool stuck(struct finding *f, const struct totals *totals)
{
	(void)f;
	(void)totals;
	return false;
}

/* So have checkpoints, for rules_for_saves. */
static bool unsynced(struct finding *f, const struct totals *totals)
{
	return stuck(f, totals);
}

static bool errors(struct finding *f, const struct totals *totals)
{
	const struct tally *t = f->tally;

	(void)totals;
	f->cost_ns = MAX(t->failed_calls.ns, t->failed_requests.ns + t->retried_requests.ns);
	f->example_id = t->failed_calls.worst_id;
	f->urgency = t->failed_calls.count ? URGENCY_ERROR_IN_CALL : URGENCY_ERROR;
	if (t->failed_device || t->troubled_device)
		f->device = t->failed_device ? t->failed_device : t->troubled_device;
	return t->failed_calls.count || t->failed_requests.count || t->retried_requests.count;
}

static void note_rpcs(struct finding *f, const struct usage *rpcs)
{
	f->cost_ns = rpcs->ns;
	f->reason = reason_name(REASON_NETWORK);
	f->example_id = rpcs->worst_id;
	f->device = NULL;
	f->users = &f->tally->rpcs.users;
	f->user = leaders_first(f->users, 0.5);
}

static bool silent_server(struct finding *f, const struct totals *totals)
{
	const struct rpc_tally *rpcs = &f->tally->rpcs;

	(void)totals;
	note_rpcs(f, &rpcs->unanswered);
	f->cost_ns = rpcs->unanswered.worst_ns;
	f->urgency = URGENCY_SILENCE;
	f->doubt = rpcs->may_have_ended ? DOUBT_UNSEEN_END : DOUBT_NONE;
	return rpcs->unanswered.count;
}

static bool retransmissions(struct finding *f, const struct totals *totals)
{
	(void)totals;
	note_rpcs(f, &f->tally->rpcs.resent);
	f->urgency = URGENCY_ERROR;
	return f->tally->rpcs.resent.count;
}

static bool revalidations(struct finding *f, const struct totals *totals)
{
	const struct rpc_tally *rpcs = &f->tally->rpcs;

	(void)totals;
	note_rpcs(f, &rpcs->revalidations);
	return rpcs->revalidations.count >= STORM_RPCS &&
	       rpcs->revalidations.ns >= rpcs->all.ns / 3;
}

static bool storm(struct finding *f, const struct totals *totals)
{
	const struct tally *t = f->tally;
	bool failed = f->kind == FINDING_FAILED_LOOKUPS;
	const struct storm *s = f->storm = failed ? &t->failed_lookups : &t->metadata;
	const struct directory *first = directories_at(&s->directories, 0);

	f->cost_ns = s->calls.ns;
	f->reason = reason_name(reasons_largest(s->reasons_ns));
	f->example_id = s->calls.worst_id;
	f->path = first && first->count > s->calls.count / 2 ? first->path : NULL;
	if (!failed && holds(FINDING_REVALIDATIONS, f, totals) &&
	    t->rpcs.revalidations.ns > s->calls.ns / 2)
		return false;
	return s->calls.count >= STORM_CALLS && s->calls.ns >= t->users.total / (failed ? 5 : 3);
}

/* Takes the comparison, if it shows the greatest loss so far. */
static void compare_crowds(struct finding *f, const struct crowding *c, struct usage crowded,
			   struct usage quiet)
{
	bool compared = quiet.count >= PATTERN_CALLS;
	double usual_ns = (double)quiet.ns / MAX(quiet.count, 1) * crowded.count;
	double expected_ns = compared ? usual_ns : 0;

	if (crowded.ns < 2 * usual_ns || crowded.ns - expected_ns <= f->cost_ns ||
	    !is_pattern(crowded.count, crowded.ns - expected_ns))
		return;
	f->cost_ns = crowded.ns - expected_ns;
	f->reason = reason_name(reasons_largest(c->reasons_ns));
	f->example_id = crowded.worst_id;
	f->doubt = compared ? DOUBT_NONE : DOUBT_NO_BASELINE;
	f->device = c->device;
	f->crowded = crowded;
	f->quiet = quiet;
	f->users = &c->victims;
	f->user = leaders_first(&c->victims, 0.5);
	f->culprits = &c->culprits;
	f->culprit = leaders_first(&c->culprits, 0);
}

/* A full queue need not slow anyone, so crowded calls are compared with their like. */
static bool contention(struct finding *f, const struct totals *totals)
{
	(void)totals;
	for (size_t i = 0; i < ARRAY_SIZE(f->tally->crowding); i++) {
		const struct crowding *c = &f->tally->crowding[i];
		const struct usage *none = &c->calls[CROWD_NONE], *light = &c->calls[CROWD_LIGHT];
		const struct usage *heavy = &c->calls[CROWD_HEAVY];

		compare_crowds(f, c, *heavy, usage_sum(none, light));
		if (none->count >= PATTERN_CALLS)
			compare_crowds(f, c, usage_sum(heavy, light), *none);
	}
	return f->culprit != NULL;
}

#define STALL_REASON(id, name, function, reason, ...) [FINDING_##id] = REASON_##reason,

static const struct stall *stall_for(const struct finding *f)
{
	static const enum reason reasons[] = { FINDING_TABLE(STALL_REASON) };

	return stalls_worst(&f->tally->stalls, reasons[f->kind]);
}

/* One that a busy host has all the time, and that is a problem only as a large share of all. */
static bool is_everyday(enum reason reason)
{
	return reason == REASON_CPU_WAIT || reason == REASON_QUEUED || reason == REASON_NETWORK ||
	       reason == REASON_FUSE;
}

/* Without RPCs to go by, any server is taken to be. */
static bool server_is_slow(const struct rpc_tally *rpcs)
{
	return rpcs->round_trip_ns + rpcs->backlog_ns >=
	       rpcs->all.count * SLOW_ROUND_TRIP_NS + rpcs->all.bytes * SLOW_BYTE_NS;
}

static bool stall(struct finding *f, const struct totals *totals)
{
	const struct stall *s = f->stall = stall_for(f);

	if (!s)
		return false;

	enum reason reason = obstacle_reason(s->obstacle);
	bool everyday = is_everyday(reason) && s->obstacle != OBSTACLE_CPU_MAX;
	uint64_t all_ns = f->tally->users.total;

	f->cost_ns = reason == REASON_QUEUED ? own_wait(s->calls.ns, f, totals) : s->calls.ns;
	f->reason = reason_name(reason);
	f->example_id = s->calls.worst_id;
	f->device = s->device ? s->device : f->device;
	f->users = &s->victims;
	f->user = leaders_first(&s->victims, 0.5);
	f->culprits = &s->culprits;
	if (leaders_named(&s->culprits) > s->culprits.total / 2)
		f->culprit = leaders_first(&s->culprits, 0);
	if (s->obstacle == OBSTACLE_SERVER && !server_is_slow(&f->tally->rpcs))
		return false;
	if (s->obstacle == OBSTACLE_BUSY_CPU && s->calls.ns / s->sleeps < LONG_CPU_WAIT_NS)
		return false;
	if (!is_pattern(MAX(s->sleeps, s->calls.count), f->cost_ns))
		return !everyday && f->cost_ns >= STALL_NS / 5 && f->cost_ns >= all_ns / 3;
	return f->cost_ns >= all_ns / (everyday ? 3 : 5) ||
	       (!everyday && s->calls.worst_ns >= STALL_NS);
}

static bool throttling(struct finding *f, const struct totals *totals)
{
	(void)totals;
	f->stall = stall_for(f);
	f->cost_ns = f->tally->throttled.ns;
	f->reason = reason_name(REASON_DIRTY_LIMIT);
	f->example_id = f->tally->throttled.worst_id;
	return true;
}

static bool slow_syncs(struct finding *f, const struct totals *totals)
{
	const struct tally *t = f->tally;
	bool journal = f->kind == FINDING_SYNC_JOURNAL;
	const struct slow_syncs *slow = journal ? &t->journal_syncs : &t->flush_syncs;

	f->syncs = slow;
	f->cost_ns = own_wait(slow->reasons_ns[REASON_JOURNAL] + slow->reasons_ns[REASON_FLUSH], f,
			      totals);
	f->reason = reason_name(journal ? REASON_JOURNAL : REASON_FLUSH);
	f->example_id = slow->calls.worst_id;
	return (3 * slow->calls.count >= t->syncs.count || slow->calls.ns >= t->syncs.ns / 3) &&
	       is_pattern(slow->calls.count, f->cost_ns);
}

/* Readahead that nobody waits for still keeps the device from other work. */
static uint64_t read_time(const struct finding *f, const struct totals *totals)
{
	const struct tally *t = f->tally;

	return own_wait(
		MAX(t->read_waits.ns, t->traffic[DIRECTION_READ].requests.ns + t->other_reads.ns),
		f, totals);
}

static bool wasted_readahead(struct finding *f, const struct totals *totals)
{
	const struct tally *t = f->tally;
	uint64_t unused_bytes = tally_unused_readahead(t);

	f->moved_bytes = t->traffic[DIRECTION_READ].requests.bytes + t->other_reads.bytes;
	f->asked_bytes = f->moved_bytes - MIN(f->moved_bytes, unused_bytes);
	f->cost_ns = portion(read_time(f, totals), unused_bytes, f->moved_bytes);
	f->example_id = (t->fault_misses.count ? &t->fault_misses : &t->read_waits)->worst_id;
	f->users = &t->readers_ahead;
	if (t->scope != SCOPE_ALL)
		f->user = leaders_first(f->users, 0.5);
	if (t->mapped || t->fault_misses.count || totals->filter ||
	    totals->loss.counts[LOSS_EVICTED_RANGES])
		f->doubt = DOUBT_UNSEEN_USE;
	note_ratio(f, totals);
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

	note_ratio(f, totals);
	f->traffic = reads;
	f->asked_bytes = reads->calls.bytes;
	f->added_bytes = reads->added.bytes;
	f->moved_bytes = reads->requests.bytes + reads->added.bytes;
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
	f->reason = fetch_reason(f->tally);
	f->example_id = misses->worst_id;
	return misses->count >= PATTERN_CALLS && !reads_are_inflated(f, totals);
}

static bool major_faults(struct finding *f, const struct totals *totals)
{
	const struct usage *misses = &f->tally->fault_misses;

	f->cost_ns = own_wait(misses->ns, f, totals);
	f->reason = fetch_reason(f->tally);
	f->example_id = misses->worst_id;
	return misses->count >= PATTERN_CALLS && misses->ns >= f->tally->faults.ns / 2 &&
	       !holds(FINDING_WASTED_READAHEAD, f, totals);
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
	uint64_t added_bytes =
		portion(writes->added.bytes, own_bytes + t->overhead.bytes, writes->requests.bytes);
	uint64_t own_ns = portion(MAX(writes->requests.ns - t->overhead.ns, t->sync_data_ns),
				  own_bytes, data_bytes);

	note_ratio(f, totals);
	f->traffic = writes;
	f->asked_bytes = writes->calls.bytes;
	f->added_bytes = added_bytes;
	f->moved_bytes = own_bytes + t->overhead.bytes + added_bytes;
	f->cost_ns = own_wait(t->overhead.ns +
				      portion(writes->added.ns, added_bytes, writes->added.bytes) +
				      excess_time(own_ns, own_bytes, f->asked_bytes),
			      f, totals);
	if (t->overhead.bytes > own_bytes + added_bytes)
		f->cost_ns = MIN(f->cost_ns, sync_cost(f, totals));
	return is_amplified(f);
}

/* Whether a log needs such writes, or another finding gives their cause. */
static bool small_writes_explained(const struct finding *f, const struct totals *totals)
{
	const struct small_requests *small = &f->traffic->small;
	uint64_t half = small->all.count / 2;

	return (f->tally->syncs.count > half && small->scattered < half) ||
	       holds(FINDING_WRITE_AMPLIFICATION, f, totals) ||
	       holds(FINDING_SYNC_JOURNAL, f, totals) || holds(FINDING_SYNC_FLUSH, f, totals);
}

static bool small_requests(struct finding *f, const struct totals *totals)
{
	bool reads = f->kind == FINDING_SMALL_READS;
	const struct traffic *traffic =
		&f->tally->traffic[reads ? DIRECTION_READ : DIRECTION_WRITE];
	const struct small_requests *small = &traffic->small;

	f->traffic = traffic;
	f->cost_ns = own_wait(MAX(small->all.ns, small->direct_waits.ns), f, totals);
	f->reason = reason_name(small_requests_queue_is_full(small) ? REASON_QUEUED : REASON_DATA);
	f->example_id = small->direct_waits.worst_id;
	if (small->all.count < SMALL_REQUEST_COUNT || small->all.count < traffic->request_count / 2)
		return false;
	if (reads)
		return !reads_are_inflated(f, totals) && !holds(FINDING_CACHE_MISSES, f, totals) &&
		       !holds(FINDING_MAJOR_FAULTS, f, totals);
	return !small_writes_explained(f, totals);
}

static bool tiny_calls(struct finding *f, const struct totals *totals)
{
	enum direction direction = f->kind == FINDING_TINY_READS ? DIRECTION_READ : DIRECTION_WRITE;
	const struct traffic *traffic = &f->tally->traffic[direction];
	const struct usage *tiny = &traffic->tiny_calls;

	(void)totals;
	f->traffic = traffic;
	f->cost_ns = tiny->ns;
	/* Calls that each go to the device have a greater problem than their number. */
	return tiny->count >= TINY_CALL_COUNT && tiny->count >= traffic->calls.count / 2 &&
	       tiny->count >= 2 * (traffic->request_count + f->tally->syncs.count);
}

/* Where the input has no flags, the names of those that do I/O must tell: kworker/0:1, jbd2/sda-8.
 */
static bool is_kernel_thread(const struct leader *user, const struct capture_info *info)
{
	if (!(info->lacks & LACKS_THREAD_FLAGS))
		return user->flags & THREAD_KERNEL;
	return strchr(user->comm, '/') || g_str_has_prefix(user->comm, "flush-") ||
	       g_str_has_prefix(user->comm, "kswapd") ||
	       g_pattern_match_simple("md*_r*", user->comm);
}

bool rules_apply(enum finding_kind kind, const struct tally *tally, const struct totals *totals,
		 struct finding *out)
{
	static rule *const rules[] = { FINDING_TABLE(FINDING_FUNCTION) };
	uint64_t hundredth_ns = (totals->end_ns - totals->start_ns) / 100;

	*out = (struct finding){
		.kind = kind,
		.tally = tally,
		.path = tally->path,
		.device = tally->several_disks ? NULL : tally->disk,
		.users = &tally->users,
		.user = tally->scope == SCOPE_ALL ? NULL : leaders_first(&tally->users, 0.5),
	};
	if (!rules[kind](out, totals))
		return false;
	out->by_kernel = out->user && is_kernel_thread(out->user, &totals->info);
	if (out->urgency != URGENCY_BY_COST)
		return true;
	if (tally->unsure)
		out->doubt = DOUBT_LOSS;
	return out->cost_ns >= CLAMP(hundredth_ns, LOWEST_FLOOR_NS, HIGHEST_FLOOR_NS);
}

static const char *hang_reason(const struct op *op, enum depth depth)
{
	const uint64_t *reasons_ns = op->call.timing.reasons_ns;

	if (op->kind == OP_CALL && reasons_largest(reasons_ns) != REASON_UNEXPLAINED)
		return reason_name(reasons_largest(reasons_ns));
	if (depth == DEPTH_BLOCK)
		return reason_name(REASON_QUEUED);
	if (op->kind == OP_CALL)
		return reason_name(REASON_UNEXPLAINED);
	return reason_name(op->block.op == BLOCK_FLUSH ? REASON_FLUSH : REASON_DATA);
}

struct finding rules_for_hang(const struct hang *hang, const struct totals *totals)
{
	const struct hang_part *subject = hang_subject(hang);
	const struct op *op = &subject->longest.op;
	const struct stuck *stuck = op_stuck(op);
	const struct leader *user = leaders_first(&subject->user, 1);
	bool may_have_ended = op->incomplete && (totals->loss.counts[LOSS_SKIPPED_PROBES] ||
						 totals->loss.counts[LOSS_OVERFLOWS]);

	return (struct finding){
		.kind = FINDING_STUCK,
		.culprit = leaders_first(&subject->culprit, 1),
		.hang = hang,
		.urgency = URGENCY_STUCK,
		.cost_ns = stuck->ns,
		.reason = hang_reason(op, stuck->depth),
		.example_id = subject->id,
		.doubt = stuck->unsure || may_have_ended ? DOUBT_UNSEEN_END : DOUBT_NONE,
		.path = op_path(op),
		.device = hang->device,
		.user = user,
		.by_kernel = user && is_kernel_thread(user, &totals->info),
	};
}

bool rules_for_saves(const struct data_set *saves, struct finding *out)
{
	*out = (struct finding){ .kind = FINDING_UNSYNCED,
				 .saves = saves,
				 .urgency = URGENCY_ERROR };
	for (size_t i = 0; saves->unsynced && i < saves->listed->len; i++) {
		const struct data_op *save = saves->listed->pdata[i];

		if (data_op_synced(save) != ANSWER_NO)
			continue;
		out->save = save;
		out->path = save->grouping == BY_PATH ? save->name : NULL;
		out->doubt = save->unsure ? DOUBT_LOSS : DOUBT_NONE;
	}
	return saves->unsynced;
}

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * findings.c - put each rule to the tallies, at the scope that tells most, and rank the results.
 */
#include "findings/findings.h"

#include "base/glob.h"
#include "findings/rules.h"

#define FEWEST_FOLDED 3U

/*
 * A problem is reported by file if that accounts for half of it, else by process if that does, and
 * else for the capture as a whole. So one slow log file is named, and so is a process that syncs
 * ten thousand files once each.
 */
static enum scope choose_scope(enum finding_kind kind, const struct evidence *evidence,
			       const struct totals *totals)
{
	double scores[SCOPE_COUNT] = { 0 }, best = 0;

	for (enum scope scope = 0; scope < SCOPE_COUNT; scope++) {
		const struct rows *tallies = evidence_tallies(evidence, scope);
		struct finding f;

		for (size_t i = 0; i < tallies->count; i++) {
			if (rules_apply(kind, (const struct tally *)tallies->all[i], totals, &f))
				scores[scope] += f.cost_ns + 1.0;
		}
		best = MAX(best, scores[scope]);
	}
	if (scores[SCOPE_FILE] >= best / 2)
		return SCOPE_FILE;
	return scores[SCOPE_PROCESS] >= best / 2 ? SCOPE_PROCESS : SCOPE_ALL;
}

static bool outranks(const struct finding *a, const struct finding *b)
{
	return a->urgency != b->urgency ? a->urgency > b->urgency : a->cost_ns > b->cost_ns;
}

static void insert(struct findings *out, const struct finding *f)
{
	size_t place = out->count;

	for (; place && outranks(f, &out->list[place - 1]); place--)
		out->list[place] = out->list[place - 1];
	out->list[place] = *f;
	if (out->count < FINDINGS_LIMIT)
		out->count++;
	else
		out->omitted++;
}

/* What findings of one kind share if they are the same news; or NULL. Free it with g_free. */
static char *likeness(const struct finding *f)
{
	const struct leader *user = f->user;
	const char *place = user ? cgroup_place(user->cgroup) : NULL;
	bool of_file = f->tally->scope == SCOPE_FILE;

	if (f->urgency != URGENCY_BY_COST || (of_file ? !f->path : !user))
		return NULL;

	g_autofree char *files = of_file ? glob_of_like(f->path) : g_strdup("");

	return g_strdup_printf("%s\n%s\n%s\n%s\n%s", files, place ? place : "",
			       user ? title_or_comm(user->title, user->comm) : "",
			       f->culprit ? f->culprit->comm : "", f->reason ? f->reason : "");
}

/* Like findings, the costliest of which stands for all if they are several. */
struct likes {
	const struct tally *worst;
	uint64_t worst_ns, cost_ns;
	size_t count;
};

static void count_like(GHashTable *sets, const struct finding *f)
{
	g_autofree char *key = likeness(f);
	struct likes *set;

	if (!key)
		return;
	set = g_hash_table_lookup(sets, key);
	if (!set) {
		set = g_new0(struct likes, 1);
		g_hash_table_insert(sets, g_steal_pointer(&key), set);
	}
	if (!set->count++ || f->cost_ns > set->worst_ns) {
		set->worst = f->tally;
		set->worst_ns = f->cost_ns;
	}
	set->cost_ns += f->cost_ns;
}

static void insert_unless_folded(struct findings *out, GHashTable *sets, struct finding *f)
{
	g_autofree char *key = likeness(f);
	const struct likes *set = key ? g_hash_table_lookup(sets, key) : NULL;

	if (set && set->count >= FEWEST_FOLDED) {
		if (set->worst != f->tally)
			return;
		f->cost_ns = set->cost_ns;
		f->like_it = set->count - 1;
	}
	insert(out, f);
}

static void insert_kind(struct findings *out, enum finding_kind kind, const struct rows *tallies,
			const struct totals *totals)
{
	g_autoptr(GHashTable) sets = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	struct finding f;

	for (size_t i = 0; i < tallies->count; i++)
		if (rules_apply(kind, (const struct tally *)tallies->all[i], totals, &f))
			count_like(sets, &f);
	for (size_t i = 0; i < tallies->count; i++)
		if (rules_apply(kind, (const struct tally *)tallies->all[i], totals, &f))
			insert_unless_folded(out, sets, &f);
}

/* A holder is often slow itself. What it did to others comes first, unless that is far less. */
static bool is_victim_of(const struct finding *f, const struct finding *other, uint64_t covered_ns)
{
	return f->culprit && other->user && f->culprit->serial == other->user->serial &&
	       !(f->user && f->user->serial == other->user->serial) &&
	       other->urgency == f->urgency && f->cost_ns >= MIN(other->cost_ns, covered_ns) / 10;
}

static void put_victims_first(struct findings *out, uint64_t covered_ns)
{
	for (size_t i = 1; i < out->count; i++) {
		for (size_t place = i;
		     place && is_victim_of(&out->list[place], &out->list[place - 1], covered_ns);
		     place--) {
			struct finding victim = out->list[place];

			out->list[place] = out->list[place - 1];
			out->list[place - 1] = victim;
		}
	}
}

/* Where saves are known both by path and by span, one finding tells of them. */
static void insert_unsynced(struct findings *out, const struct data_ops *data_ops)
{
	struct finding f;

	for (size_t i = 0; data_ops && i < DATA_SET_COUNT; i++) {
		if (rules_for_saves(&data_ops->sets[i], &f)) {
			insert(out, &f);
			return;
		}
	}
}

void findings_make(struct findings *out, const struct evidence *evidence,
		   const struct totals *totals, const struct data_ops *data_ops)
{
	const struct hangs_seen *hangs = evidence_hangs(evidence);

	out->count = out->omitted = 0;
	for (size_t i = 0; i < hangs->by_device->len; i++) {
		const struct hang *hang = hangs->by_device->pdata[i];

		if (hang && hang_is_finding(hangs, hang)) {
			struct finding f = rules_for_hang(hang, totals);

			insert(out, &f);
		}
	}
	insert_unsynced(out, data_ops);
	for (enum finding_kind kind = 0; kind < FINDING_KIND_COUNT; kind++) {
		enum scope scope = choose_scope(kind, evidence, totals);

		insert_kind(out, kind, evidence_tallies(evidence, scope), totals);
	}
	put_victims_first(out, totals->end_ns - totals->start_ns);
}

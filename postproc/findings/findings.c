/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * findings.c - put each rule to the tallies, at the scope that tells most, and rank the results.
 */
#include "findings/findings.h"

#include "findings/rules.h"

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

void findings_make(struct findings *out, const struct evidence *evidence,
		   const struct totals *totals)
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
	for (enum finding_kind kind = 0; kind < FINDING_KIND_COUNT; kind++) {
		enum scope scope = choose_scope(kind, evidence, totals);
		const struct rows *tallies = evidence_tallies(evidence, scope);
		struct finding f;

		for (size_t i = 0; i < tallies->count; i++) {
			if (rules_apply(kind, (const struct tally *)tallies->all[i], totals, &f))
				insert(out, &f);
		}
	}
	put_victims_first(out, totals->end_ns - totals->start_ns);
}

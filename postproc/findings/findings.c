/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * findings.c - put each rule to the tallies, at the scope that tells most, and rank the results.
 */
#include "findings/findings.h"

#include "findings/rules.h"

/* The two kinds of slow sync are one problem here, or a wide one would count the other's calls. */
static bool applies(enum finding_kind kind, const struct row *row, const struct totals *totals,
		    struct finding *f)
{
	const struct tally *tally = (const struct tally *)row;

	if (kind != FINDING_SYNC_JOURNAL && kind != FINDING_SYNC_FLUSH)
		return rules_apply(kind, tally, totals, f);
	return rules_apply(FINDING_SYNC_JOURNAL, tally, totals, f) ||
	       rules_apply(FINDING_SYNC_FLUSH, tally, totals, f);
}

/*
 * A problem is reported by file if that accounts for half of it, else by process if that does, and
 * else for the capture as a whole. So one slow log file is named, and so is a process that syncs
 * ten thousand files once each.
 */
static enum scope choose_scope(enum finding_kind kind, const struct evidence *evidence,
			       const struct totals *totals)
{
	double scores[SCOPE_COUNT] = { 0 }, best = 0;
	enum scope scope;

	for (scope = 0; scope < SCOPE_COUNT; scope++) {
		const struct rows *tallies = evidence_tallies(evidence, scope);
		struct finding f;

		for (size_t i = 0; i < tallies->count; i++) {
			if (applies(kind, tallies->all[i], totals, &f))
				scores[scope] += f.cost_ns + 1.0;
		}
		best = MAX(best, scores[scope]);
	}
	for (scope = 0; scope < SCOPE_ALL && scores[scope] < best / 2;)
		scope++;
	return scope;
}

/* An error matters however quickly it came, and most if a program saw it. */
static int urgency(const struct finding *f)
{
	return f->kind == FINDING_ERRORS ? 1 + !!f->tally->failed_calls.count : 0;
}

static bool outranks(const struct finding *a, const struct finding *b)
{
	return urgency(a) != urgency(b) ? urgency(a) > urgency(b) : a->cost_ns > b->cost_ns;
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

void findings_make(struct findings *out, const struct evidence *evidence,
		   const struct totals *totals)
{
	out->count = out->omitted = 0;
	for (enum finding_kind kind = 0; kind < FINDING_KIND_COUNT; kind++) {
		enum scope scope = choose_scope(kind, evidence, totals);
		const struct rows *tallies = evidence_tallies(evidence, scope);
		struct finding f;

		for (size_t i = 0; i < tallies->count; i++) {
			if (rules_apply(kind, (const struct tally *)tallies->all[i], totals, &f))
				insert(out, &f);
		}
	}
}

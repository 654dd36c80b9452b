/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * changes.c - a change is named if it is large in itself, large in the whole, and not chance.
 */
#include "summary/diff/changes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define TIME_RATIO 1.3
#define CPU_RATIO 2.0 /* the speed of a CPU and its caches varies that much by itself */
#define RATE_RATIO 1.5
#define SAME_WORK_RATIO 1.2
#define STALL_RATIO 3.0
#define STALL_NS 250e6
#define FEWEST 8U      /* calls on each side, for a mean */
#define DEVIATIONS 4.0 /* of the difference */
#define SHARE 0.05
#define LEAST_WEIGHT 0.001
#define LEAST_BYTES_A_SECOND 0x1p20

/* One subject on both sides, and the sums of its level. */
struct pair {
	const struct comparison *c;
	const struct figures *of[2];
	const struct figures *totals; /* two */
};

static bool differ(double a, double b, double ratio)
{
	return fmax(a, b) >= ratio * fmin(a, b) && fmax(a, b) > 0;
}

static double mean(const struct figures *f)
{
	return (double)f->ns / MAX(f->count, 1);
}

/* Of the mean. A summary's rows do not say how their calls vary, so they are taken to vary much. */
static double variance(const struct figures *f)
{
	double each =
		f->squares > 0 ? f->squares / f->count - mean(f) * mean(f) : 4 * mean(f) * mean(f);

	return fmax(each, 0) / f->count;
}

static double seconds_a_second(const struct pair *p, int side, double ns)
{
	return ns / MAX(p->c->sides[side]->duration_ns, 1);
}

static bool matters(const struct pair *p, int side, double ns)
{
	return ns >= SHARE * p->totals[side].ns && seconds_a_second(p, side, ns) >= LEAST_WEIGHT;
}

static int larger_shift_first(const void *left, const void *right)
{
	const struct shift *a = left, *b = right;

	if (fabs(a->ns) != fabs(b->ns))
		return fabs(a->ns) > fabs(b->ns) ? -1 : 1;
	return strcmp(a->reason, b->reason);
}

static void find_shifts(struct change *change, const struct pair *p)
{
	bool reasons = p->c->same_reasons && p->of[0]->level != LEVEL_DEVICE;

	for (unsigned i = 0; i < (reasons ? REASON_COUNT : PART_COUNT); i++) {
		struct shift shift = { reasons ? reason_name(i) : part_name(i), 0 };

		for (int side = 0; side < 2; side++)
			shift.ns += (side ? 1.0 : -1.0) *
				    (reasons ? p->of[side]->reasons_ns : p->of[side]->parts_ns)[i] /
				    p->of[side]->count;
		if (fabs(shift.ns) >= 0.5)
			change->shifts[change->shift_count++] = shift;
	}
	qsort(change->shifts, change->shift_count, sizeof(*change->shifts), larger_shift_first);
}

static bool may_be_cpu(const struct change *change)
{
	const char *const vague[] = { reason_name(REASON_CPU), reason_name(REASON_UNEXPLAINED),
				      part_name(PART_OTHER), NULL };

	return !change->shift_count || g_strv_contains(vague, change->shifts[0].reason);
}

static bool time_changed(struct change *change, const struct pair *p)
{
	const struct figures *a = p->of[0], *b = p->of[1];
	int slower = mean(b) > mean(a);
	double gap_ns = fabs(mean(b) - mean(a)), lost_ns = gap_ns * p->of[slower]->count;

	if (!a->count || !b->count)
		return false;
	find_shifts(change, p);
	change->weight = seconds_a_second(p, slower, lost_ns);
	if (MIN(a->count, b->count) >= FEWEST && matters(p, slower, lost_ns) &&
	    differ(mean(a), mean(b), may_be_cpu(change) ? CPU_RATIO : TIME_RATIO) &&
	    gap_ns >= DEVIATIONS * sqrt(variance(a) + variance(b))) {
		change->measure = MEASURE_TIME;
		change->values[0] = mean(a);
		change->values[1] = mean(b);
		return true;
	}
	change->measure = MEASURE_LONGEST;
	change->values[0] = a->longest_ns;
	change->values[1] = b->longest_ns;
	change->weight = seconds_a_second(p, b->longest_ns > a->longest_ns,
					  fabs(change->values[1] - change->values[0]));
	/* The mean's reasons are those of the stall only if it made the mean. */
	if (slower != (b->longest_ns > a->longest_ns) ||
	    lost_ns > 2 * fabs(change->values[1] - change->values[0]))
		change->shift_count = 0;
	return MAX(a->longest_ns, b->longest_ns) >= STALL_NS &&
	       differ(a->longest_ns, b->longest_ns, STALL_RATIO);
}

static bool rate_changed(struct change *change, const struct pair *p)
{
	bool bytes = p->of[0]->bytes || p->of[1]->bytes;
	double chance = 0;
	int busier;

	change->shift_count = 0;
	change->measure = bytes ? MEASURE_BYTES : MEASURE_COUNT;
	for (int side = 0; side < 2; side++) {
		const struct figures *f = p->of[side];

		change->values[side] = side_rate(p->c->sides[side], bytes ? f->bytes : f->count);
		chance += change->values[side] * change->values[side] / MAX(f->count, 1);
	}
	busier = change->values[1] > change->values[0];

	const struct figures *f = p->of[busier];
	double gap = fabs(change->values[1] - change->values[0]);
	double share = gap > 0 ? gap / change->values[busier] : 0;
	bool heavy = bytes && gap >= LEAST_BYTES_A_SECOND &&
		     f->bytes * share >= SHARE * p->totals[busier].bytes;

	change->weight = seconds_a_second(p, busier, f->ns * share);
	if (p->c->same_work && !differ(bytes ? p->of[0]->bytes : p->of[0]->count,
				       bytes ? p->of[1]->bytes : p->of[1]->count, RATE_RATIO))
		return false;
	return differ(change->values[0], change->values[1], RATE_RATIO) &&
	       (heavy || matters(p, busier, f->ns * share)) &&
	       (gap >= DEVIATIONS * sqrt(chance) || (heavy && !p->of[!busier]->count) ||
		f->ns * share >= STALL_NS);
}

static void compare_level(struct comparison *c, enum level level)
{
	enum level whole = level == LEVEL_DEVICE ? LEVEL_DEVICE : LEVEL_CALL;
	const struct figures totals[2] = { side_total(c->sides[0], whole),
					   side_total(c->sides[1], whole) };
	const struct figures nothing = { .level = level };
	GHashTableIter iter;
	void *subject;

	for (int side = 0; side < 2; side++) {
		g_hash_table_iter_init(&iter, c->sides[side]->figures);
		while (g_hash_table_iter_next(&iter, &subject, NULL)) {
			const struct figures *other = side_find(c->sides[!side], subject);
			struct change change = { .subject = subject };
			struct pair p = { .c = c, .totals = totals };

			if (change.subject->level != level || (side && other))
				continue;
			p.of[side] = subject;
			p.of[!side] = other ? other : &nothing;
			for (int i = 0; i < 2; i++)
				change.rates[i] = side_rate(c->sides[i], p.of[i]->count);
			if (time_changed(&change, &p) || rate_changed(&change, &p))
				g_array_append_val(c->changes, change);
		}
	}
}

static bool is_rate(const struct change *change)
{
	return change->measure == MEASURE_BYTES || change->measure == MEASURE_COUNT;
}

static double size_of(const struct change *change)
{
	return fabs(change->values[1] - change->values[0]);
}

/* Whether changes of the same call on some files account for half of a call's. */
static bool is_told_by_others(const struct comparison *c, const struct change *call)
{
	double told = 0;

	for (guint i = 0; i < c->changes->len; i++) {
		const struct change *other = &g_array_index(c->changes, struct change, i);

		if (other->subject->level != LEVEL_CALL_ON ||
		    strcmp(other->subject->verb, call->subject->verb) != 0)
			continue;
		told += is_rate(call) && is_rate(other) ? size_of(other) / size_of(call)
							: other->weight / fmax(call->weight, 1e-12);
	}
	return told >= 0.5;
}

static int section_of(const struct change *change)
{
	enum level level = change->subject->level;

	return level == LEVEL_DEVICE ? 2 : level == LEVEL_GROUP;
}

/* What got slower or faster comes before what there is more or less of, which may be why. */
static int weightier_first(const void *left, const void *right)
{
	const struct change *a = left, *b = right;
	int order = section_of(a) - section_of(b);

	order = order ? order : is_rate(a) - is_rate(b);
	order = order ? order : (a->weight < b->weight) - (a->weight > b->weight);
	order = order ? order : g_strcmp0(a->subject->verb, b->subject->verb);
	return order ? order : g_strcmp0(a->subject->name, b->subject->name);
}

/* Calls that only one side can see are no change. */
static bool is_unseen_by_one(const struct comparison *c, const struct change *change)
{
	for (enum call call = 0; change->subject->level != LEVEL_DEVICE && call < CALL_COUNT;
	     call++)
		if (g_strcmp0(call_name(call), change->subject->verb) == 0)
			return call == CALL_FAULT ? !c->same_reasons
						  : call_infos[call].op == IO_METADATA &&
							    c->sides[0]->has_metadata !=
								    c->sides[1]->has_metadata;
	return false;
}

struct comparison changes_find(const struct side *before, const struct side *after)
{
	struct comparison c = { .sides = { before, after },
				.same_reasons =
					before->reasons && before->reasons == after->reasons,
				.changes = g_array_new(FALSE, FALSE, sizeof(struct change)) };

	for (enum level level = 0; level < LEVEL_COUNT; level++)
		c.has[level] = before->has[level] && after->has[level];
	c.has[LEVEL_FILES] &= !c.has[LEVEL_CALL_ON];
	c.has[LEVEL_GROUP] &= g_strcmp0(before->grouped_by, after->grouped_by) == 0;

	enum level whole = c.has[LEVEL_CALL] ? LEVEL_CALL : LEVEL_DEVICE;
	struct figures a = side_total(before, whole), b = side_total(after, whole);

	c.same_work = !differ(a.count, b.count, SAME_WORK_RATIO) &&
		      !differ(a.bytes, b.bytes, SAME_WORK_RATIO) &&
		      differ(before->duration_ns, after->duration_ns, SAME_WORK_RATIO);
	for (enum level level = 0; level < LEVEL_COUNT; level++)
		if (c.has[level])
			compare_level(&c, level);
	g_array_sort(c.changes, weightier_first);
	for (guint i = c.changes->len; i--;) {
		const struct change *change = &g_array_index(c.changes, struct change, i);

		if (is_unseen_by_one(&c, change) ||
		    (change->subject->level == LEVEL_CALL && is_told_by_others(&c, change)))
			g_array_remove_index(c.changes, i);
	}
	return c;
}

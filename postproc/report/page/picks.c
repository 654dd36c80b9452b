/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * picks.c - choose the calls that the page explains, in one pass.
 */
#include "report/page/picks.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "explain/trees.h"
#include "findings/examples.h"
#include "report/page/subject_folds.h"

#define SLICES 256U
#define REASON_PLACES 3U
#define NEWEST_KEPT 1024U /* since an RPC, which comes later, can make its call an example */
#define SLOW_NS 1000000U  /* a quicker call does not stand for a subject */

enum {
	CLAIM_EXAMPLE = 0,
	CLAIM_KIND = 1, /* plus its place, as for the next */
	CLAIM_SUBJECT = CLAIM_KIND + CONTEST_PLACES / 2,
	CLAIM_NONE = 1000,
};

static const size_t places[DIM_COUNT] = {
	[DIM_PROCESS] = 2, [DIM_FILE] = 1,  [DIM_GROUP] = 3, [DIM_MOUNT] = 3,
	[DIM_DEVICE] = 3,  [DIM_REACH] = 3, [DIM_KIND] = 10,
};

struct picks {
	struct subjects *subjects;
	const struct diagnosis *diagnosis;
	struct trees *trees;
	struct consumer to_trees;
	GHashTable *by_id; /* of struct pick, one for each tree */
	size_t sweep_at;
	struct tags tags; /* of the operation at hand */
	bool late;

	struct contest of_all, by_reason[REASON_COUNT];
	struct entrant by_time[SLICES];
	uint64_t origin_ns, slice_ns;
};

static bool wins_its_time(struct picks *p, uint64_t end_ns, struct entrant e)
{
	uint64_t since_ns = end_ns - MIN(end_ns, p->origin_ns);

	for (; since_ns / p->slice_ns >= SLICES; p->slice_ns *= 2) {
		for (size_t i = 0; i < SLICES; i++) {
			struct entrant moved = p->by_time[i];

			p->by_time[i] = (struct entrant){ 0 };
			if (moved.ns > p->by_time[i / 2].ns)
				p->by_time[i / 2] = moved;
		}
	}

	struct entrant *best = &p->by_time[since_ns / p->slice_ns];

	if (e.ns > best->ns)
		*best = e;
	return best->id == e.id;
}

static bool wants(void *context, const struct op *op)
{
	struct picks *p = context;
	struct entrant e = { op->end_ns - op->start_ns, op->self->id };
	const struct mount *mount = op_mount(op);
	bool wanted = contest_enter(&p->of_all, CONTEST_PLACES, e);

	if (op->kind == OP_CALL)
		wanted |= contest_enter(&p->by_reason[reasons_largest(op->call.timing.reasons_ns)],
					REASON_PLACES, e);
	wanted |= wins_its_time(p, p->late ? op->start_ns : op->end_ns, e);
	for (enum dimension d = 0; d < DIM_COUNT; d++)
		if (d == DIM_KIND || e.ns >= SLOW_NS)
			wanted |= contest_enter(
				&subjects_at(p->subjects, d, p->tags.of[d])->slowest, places[d], e);
	if (!wanted && !op_stuck(op) && !(mount && g_str_has_prefix(mount->fs_type, "nfs")) &&
	    (p->late || !examples_include_last(p->diagnosis->evidence, op)))
		return false;

	struct pick *pick = xcalloc(1, sizeof(*pick));

	*pick = (struct pick){ .id = e.id, .tags = p->tags };
	g_hash_table_replace(p->by_id, &pick->id, pick);
	return true;
}

struct picks *picks_new(struct subjects *subjects, const struct diagnosis *diagnosis,
			uint64_t origin_ns)
{
	struct picks *p = xcalloc(1, sizeof(*p));

	p->subjects = subjects;
	p->diagnosis = diagnosis;
	p->trees =
		trees_new(subjects->source, (struct tree_choice){ .wants = wants, .context = p });
	p->to_trees = trees_consumer(p->trees);
	p->by_id = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, free);
	p->sweep_at = 4 * NEWEST_KEPT;
	p->origin_ns = origin_ns;
	p->slice_ns = SLOW_NS;
	return p;
}

static void claim(struct picks *p, uint64_t id, unsigned rank)
{
	struct pick *pick = g_hash_table_lookup(p->by_id, &id);

	if (pick)
		pick->claim = MIN(pick->claim, rank);
}

static void claim_places(struct picks *p, const struct contest *c, size_t count, unsigned rank)
{
	for (size_t i = 0; i < count && c->best[i].id; i++)
		claim(p, c->best[i].id, rank + i);
}

static struct pick *pick_of(const struct picks *p, size_t index)
{
	return g_hash_table_lookup(p->by_id,
				   &((struct tree *)trees_list(p->trees)->pdata[index])->id);
}

static void claim_for_contests(struct picks *p)
{
	for (size_t i = 0; i < trees_list(p->trees)->len; i++)
		pick_of(p, i)->claim = CLAIM_NONE;
	claim_places(p, &p->of_all, CONTEST_PLACES, CLAIM_KIND);
	for (enum reason reason = 0; reason < REASON_COUNT; reason++)
		claim_places(p, &p->by_reason[reason], REASON_PLACES, CLAIM_KIND);
	for (size_t i = 0; i < SLICES; i++)
		claim(p, p->by_time[i].id, CLAIM_SUBJECT);
	for (enum dimension d = 0; d < DIM_COUNT; d++)
		for (size_t i = 0; i < p->subjects->all[d]->len; i++)
			claim_places(p, &subjects_at(p->subjects, d, i)->slowest, places[d],
				     d == DIM_KIND ? CLAIM_KIND : CLAIM_SUBJECT);
}

static void claim_as_example(void *context, uint64_t id)
{
	claim(context, id, CLAIM_EXAMPLE);
}

static bool keeps(void *context, const struct tree *tree)
{
	struct picks *p = context;
	const struct pick *pick = g_hash_table_lookup(p->by_id, &tree->id);

	return pick->claim != CLAIM_NONE || !g_hash_table_remove(p->by_id, &tree->id);
}

static void sweep(struct picks *p)
{
	size_t count = trees_list(p->trees)->len;

	claim_for_contests(p);
	examples_visit(p->diagnosis->evidence, claim_as_example, p);
	for (size_t i = count - NEWEST_KEPT; i < count; i++)
		pick_of(p, i)->claim = CLAIM_EXAMPLE;
	trees_sweep(p->trees, keeps, p);
	p->sweep_at = trees_list(p->trees)->len / 2 * 3 + 4 * NEWEST_KEPT;
}

void picks_add(struct picks *p, const struct op *op, struct tags tags, bool late)
{
	p->tags = tags;
	p->late = late;
	p->to_trees.op(p->to_trees.context, op);
	if (trees_list(p->trees)->len >= p->sweep_at)
		sweep(p);
}

void picks_move(struct picks *p)
{
	for (size_t i = 0; i < trees_list(p->trees)->len; i++)
		subjects_move(p->subjects, &pick_of(p, i)->tags);
}

static int more_deserving_first(const void *left, const void *right)
{
	const struct pick *a = *(void *const *)left, *b = *(void *const *)right;
	uint64_t x = step_duration_ns(tree_root(a->tree)), y = step_duration_ns(tree_root(b->tree));

	if (a->claim != b->claim)
		return a->claim < b->claim ? -1 : 1;
	return x == y ? (a->id > b->id) - (a->id < b->id) : (x < y) - (x > y);
}

GPtrArray *picks_finish(struct picks *p)
{
	const struct findings *findings = &p->diagnosis->findings;
	GPtrArray *list = g_ptr_array_new();

	claim_for_contests(p);
	for (size_t i = 0; i < findings->count; i++)
		claim(p, findings->list[i].example_id, CLAIM_EXAMPLE);
	trees_sweep(p->trees, keeps, p);
	p->to_trees.finish(p->to_trees.context);
	for (size_t i = 0; i < trees_list(p->trees)->len; i++) {
		pick_of(p, i)->tree = trees_list(p->trees)->pdata[i];
		g_ptr_array_add(list, pick_of(p, i));
	}
	g_ptr_array_sort(list, more_deserving_first);
	return list;
}

void picks_free(struct picks *p)
{
	if (!p)
		return;
	trees_free(p->trees);
	g_hash_table_unref(p->by_id);
	free(p);
}

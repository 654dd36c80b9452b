/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * folding.c - rebuild a tree level by level, in order of time.
 *
 * Kinds of step that go on side by side, as pages and their requests do, each make a run. A flush
 * or a commit ends all others, so that what came before and after it stays apart.
 */
#include "explain/folding.h"

#include <stdlib.h>

#include "base/alloc.h"

#define SHORTEST_RUN 3U
#define OPEN_RUNS 16U

struct folding {
	struct tree *tree;
	GPtrArray **children; /* by the index that a step had; NULL for none */
};

static bool are_alike(const struct step *a, const struct step *b)
{
	return !a->text && !a->error && !b->error && a->kind == b->kind && a->link == b->link &&
	       a->incomplete == b->incomplete && a->unsure == b->unsure &&
	       a->io_class == b->io_class && a->page_op == b->page_op && a->device == b->device &&
	       a->block_op == b->block_op && a->foreign == b->foreign &&
	       a->owner.pid == b->owner.pid && a->procedure == b->procedure && a->said == b->said &&
	       !((a->opf ^ b->opf) & (OPF_PREFLUSH | OPF_FUA));
}

static int earlier_first(const void *a, const void *b)
{
	const struct step *x = *(struct step *const *)a, *y = *(struct step *const *)b;

	if (x->start_ns != y->start_ns)
		return x->start_ns < y->start_ns ? -1 : 1;
	return (int)x->index - (int)y->index;
}

/* Returns an array of runs, each an array of steps. */
static GPtrArray *find_runs(GPtrArray *steps)
{
	GPtrArray *runs = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
	size_t first_open = 0;

	g_ptr_array_sort(steps, earlier_first);
	for (size_t i = 0; i < steps->len; i++) {
		struct step *step = steps->pdata[i];
		size_t run = MAX(first_open, runs->len - MIN(runs->len, OPEN_RUNS));

		while (run < runs->len &&
		       !are_alike(((GPtrArray *)runs->pdata[run])->pdata[0], step))
			run++;
		if (run == runs->len) {
			g_ptr_array_add(runs, g_ptr_array_new());
			if (step->device && step_reason(step) != REASON_DATA)
				first_open = run;
		}
		g_ptr_array_add(runs->pdata[run], step);
	}
	return runs;
}

static void fold_level(struct folding *f, struct step *parent, GPtrArray *steps);

/* Adds one step for these. Recursion is as deep as the tree, which trees.c bounds. */
static void add_sum(struct folding *f, struct step *parent, void *const *steps, size_t count)
{
	g_autoptr(GPtrArray) below = g_ptr_array_new();
	struct step *sum = xmalloc(sizeof(*sum));
	uint64_t queued_ns = 0;

	*sum = *(struct step *)steps[0];
	for (size_t i = 0; i < count; i++) {
		const struct step *step = steps[i];
		const GPtrArray *children = f->children[step->index];

		for (size_t child = 0; children && child < children->len; child++)
			g_ptr_array_add(below, children->pdata[child]);
		queued_ns += step->issue_ns - step->start_ns;
		if (!i)
			continue;
		sum->count++;
		sum->end_ns = MAX(sum->end_ns, step->end_ns);
		sum->size_bytes += step->size_bytes;
		sum->requeues += step->requeues;
		sum->dropped += step->dropped;
		sum->merged &= step->merged;
	}
	sum->issue_ns = sum->start_ns + queued_ns / MAX(count, 1);
	tree_attach(f->tree, parent, sum);
	fold_level(f, sum, below);
}

static void fold_level(struct folding *f, struct step *parent, GPtrArray *steps)
{
	g_autoptr(GPtrArray) runs = find_runs(steps);

	for (size_t i = 0; i < runs->len; i++) {
		const GPtrArray *run = runs->pdata[i];
		size_t each = run->len < SHORTEST_RUN ? 1 : run->len;

		for (size_t first = 0; first < run->len; first += each)
			add_sum(f, parent, run->pdata + first, each);
	}
}

void folding_apply(struct tree *tree)
{
	g_autoptr(GPtrArray) old = tree->steps;
	struct folding f = { tree, xcalloc(old->len, sizeof(GPtrArray *)) };

	for (size_t i = 1; i < old->len; i++) {
		GPtrArray **siblings = &f.children[((struct step *)old->pdata[i])->parent->index];

		if (!*siblings)
			*siblings = g_ptr_array_new();
		g_ptr_array_add(*siblings, old->pdata[i]);
	}
	tree->steps = g_ptr_array_new_with_free_func(free);
	add_sum(&f, NULL, old->pdata, 1);
	for (size_t i = 0; i < old->len; i++)
		g_clear_pointer(&f.children[i], g_ptr_array_unref);
	free(f.children);
}

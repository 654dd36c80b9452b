/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * outline.c - choose the steps of a tree that took most of its time, and put them in reading order.
 */
#include "explain/outline.h"

#include <stdlib.h>

#include "base/alloc.h"

struct entry {
	const struct step *step;
	uint64_t weight;     /* the most that it or a step below it has */
	struct entry *shown; /* itself, or its nearest ancestor that is shown */
	struct line rest;    /* what is left out below it */
};

static uint64_t own_weight(const struct step *step, const struct step *root)
{
	uint64_t from_ns = MAX(step->start_ns, root->start_ns);

	if (step->error || (step->said && step->device))
		return UINT64_MAX;
	if (step->kind == STEP_PAGES)
		return 0;
	if (step->text)
		return step->ns + 2;
	return MAX(MIN(step->end_ns, root->end_ns), from_ns) - from_ns + 1;
}

/* However much data a sync wrote, its longest commit and its longest flush are shown. */
static void weigh(struct entry *entries, size_t count)
{
	struct entry *longest[REASON_COUNT] = { NULL };

	for (struct entry *e = entries + 1; e < entries + count; e++) {
		struct entry **rival = &longest[step_reason(e->step)];

		e->weight = own_weight(e->step, entries->step);
		if (!e->step->text && e->weight > (*rival ? (*rival)->weight : 1))
			*rival = e;
	}
	if (longest[REASON_FLUSH])
		longest[REASON_FLUSH]->weight = UINT64_MAX;
	if (longest[REASON_JOURNAL])
		longest[REASON_JOURNAL]->weight = UINT64_MAX;
	for (struct entry *e = entries + count - 1; e > entries; e--) {
		struct entry *parent = &entries[e->step->parent->index];

		parent->weight = MAX(parent->weight, e->weight);
	}
}

/* A parent sorts before its children, so the first of this order always form a tree. */
static int heavier_first(const void *a, const void *b)
{
	const struct entry *x = *(struct entry *const *)a, *y = *(struct entry *const *)b;

	if (x->weight != y->weight)
		return x->weight > y->weight ? -1 : 1;
	return (int)x->step->index - (int)y->step->index;
}

static int earlier_first(const void *a, const void *b)
{
	const struct step *x = (*(struct entry *const *)a)->step;
	const struct step *y = (*(struct entry *const *)b)->step;

	if (x->start_ns != y->start_ns)
		return x->start_ns < y->start_ns ? -1 : 1;
	return (int)x->index - (int)y->index;
}

static void count_the_rest(struct entry *entries, size_t count)
{
	for (struct entry *e = entries; e < entries + count; e++) {
		if (!e->shown) {
			e->shown = entries[e->step->parent->index].shown;
			e->shown->rest.page_runs +=
				e->step->kind == STEP_PAGES ? e->step->count : 0;
			e->shown->rest.requests +=
				e->step->device || e->step->procedure ? e->step->count : 0;
			e->shown->rest.sleeps += e->step->kind == STEP_SLEEP ? e->step->count : 0;
		}
		e->shown->rest.at_least |= e->step->dropped > 0;
	}
}

/* Recursion is as deep as the tree, which trees.c bounds. */
static void list_below(GArray *lines, const struct entry *parent, struct entry *const *shown,
		       size_t count)
{
	struct line rest = parent->rest;
	size_t last = lines->len;

	for (size_t i = 0; i < count; i++) {
		struct line line = { .step = shown[i]->step, .depth = shown[i]->step->depth };

		if (line.step->parent != parent->step)
			continue;
		last = lines->len;
		g_array_append_val(lines, line);
		list_below(lines, shown[i], shown, count);
	}
	if (rest.page_runs || rest.requests || rest.sleeps || rest.at_least) {
		rest.depth = parent->step->depth + 1;
		last = lines->len;
		g_array_append_val(lines, rest);
	}
	if (last < lines->len)
		g_array_index(lines, struct line, last).last = true;
}

GArray *outline_make(const struct tree *tree, size_t step_count)
{
	size_t count = tree->steps->len, shown = MIN(count - 1, step_count) + 1;
	struct entry *entries = xcalloc(count, sizeof(*entries));
	struct entry **order = xcalloc(count, sizeof(*order));
	GArray *lines = g_array_new(FALSE, FALSE, sizeof(struct line));

	for (size_t i = 0; i < count; i++) {
		entries[i].step = tree->steps->pdata[i];
		order[i] = &entries[i];
	}
	weigh(entries, count);
	qsort(order, count, sizeof(*order), heavier_first);
	for (size_t i = 0; i < shown; i++)
		order[i]->shown = order[i];
	count_the_rest(entries, count);
	entries[0].rest.at_least |=
		tree->call.timing.waits_omitted && tree->call.timing.foreign_wait_ns;
	qsort(order, shown, sizeof(*order), earlier_first);
	list_below(lines, entries, order, shown);
	free(order);
	free(entries);
	return lines;
}

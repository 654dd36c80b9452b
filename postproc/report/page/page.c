/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * page.c - gather what the HTML page holds.
 */
#include "report/page/page.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "report/page/subject_folds.h"
#include "select/filter.h"

#define WORKING_SUBJECTS 8192U /* in a dimension, while the capture is read */
#define CUBE_BYTES 3000000U
#define FEWEST_COLUMNS 16U /* in a cube, for as long as there are subjects to spare */
#define MOST_THINNINGS 2U
#define WEIGHED_EVERY 64U /* operations */
#define PICK_LIMIT 700U
#define LOST_LIMIT 500U
#define STACKING_LIMIT 4096U

struct page *page_new(const struct source *source, const struct diagnosis *diagnosis)
{
	struct page *p = xcalloc(1, sizeof(*p));
	uint64_t origin_ns = diagnosis->totals->start_ns;
	uint64_t to_ns = source->filter ? filter_settings(source->filter)->to_ns : TIME_UNKNOWN;

	p->source = source;
	p->diagnosis = diagnosis;
	p->subjects = subjects_new(source);
	ledger_init(&p->ledger, p->subjects, (struct extent){ origin_ns, to_ns });
	p->picks = picks_new(p->subjects, diagnosis, origin_ns);
	p->lost = g_array_new(FALSE, FALSE, sizeof(struct extent));
	p->stacking = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	p->stackings = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
	return p;
}

/* To so many pages' worth, halved so many times. */
static void squeeze(struct page *p, size_t pages, unsigned halvings)
{
	static const size_t named[DIM_COUNT] = {
		[DIM_PROCESS] = 320, [DIM_FILE] = 480,   [DIM_GROUP] = 160, [DIM_MOUNT] = 80,
		[DIM_DEVICE] = 1024, [DIM_REACH] = 1024, [DIM_KIND] = 1024
	};
	size_t limits[DIM_COUNT];

	for (;; p->thinnings++) {
		for (enum dimension d = 0; d < DIM_COUNT; d++)
			limits[d] = named[d] * pages >>
				    (d < OWNER_DIMENSIONS ? halvings + p->thinnings : 0);
		subjects_fold(p->subjects, limits);
		ledger_move(&p->ledger);
		picks_move(p->picks);
		if (ledger_fit(&p->ledger, p->source->now_ns, CUBE_BYTES * pages >> halvings,
			       p->thinnings < MOST_THINNINGS ? FEWEST_COLUMNS : 0))
			return;
	}
}

static void make_room(struct page *p)
{
	bool full = ++p->op_count % WEIGHED_EVERY == 0 && ledger_bytes(&p->ledger) > 3 * CUBE_BYTES;

	for (enum dimension d = 0; d < DIM_COUNT; d++)
		full |= p->subjects->all[d]->len >= WORKING_SUBJECTS;
	if (full)
		squeeze(p, 2, 0);
}

static bool has_figures(const struct op *op)
{
	return (op->kind == OP_CALL || op->kind == OP_BLOCK || op->kind == OP_RPC) &&
	       !op_is_pseudo(op);
}

static void add(void *context, const struct op *op)
{
	struct page *p = context;
	struct tags tags = { 0 };

	if (op->kind == OP_RENAME)
		subjects_rename(p->subjects, op);
	else if (has_figures(op))
		tags = ledger_add(&p->ledger, op, false);
	picks_add(p->picks, op, tags, false);
	make_room(p);
}

static void add_late(void *context, const struct op *op)
{
	struct page *p = context;

	if (has_figures(op))
		picks_add(p->picks, op, ledger_add(&p->ledger, op, true), true);
	make_room(p);
}

/* A gap whose end is not known is an instant. Past the limit, the last one takes in the rest. */
static void note_gap(struct page *p, const struct event *ev)
{
	struct extent gap = { ev->time_ns,
			      ev->gap.until_ns == TIME_UNKNOWN ? ev->time_ns : ev->gap.until_ns };
	struct extent *last =
		p->lost->len ? &g_array_index(p->lost, struct extent, p->lost->len - 1) : NULL;

	if (last && (gap.start <= last->end || p->lost->len == LOST_LIMIT))
		last->end = MAX(last->end, gap.end);
	else
		g_array_append_val(p->lost, gap);
}

static void note_stacking(struct page *p, uint32_t upper, uint32_t lower)
{
	uint64_t pair = (uint64_t)upper << 32 | lower, *key;

	if (upper == lower || g_hash_table_contains(p->stackings, &pair) ||
	    g_hash_table_size(p->stackings) == STACKING_LIMIT)
		return;
	key = g_new(uint64_t, 1);
	*key = pair;
	g_hash_table_add(p->stackings, key);
	g_array_append_vals(p->stacking, (uint32_t[]){ upper, lower }, 2);
}

static void observe(void *context, const struct event *ev)
{
	if (ev->kind == EVENT_GAP)
		note_gap(context, ev);
	else if (ev->kind == EVENT_BIO_REMAP || ev->kind == EVENT_RQ_REMAP)
		note_stacking(context, ev->block.from.dev, ev->block.dev);
}

struct consumer page_consumer(struct page *p)
{
	return (struct consumer){ .context = p, .op = add, .late = add_late, .event = observe };
}

struct subject *page_find_process(const struct page *p, const struct leader *process)
{
	for (size_t i = 0; process && i < p->subjects->all[DIM_PROCESS]->len; i++)
		if (subjects_at(p->subjects, DIM_PROCESS, i)->key[0] == process->serial)
			return subjects_at(p->subjects, DIM_PROCESS, i);
	return NULL;
}

/* A finding has the name that the file had at its I/O. */
struct subject *page_find_file(const struct page *p, const struct finding *f)
{
	const char *container = f->tally ? f->tally->container : NULL;
	struct subject *former = NULL;

	for (size_t i = p->subjects->all[DIM_FILE]->len; f->path && i-- > 0;) {
		struct subject *s = subjects_at(p->subjects, DIM_FILE, i);

		if (s->bundle || (container && g_strcmp0(s->place, container) != 0))
			continue;
		if (g_strcmp0(s->name, f->path) == 0 && !s->by_name)
			return s;
		if (s->old_names &&
		    g_ptr_array_find_with_equal_func(s->old_names, f->path, g_str_equal, NULL))
			former = s;
	}
	return former;
}

struct subject *page_find_device(const struct page *p, const struct device *device)
{
	for (size_t i = SUBJECT_REST + 1; device && i < p->subjects->all[DIM_DEVICE]->len; i++)
		if (subjects_at(p->subjects, DIM_DEVICE, i)->device == device)
			return subjects_at(p->subjects, DIM_DEVICE, i);
	return NULL;
}

static void pin(struct subject *subject)
{
	if (subject)
		subject->pinned = true;
}

void page_fit(struct page *p, unsigned halvings)
{
	const struct findings *findings = &p->diagnosis->findings;
	size_t examples = 0;

	for (const struct finding *f = findings->list; f < findings->list + findings->count; f++) {
		pin(page_find_process(p, f->user));
		pin(page_find_process(p, f->culprit));
		pin(page_find_file(p, f));
		pin(page_find_device(p, f->device));
		examples += f->example_id != 0;
	}
	squeeze(p, 1, halvings);
	if (!p->picked)
		p->picked = picks_finish(p->picks);
	g_ptr_array_set_size(p->picked, MIN(p->picked->len, examples + (PICK_LIMIT >> halvings)));
}

void page_free(struct page *p)
{
	if (!p)
		return;
	g_clear_pointer(&p->picked, g_ptr_array_unref);
	picks_free(p->picks);
	ledger_clear(&p->ledger);
	subjects_free(p->subjects);
	g_array_unref(p->lost);
	g_array_unref(p->stacking);
	g_hash_table_unref(p->stackings);
	free(p);
}

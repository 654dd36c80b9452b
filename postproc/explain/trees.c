/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * trees.c - keep the slowest calls, each with everything that it caused or waited for.
 */
#include "explain/trees.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "explain/folding.h"
#include "findings/crowding.h"
#include "findings/labels.h"
#include "findings/sleep_labels.h"

#define STEPS_IN_ALL 400000U
#define STEPS_IN_A_TREE 20000U
#define STEPS_IN_MANY 128000U
#define FEWEST_STEPS 32U
#define DEPTH_LIMIT 12U

struct held {
	struct tree tree;
	uint64_t serial;     /* of its process; 0 if unknown */
	struct step *parent; /* where the operation at hand belongs; NULL between operations */
	enum link link;
	struct step second_half; /* only a second id for the root */
};

struct trees {
	const struct source *source;
	struct tree_choice choice;
	GPtrArray *list;
	GPtrArray *touched;  /* the trees whose parent is set */
	struct held *latest; /* the last call's tree, if it got one */
	struct map steps;
	size_t wait_count; /* in all trees' unmatched */
	uint64_t
		clean_ns; /* by when all that the final trees had dirtied was being written; or 0 */
};

struct trees *trees_new(const struct source *source, struct tree_choice choice)
{
	struct trees *t = xcalloc(1, sizeof(*t));

	t->source = source;
	t->choice = choice;
	t->list = g_ptr_array_new();
	t->touched = g_ptr_array_new();
	return t;
}

static struct actor actor_of(const struct process *process)
{
	struct actor actor = { .known = process != NULL };

	if (process) {
		actor.pid = process->pid;
		actor.title = process->title;
		actor.cgroup = process->cgroup;
		memcpy(actor.comm, process->comm, sizeof(actor.comm));
	}
	return actor;
}

static struct actor stranger(const struct held *held, const struct process *process)
{
	return actor_of(process && process->serial != held->serial ? process : NULL);
}

static void describe_request(struct step *step, const struct op_block *block)
{
	uint64_t issue_ns =
		block->command_count ? block->commands->time.start : block->stage_ns[STAGE_ISSUE];

	step->kind = STEP_REQUEST;
	if (issue_ns >= step->start_ns && issue_ns <= step->end_ns)
		step->issue_ns = issue_ns;
	else if (block->stuck.ns && block->stuck.depth == DEPTH_BLOCK &&
		 block->stage_ns[STAGE_COMPLETE] == TIME_UNKNOWN)
		step->issue_ns = step->end_ns;
	step->place = block->sector;
	step->size_bytes = block->size_bytes;
	step->io_class = block->share_count ? block->shares[0].io_class : CLASS_UNKNOWN;
	step->device = block->device;
	step->block_op = block->op;
	step->opf = block->opf;
	step->error = block->error;
	step->requeues = block->requeues;
}

static void describe_rpc(struct step *step, const struct op_rpc *rpc, GStringChunk *texts)
{
	g_autoptr(GString) said = g_string_new(NULL);

	step->kind = STEP_RPC;
	step->procedure = g_string_chunk_insert_const(texts, rpc->request.procedure);
	step->issue_ns += MIN(rpc->reply.backlog_ns, step->end_ns - step->start_ns);
	step->place = rpc->request.offset;
	step->size_bytes = rpc->reply.done_bytes;
	step->requeues = op_rpc_retransmissions(rpc);
	label_rpc_status(said, rpc->reply.status);
	step->said = said->len ? g_string_chunk_insert_const(texts, said->str) : NULL;
}

static void add_step(struct trees *t, struct held *held, const struct op *op)
{
	struct step *step = xcalloc(1, sizeof(*step));

	step->link = held->link;
	step->incomplete = op->incomplete;
	step->unsure = op->unsure;
	step->start_ns = step->issue_ns = op->start_ns;
	step->end_ns = op->end_ns;
	if (op->kind == OP_BLOCK) {
		describe_request(step, &op->block);
		step->owner = stranger(held, op->process);
		if (op_block_trouble(&op->block))
			step->said = g_string_chunk_insert_const(
				held->tree.texts,
				command_answer(op_block_trouble(&op->block)).text);
	} else if (op->kind == OP_RPC) {
		describe_rpc(step, &op->rpc, held->tree.texts);
		step->owner = stranger(held, op->process);
	} else if (op->kind == OP_PAGE) {
		step->kind = STEP_PAGES;
		step->page_op = op->page.op;
		step->file = op->file->id;
		step->place = op->page.offset;
		step->size_bytes = op->page.size_bytes;
	}
	tree_attach(&held->tree, held->parent, step);
	map_insert(&t->steps, &step->node, op->self->id);
}

/* Where the number of trees is not known, each may take a part of the room that is left. */
static size_t step_limit(const struct trees *t)
{
	size_t left = STEPS_IN_MANY - MIN(t->steps.count + t->wait_count, STEPS_IN_MANY);

	return t->choice.wants ? MAX(left / 16, FEWEST_STEPS)
			       : MIN(STEPS_IN_A_TREE, STEPS_IN_ALL / t->choice.count);
}

static void add_waits(struct trees *t, struct held *held, const struct op_call *call)
{
	struct tree *tree = &held->tree;
	uint64_t longest_ns = 0;

	for (uint32_t i = 0; i < call->timing.wait_count; i++) {
		const struct wait *w = &call->timing.waits[i];

		if (w->kind != WAIT_BIO)
			continue;
		if (tree->unmatched->len >= step_limit(t)) {
			((struct step *)tree->steps->pdata[0])->dropped++;
			continue;
		}

		struct step *step = xcalloc(1, sizeof(*step));

		t->wait_count++;
		step->kind = STEP_WAIT;
		step->link = w->link;
		step->start_ns = w->time.start;
		step->end_ns = w->time.end;
		step->issue_ns = CLAMP(w->bio.disk_ns, step->start_ns, step->end_ns);
		step->place = w->bio.sector;
		step->size_bytes = w->bio.size_bytes;
		step->io_class = w->bio.io_class;
		step->device = w->bio.device;
		step->block_op = w->bio.op;
		step->error = w->bio.error;
		step->foreign = w->foreign;
		step->owner = stranger(held, w->bio.owner);
		g_ptr_array_add(tree->unmatched, step);
		if (crowding_ahead(w) != CROWD_NONE && stranger(held, w->holder).known &&
		    step_duration_ns(step) >= longest_ns) {
			longest_ns = step_duration_ns(step);
			tree->ahead = actor_of(w->holder);
			tree->ahead_device = w->bio.ahead_device;
			tree->ahead_bytes = w->bio.ahead_bytes;
			tree->ahead_count = w->bio.ahead_count;
		}
	}
}

static struct step *add_text_step(struct tree *tree, struct step *parent, struct step step,
				  GString *text)
{
	struct step *added = xmalloc(sizeof(*added));

	*added = step;
	added->text = g_string_chunk_insert(tree->texts, text->str);
	g_string_truncate(text, 0);
	tree_attach(tree, parent, added);
	return added;
}

static void add_sleep(struct tree *tree, const struct wait *wait, const char *path)
{
	const struct sleep_wait *sleep = &wait->sleep;
	g_autoptr(GString) text = g_string_new("waited for ");
	struct step *last, step = { .kind = STEP_SLEEP,
				    .count = sleep->count,
				    .start_ns = wait->time.start,
				    .issue_ns = wait->time.start,
				    .end_ns = wait->time.end,
				    .reason = wait->reason,
				    .ns = sleep->ns,
				    .function = sleep->stack ? sleep->stack->function : NULL };

	label_obstacle(text, sleep);
	last = add_text_step(tree, tree->steps->pdata[0], step, text);
	step.kind = STEP_HOLDER;
	step.count = 1;
	for (uint32_t i = 0; i < sleep->holder_count; i++) {
		step.link = sleep->holders[i].link;
		label_holder(text, sleep, i, path);
		last = add_text_step(tree, last, step, text);
	}
}

static struct held *hold(struct trees *t, const struct op *op)
{
	struct held *held = xcalloc(1, sizeof(*held));
	struct tree *tree = &held->tree;
	const char *path = op_path(op);

	held->serial = op->process ? op->process->serial : 0;
	tree->id = op->self->id;
	tree->process = actor_of(op->process);
	tree->tid = op->tid;
	if (op_stuck(op))
		tree->stuck = *op_stuck(op);
	tree->has_file = op->file != NULL;
	if (op->file)
		tree->file = op->file->id;
	tree->steps = g_ptr_array_new_with_free_func(free);
	tree->texts = g_string_chunk_new(0);
	tree->unmatched = g_ptr_array_new_with_free_func(free);
	add_step(t, held, op);
	if (op->kind == OP_CALL) {
		tree->call = op->call;
		tree->call.path = NULL;
		tree->call.mount = NULL;
		tree->call.second_path =
			op->call.second_path
				? g_string_chunk_insert(tree->texts, op->call.second_path)
				: NULL;
		tree->call.timing.waits = tree->call.timing.sleeps = NULL;
		tree->call.previous = NULL;
		add_waits(t, held, &op->call);
		for (uint32_t i = 0; i < op->call.timing.sleep_count; i++) {
			if (op->call.timing.sleeps[i].sleep.ns >= (op->end_ns - op->start_ns) / 100)
				add_sleep(tree, &op->call.timing.sleeps[i], path);
		}
	}
	tree->path = path ? xstrdup(path) : NULL;
	return held;
}

static void unlist_steps(struct trees *t, const struct tree *tree)
{
	for (size_t i = 0; i < tree->steps->len; i++)
		map_remove(&t->steps, &((struct step *)tree->steps->pdata[i])->node);
}

static void release(struct trees *t, struct tree *tree)
{
	unlist_steps(t, tree);
	map_remove(&t->steps, &((struct held *)tree)->second_half.node);
	g_ptr_array_unref(tree->steps);
	t->wait_count -= tree->unmatched->len;
	g_ptr_array_unref(tree->unmatched);
	g_string_chunk_free(tree->texts);
	free(tree->path);
	free(tree);
}

void trees_sweep(struct trees *t, bool (*keeps)(void *context, const struct tree *tree),
		 void *context)
{
	size_t kept = 0;

	for (size_t i = 0; i < t->list->len; i++) {
		void *tree = t->list->pdata[i];

		if (keeps(context, tree)) {
			t->list->pdata[kept++] = tree;
			continue;
		}
		if (tree == t->latest)
			t->latest = NULL;
		release(t, tree);
	}
	g_ptr_array_set_size(t->list, kept);
}

static void offer_root(struct trees *t, const struct op *op)
{
	const struct tree_choice *choice = &t->choice;
	uint64_t duration_ns = op->end_ns - op->start_ns;
	size_t place = t->list->len;

	t->latest = NULL;
	if (choice->id ? choice->id != op->self->id : op_is_pseudo(op))
		return;
	if (choice->wants) {
		if (choice->wants(choice->context, op))
			g_ptr_array_add(t->list, t->latest = hold(t, op));
		return;
	}
	if (choice->at_ns != TIME_UNKNOWN &&
	    (op->start_ns > choice->at_ns || op->end_ns < choice->at_ns))
		return;
	while (place && step_duration_ns(tree_root(t->list->pdata[place - 1])) < duration_ns)
		place--;
	if (place == choice->count)
		return;
	if (t->list->len == choice->count)
		release(t, g_ptr_array_remove_index(t->list, t->list->len - 1));
	t->latest = hold(t, op);
	g_ptr_array_insert(t->list, place, t->latest);
}

/* What a copy's second half caused hangs on the first, which came just before it. */
static void join_halves(struct trees *t, const struct op *op)
{
	struct held *held = t->latest;

	if (!held || held->second_half.tree)
		return;
	held->second_half.tree = &held->tree;
	map_insert(&t->steps, &held->second_half.node, op->self->id);
}

/* The end of a long sync, its commit and flush, must not find the tree full of data. */
static bool has_room(const struct trees *t, const struct held *held, const struct op *op)
{
	bool closing = op->kind == OP_BLOCK &&
		       (op->block.op == BLOCK_FLUSH ||
			(op->block.share_count && op->block.shares[0].io_class == CLASS_JOURNAL));

	return held->tree.steps->len < (closing ? step_limit(t) : step_limit(t) / 8 * 7) &&
	       held->parent->depth < DEPTH_LIMIT;
}

/* In each tree that holds one of its causes, an operation goes under the deepest. */
static void hang(struct trees *t, const struct op *op)
{
	for (uint32_t i = 0; i < op->cause_count; i++) {
		const struct op_cause *c = &op->causes[i];

		for (struct map_node *n = map_find(&t->steps, c->op->id); n; n = map_find_next(n)) {
			struct step *step = (struct step *)n;
			struct held *held = (struct held *)step->tree;

			if (step == &held->second_half)
				step = held->tree.steps->pdata[0];
			if (!held->parent)
				g_ptr_array_add(t->touched, held);
			if (!held->parent || step->depth > held->parent->depth) {
				held->parent = step;
				held->link = c->link;
			} else if (step->kind == STEP_REQUEST &&
				   step->depth == held->parent->depth) {
				step->merged = true;
			}
		}
	}
	while (t->touched->len) {
		struct held *held = g_ptr_array_remove_index(t->touched, t->touched->len - 1);

		if (has_room(t, held, op))
			add_step(t, held, op);
		else
			held->parent->dropped++;
		held->parent = NULL;
	}
}

/* Where there are calls, a request stands alone only if it hung with none to show it. */
static bool is_root(const struct trees *t, const struct op *op, bool has_calls)
{
	if (op_stuck(op) && (op->self->id == t->choice.id || t->choice.wants))
		return true;
	if (has_calls)
		return op_stuck(op) && op->background;
	return !op->cause_count && (!op->incomplete || op_stuck(op));
}

static void add(void *context, const struct op *op)
{
	struct trees *t = context;
	bool has_calls = t->source->info.layers & LAYER_SYSCALL;

	if (op->kind == OP_CALL && op->call.second_half) {
		join_halves(t, op);
	} else if (op->kind == OP_CALL) {
		offer_root(t, op);
	} else if (op->kind == OP_PAGE || op->kind == OP_BLOCK || op->kind == OP_RPC) {
		hang(t, op);
		if (op->kind == OP_BLOCK && is_root(t, op, has_calls))
			offer_root(t, op);
	}
}

static bool carries(const struct step *request, const struct step *wait)
{
	if (request->kind != STEP_REQUEST || request->device != wait->device ||
	    request->start_ns > wait->end_ns || request->end_ns < wait->start_ns)
		return false;
	if (!wait->size_bytes)
		return request->block_op == wait->block_op;
	return request->place < wait->place + wait->size_bytes / SECTOR_BYTES &&
	       wait->place < request->place + request->size_bytes / SECTOR_BYTES;
}

static void settle_waits(struct tree *tree)
{
	size_t caused = tree->steps->len;

	for (size_t i = 0; i < tree->unmatched->len; i++) {
		struct step *wait = tree->unmatched->pdata[i];
		bool shown = false;

		for (size_t s = 0; s < caused && !shown; s++)
			shown = carries(tree->steps->pdata[s], wait);
		if (!shown) {
			tree->unmatched->pdata[i] = NULL;
			tree_attach(tree, tree->steps->pdata[0], wait);
		}
	}
}

static void finish(void *context)
{
	struct trees *t = context;

	for (size_t i = 0; i < t->list->len; i++) {
		settle_waits(t->list->pdata[i]);
		unlist_steps(t, t->list->pdata[i]);
		if (!t->choice.unfolded)
			folding_apply(t->list->pdata[i]);
	}
}

static bool has_dirty_pages(const struct trees *t, const struct tree *tree)
{
	for (size_t i = 0; i < tree->steps->len; i++) {
		const struct step *step = tree->steps->pdata[i];

		if (step->dropped ||
		    (step->kind == STEP_PAGES && step->page_op == PAGE_DIRTY &&
		     join_is_dirty(t->source->join, &step->file,
				   extent_of(step->place, step->size_bytes), step->node.key)))
			return true;
	}
	return false;
}

/* A tree grows while its I/O is in flight, and until the pages that it dirtied have been written.
 */
static bool has_enough(void *context)
{
	struct trees *t = context;
	const struct tree_choice *choice = &t->choice;

	if (source_is_past(t->source, source_window(t->source).end, 0))
		return true;
	if (t->clean_ns)
		return source_is_past(t->source, t->clean_ns, 0);
	if (choice->id ? join_last_id(t->source->join) < choice->id
		       : !source_is_past(t->source, add_capped(choice->at_ns, 1), PENDING_LOCKS))
		return false;
	for (size_t i = 0; i < t->list->len; i++)
		if (has_dirty_pages(t, t->list->pdata[i]))
			return false;
	t->clean_ns = t->source->now_ns + 1;
	return false;
}

struct consumer trees_consumer(struct trees *t)
{
	bool may_end_early = !t->choice.wants && (t->choice.id || t->choice.at_ns != TIME_UNKNOWN ||
						  source_window(t->source).end != TIME_UNKNOWN);

	return (struct consumer){ .context = t,
				  .op = add,
				  .has_enough = may_end_early ? has_enough : NULL,
				  .finish = finish };
}

const GPtrArray *trees_list(const struct trees *t)
{
	return t->list;
}

void trees_free(struct trees *t)
{
	if (!t)
		return;
	for (size_t i = 0; i < t->list->len; i++)
		release(t, t->list->pdata[i]);
	g_ptr_array_unref(t->list);
	g_ptr_array_unref(t->touched);
	map_clear(&t->steps);
	free(t);
}

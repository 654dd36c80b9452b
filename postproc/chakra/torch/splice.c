/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * splice.c - walk operators and calls in the order of time, so that every new edge leads back.
 */
#include "chakra/torch/splice.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/heap.h"
#include "model/op.h"

#define CAUSE (IN_DATA_DEPS | IN_CTRL_DEPS)

/* At one instant, they come in this order. */
enum step {
	STEP_WAIT_END,
	STEP_OPERATOR,
	STEP_CALL,
};

struct chain {
	uint32_t last, before_last;
	uint64_t last_end_ns;
	bool spliced;      /* PyTorch's graph has no edge to the last */
	uint64_t first_ns; /* of a thread without operators: when its first call began */
};

struct loader_wait {
	const struct torch_op *op;
	uint32_t last;   /* its last node, once it is over */
	GArray *awaited; /* of struct spliced_call pointers; NULL if no worker's call met it */
};

struct splicer {
	struct host_graph *g;
	struct et_store *store;
	GArray *data_ops;
	GHashTable *spans;   /* from span_key to a struct spliced_data_op */
	GHashTable *threads; /* from the profile's tid to a struct chain, for those with nodes */
	GHashTable *others;  /* likewise from the host's, for the rest */
	struct chain *main;
	GArray *waits;     /* by their start */
	uint64_t *took_us; /* for each operator, what has come out of its node */
};

static struct chain *chain_of(GHashTable *chains, uint32_t tid)
{
	struct chain *chain = g_hash_table_lookup(chains, GUINT_TO_POINTER(tid));

	if (!chain) {
		chain = xcalloc(1, sizeof(*chain));
		g_hash_table_insert(chains, GUINT_TO_POINTER(tid), chain);
	}
	return chain;
}

static void advance(struct chain *chain, uint32_t place, uint64_t end_ns, bool spliced)
{
	chain->before_last = chain->last;
	chain->last = place;
	chain->last_end_ns = end_ns;
	chain->spliced = spliced;
}

static void append(struct splicer *s, struct chain *chain, uint32_t place, uint64_t end_ns)
{
	store_depend(s->store, place, chain->last, IN_DATA_DEPS);
	advance(chain, place, end_ns, true);
}

static uint32_t place_of(const struct splicer *s, const struct torch_op *op)
{
	return op ? s->g->places[host_graph_index(s->g, op)] : 0;
}

/* The operator itself, or the nearest around it, that has a node and had begun by then. */
static const struct torch_op *with_node(const struct splicer *s, const struct torch_op *op,
					uint64_t by_ns)
{
	while (op && (!place_of(s, op) || op->start_ns > by_ns))
		op = op->parent;
	return op;
}

/* Returns how much the node had to give. */
static uint64_t take_time(struct splicer *s, const struct torch_op *op, uint64_t time_us)
{
	struct stored_node *node = store_node(s->store, place_of(s, op));

	time_us = MIN(time_us, node->duration_us);
	node->duration_us -= time_us;
	s->took_us[host_graph_index(s->g, op)] += time_us;
	return time_us;
}

static void set_link(struct splicer *s, uint32_t place, bool inferred)
{
	store_word(s->store, place, "link", link_name(inferred ? LINK_INFERRED : LINK_EXACT));
}

/* Takes an index plus 1, and gives NULL for 0. */
static struct spliced_data_op *data_op_at(const struct splicer *s, uint32_t number)
{
	return number ? &g_array_index(s->data_ops, struct spliced_data_op, number - 1) : NULL;
}

static void place_data_op(struct splicer *s, struct spliced_data_op *op, struct chain *chain,
			  uint32_t parent, bool inferred)
{
	append(s, chain, op->place, 0);
	store_depend(s->store, op->place, parent, CAUSE);
	set_link(s, op->place, inferred || op->is_span);
	op->placed = true;
}

static void *span_key(uint64_t end_ns, uint32_t name_hash)
{
	return GSIZE_TO_POINTER(map_mix(end_ns, name_hash));
}

static void on_operator(struct splicer *s, const struct torch_op *op)
{
	struct chain *chain = chain_of(s->threads, op->tid);
	struct spliced_data_op *span =
		g_hash_table_lookup(s->spans, span_key(op->end_ns, op->name_hash));

	if (chain->spliced)
		store_depend(s->store, place_of(s, op), chain->last, IN_DATA_DEPS);
	advance(chain, place_of(s, op), op->end_ns, false);
	if (span && !span->placed)
		place_data_op(s, span, chain, place_of(s, op), true);
}

/* A call that began before its span did cannot follow it, and is left out of it. */
static void put_under(struct splicer *s, const struct spliced_call *call, struct chain *chain,
		      uint32_t parent, uint64_t now_ns, bool inferred)
{
	const uint32_t indexes[] = { call->span, call->group };
	bool grouped = false, in_span = false;

	for (size_t i = 0; i < G_N_ELEMENTS(indexes); i++) {
		struct spliced_data_op *op = data_op_at(s, indexes[i]);

		if (!op || (op->is_span && op->time.start > now_ns))
			continue;
		if (!op->placed)
			place_data_op(s, op, chain, parent, inferred);
		store_depend(s->store, call->place, op->place, CAUSE);
		grouped = true;
		in_span |= op->is_span;
	}
	if (!grouped)
		store_depend(s->store, call->place, parent, CAUSE);
	if (grouped || parent || inferred)
		set_link(s, call->place, inferred || in_span);
	if (call->blocks)
		append(s, chain, call->place, call->time.end);
	else
		store_depend(s->store, call->place, chain->last, IN_DATA_DEPS);
}

static void on_own_call(struct splicer *s, const struct spliced_call *call, struct chain *chain,
			uint64_t now_ns)
{
	const GArray *operators = s->g->operators;
	const struct torch_op *host =
		with_node(s, operators_at(operators, call->profile_tid, now_ns), now_ns);

	put_under(s, call, chain, place_of(s, host), now_ns,
		  operators_cross(operators, call->profile_tid, call->time.start, call->time.end));
	store_node(s->store, call->place)->beside = !call->blocks;
	if (host && call->blocks)
		take_time(s, host, store_node(s->store, call->place)->duration_us);
}

static guint waits_begun(const struct splicer *s, uint64_t by_ns)
{
	guint low = 0, high = s->waits->len;

	while (low < high) {
		guint middle = low + (high - low) / 2;

		if (g_array_index(s->waits, struct loader_wait, middle).op->start_ns <= by_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* Returns the wait that was going on at that time, which is now to be cut in two; or NULL. */
static struct loader_wait *meet_wait(struct splicer *s, uint64_t time_ns)
{
	guint begun = waits_begun(s, time_ns);
	struct loader_wait *wait =
		begun ? &g_array_index(s->waits, struct loader_wait, begun - 1) : NULL;

	if (!wait || wait->op->end_ns <= time_ns)
		return NULL;
	if (!wait->awaited)
		wait->awaited = g_array_new(FALSE, FALSE, sizeof(const struct spliced_call *));
	return wait;
}

static void follow_main_thread(struct splicer *s, uint32_t place, uint64_t now_ns)
{
	store_depend(s->store, place,
		     s->main->last_end_ns <= now_ns ? s->main->last : s->main->before_last,
		     IN_DATA_DEPS);
}

/*
 * A wait hands out more work, so a worker follows the latest, and is otherwise free to run ahead.
 * Returns the node that its call is under: that wait, or else an operator around the next.
 */
static uint32_t follow_waits(struct splicer *s, const struct spliced_call *call,
			     struct chain *chain)
{
	const struct loader_wait *waits = &g_array_index(s->waits, struct loader_wait, 0);
	guint begun = waits_begun(s, call->time.start);
	struct loader_wait *awaiting = meet_wait(s, call->time.end);

	meet_wait(s, call->time.start);
	if (awaiting && call->span && data_op_at(s, call->span)->is_loader)
		g_array_append_val(awaiting->awaited, call);
	if (begun && waits[begun - 1].op->end_ns > chain->first_ns) {
		store_depend(s->store, call->place, waits[begun - 1].last, IN_DATA_DEPS);
		return place_of(s, waits[begun - 1].op);
	}
	return begun < s->waits->len ? place_of(s, with_node(s, waits[begun].op, call->time.start))
				     : 0;
}

static void on_other_call(struct splicer *s, const struct spliced_call *call)
{
	struct chain *chain = chain_of(s->others, call->tid);
	const struct spliced_data_op *group = data_op_at(s, call->group);
	bool worker = call->in_child && s->waits->len, first = !chain->first_ns;

	if (first)
		chain->first_ns = call->time.start;
	if (first || !worker) {
		follow_main_thread(s, call->place, call->time.start);
		if (group && !group->placed)
			follow_main_thread(s, group->place, call->time.start);
	}
	put_under(s, call, chain, worker ? follow_waits(s, call, chain) : 0, call->time.start,
		  true);
}

static struct chain *own_chain(const struct splicer *s, const struct spliced_call *call)
{
	return g_hash_table_lookup(s->threads, GUINT_TO_POINTER(call->profile_tid));
}

static void on_call(struct splicer *s, const struct spliced_call *call, uint64_t now_ns)
{
	if (!call->tid)
		follow_main_thread(s, call->place, now_ns);
	else if (own_chain(s, call))
		on_own_call(s, call, own_chain(s, call), now_ns);
	else
		on_other_call(s, call);
}

static void add_rest(struct splicer *s, const struct loader_wait *wait, struct chain *chain)
{
	g_autoptr(GHashTable) followed = g_hash_table_new(NULL, NULL);
	ChakraProtoMsg__Node node = CHAKRA_PROTO_MSG__NODE__INIT;

	node.name = (char *)"rest_of_wait";
	node.type = CHAKRA_PROTO_MSG__NODE_TYPE__COMP_NODE;
	node.duration_micros = take_time(s, wait->op, UINT64_MAX);

	uint32_t rest = store_add(s->store, &node, wait->op->start_ns);

	store_bool(s->store, rest, "is_cpu_op", true);
	set_link(s, rest, true);
	store_depend(s->store, rest, place_of(s, wait->op), CAUSE);
	store_node(s->store, rest)->yields_from = chain->last;
	append(s, chain, rest, wait->op->end_ns);
	for (guint i = wait->awaited->len; i--;) {
		const struct spliced_call *call =
			g_array_index(wait->awaited, const struct spliced_call *, i);

		store_node(s->store, rest)->time_ns =
			MAX(store_node(s->store, rest)->time_ns, call->time.end);
		/* A thread's last call stands for those before it. */
		if (!call->blocks || g_hash_table_add(followed, GUINT_TO_POINTER(call->tid)))
			store_depend(s->store, rest, call->place, IN_DATA_DEPS);
	}
}

static void on_wait_end(struct splicer *s, struct loader_wait *wait)
{
	struct chain *chain = chain_of(s->threads, wait->op->tid);

	if (wait->awaited)
		add_rest(s, wait, chain);
	wait->last = chain->last;
}

static void plan(struct heap *steps, uint64_t time_ns, enum step step, const void *item)
{
	heap_push(steps, time_ns, (uint64_t)step << 32 | steps->count, (void *)item);
}

static int compare_waits(const void *a, const void *b)
{
	const struct torch_op *x = ((const struct loader_wait *)a)->op;
	const struct torch_op *y = ((const struct loader_wait *)b)->op;

	return (x->start_ns > y->start_ns) - (x->start_ns < y->start_ns);
}

static void plan_operators(struct splicer *s, struct heap *steps, uint32_t main_tid)
{
	for (guint i = 0; i < s->g->operators->len; i++) {
		const struct torch_op *op = &g_array_index(s->g->operators, struct torch_op, i);

		if (!place_of(s, op))
			continue;

		struct chain *chain = chain_of(s->threads, op->tid);

		if (!s->main || op->tid == main_tid)
			s->main = chain;
		plan(steps, op->start_ns, STEP_OPERATOR, op);
		if (op->waits_for_workers && op->end_ns > op->start_ns)
			g_array_append_vals(s->waits, &(struct loader_wait){ .op = op }, 1);
	}
	g_assert(s->main); /* a graph without an operator was refused */
	g_array_sort(s->waits, compare_waits);
	for (guint i = 0; i < s->waits->len; i++) {
		const struct loader_wait *wait = &g_array_index(s->waits, struct loader_wait, i);

		plan(steps, wait->op->end_ns, STEP_WAIT_END, wait);
	}
}

/* A call among operators goes by its middle, which a small difference of the clocks leaves inside.
 */
static void plan_calls(struct splicer *s, struct heap *steps, const GArray *calls)
{
	for (guint i = 0; i < calls->len; i++) {
		const struct spliced_call *call = &g_array_index(calls, struct spliced_call, i);
		uint64_t half_ns = (call->time.end - call->time.start) / 2;

		plan(steps, call->time.start + (own_chain(s, call) && call->blocks ? half_ns : 0),
		     STEP_CALL, call);
	}
	for (guint i = 0; i < s->data_ops->len; i++) {
		struct spliced_data_op *op = &g_array_index(s->data_ops, struct spliced_data_op, i);

		if (op->is_span)
			g_hash_table_insert(s->spans, span_key(op->time.end, op->name_hash), op);
	}
}

static void walk(struct splicer *s, struct heap *steps)
{
	while (steps->count) {
		struct heap_entry next = steps->entries[0];

		heap_pop(steps);
		switch ((enum step)(next.tie >> 32)) {
		case STEP_WAIT_END:
			on_wait_end(s, next.item);
			break;
		case STEP_OPERATOR:
			on_operator(s, next.item);
			break;
		case STEP_CALL:
			on_call(s, next.item, next.key);
			break;
		}
	}
}

static void mark_results(struct splicer *s)
{
	for (guint i = 0; i < s->g->operators->len; i++) {
		uint32_t place = s->g->places[i];

		if (s->took_us[i])
			store_uint(s->store, place, "original_duration_micros",
				   store_node(s->store, place)->duration_us + s->took_us[i]);
	}
	for (guint i = 0; i < s->data_ops->len; i++) {
		const struct spliced_data_op *op =
			&g_array_index(s->data_ops, struct spliced_data_op, i);

		store_node(s->store, op->place)->omitted = !op->placed;
	}
}

static void clear_wait(void *wait)
{
	g_clear_pointer(&((struct loader_wait *)wait)->awaited, g_array_unref);
}

void splice_calls(struct host_graph *g, uint32_t main_tid, const GArray *calls, GArray *data_ops)
{
	g_autoptr(GHashTable) spans = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) threads = g_hash_table_new_full(NULL, NULL, NULL, free);
	g_autoptr(GHashTable) others = g_hash_table_new_full(NULL, NULL, NULL, free);
	g_autoptr(GArray) waits = g_array_new(FALSE, FALSE, sizeof(struct loader_wait));
	uint64_t *took_us = xcalloc(g->operators->len + 1, sizeof(*took_us));
	struct splicer s = { g, g->store, data_ops, spans, threads, others, NULL, waits, took_us };
	struct heap steps = { 0 };

	g_array_set_clear_func(waits, clear_wait);
	plan_operators(&s, &steps, main_tid);
	plan_calls(&s, &steps, calls);
	walk(&s, &steps);
	mark_results(&s);
	free(steps.entries);
	free(took_us);
}

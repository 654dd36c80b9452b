/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * et_edges.c - resolve a graph's edges to places in the file, and walk them.
 */
#include "chakra/et_edges.h"

#include <glib.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/alloc.h"

#define FEEDER_REACH 1000000U
#define MANY_READY 1000U
#define NOWHERE UINT32_MAX

struct node {
	uint64_t id;
	uint32_t ctrl, data; /* where its two lists begin; the next node's ctrl is their end */
};

struct entry {
	uint64_t id;
	uint32_t place;
};

struct et_edges {
	GArray *nodes;
	GArray *edges; /* ids, each list sorted; once resolved, places in the file */
	size_t count;
	struct entry *by_id;
	struct path_finder *finder;
};

struct et_edges *et_edges_new(void)
{
	struct et_edges *g = xcalloc(1, sizeof(*g));

	g->nodes = g_array_new(FALSE, FALSE, sizeof(struct node));
	g->edges = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	g->finder = path_finder_new();
	return g;
}

static struct node *node_at(const struct et_edges *g, size_t place)
{
	return &g_array_index(g->nodes, struct node, place);
}

static uint64_t *edge_at(const struct et_edges *g, size_t index)
{
	return &g_array_index(g->edges, uint64_t, index);
}

static int compare_ids(const void *a, const void *b)
{
	uint64_t x = *(const uint64_t *)a, y = *(const uint64_t *)b;

	return x < y ? -1 : x > y;
}

static uint32_t add_list(struct et_edges *g, const uint64_t *ids, size_t count)
{
	uint32_t first = g->edges->len;

	g_array_append_vals(g->edges, ids, count);
	if (count > 1)
		qsort(edge_at(g, first), count, sizeof(*ids), compare_ids);
	return first;
}

void et_edges_add(struct et_edges *g, const ChakraProtoMsg__Node *node)
{
	struct node row = { .id = node->id };

	row.ctrl = add_list(g, node->ctrl_deps, node->n_ctrl_deps);
	row.data = add_list(g, node->data_deps, node->n_data_deps);
	g_array_append_val(g->nodes, row);
	path_finder_add(g->finder, node);
	g->count++;
}

static int compare_entries(const void *a, const void *b)
{
	const struct entry *x = a, *y = b;

	return x->id != y->id ? compare_ids(a, b) : x->place < y->place ? -1 : 1;
}

static void index_ids(struct et_edges *g, struct et_verdict *v)
{
	g->by_id = xcalloc(g->count + 1, sizeof(*g->by_id));
	for (size_t i = 0; i < g->count; i++)
		g->by_id[i] = (struct entry){ node_at(g, i)->id, i };
	qsort(g->by_id, g->count, sizeof(*g->by_id), compare_entries);
	for (size_t i = 1; i < g->count; i++)
		if (g->by_id[i].id == g->by_id[i - 1].id)
			et_verdict_add(v, RULE_REPEATED_ID, "node %" PRIu64, g->by_id[i].id);
}

static uint32_t place_of(const struct et_edges *g, uint64_t id)
{
	const struct entry *found = bsearch(&id, g->by_id, g->count, sizeof(*found), compare_ids);

	return found ? found->place : NOWHERE;
}

static void report(struct et_verdict *v, enum et_rule rule, const struct node *node,
		   const char *list, uint64_t id)
{
	et_verdict_add(v, rule, "node %" PRIu64 ": %s has %" PRIu64, node->id, list, id);
}

/* The ctrl_deps come first, while the data_deps that they are looked up in are still ids. */
static void resolve(struct et_edges *g, struct et_verdict *v, size_t place)
{
	const struct node *node = node_at(g, place);
	uint32_t end = node[1].ctrl;
	uint64_t previous = 0;
	bool unordered = false;

	for (uint32_t i = node->ctrl; i < end; i++) {
		bool data = i >= node->data;
		const char *list = data ? "data_deps" : "ctrl_deps";
		uint64_t id = *edge_at(g, i);
		uint32_t target = place_of(g, id);
		bool far = target < place && place - target > FEEDER_REACH;

		if (i != node->ctrl && i != node->data && id == previous)
			report(v, RULE_REPEATED_EDGE, node, list, id);
		if (target == NOWHERE) {
			report(v, data ? RULE_DANGLING_DATA : RULE_DANGLING_CTRL, node, list, id);
		} else if (data || far) {
			if (data && far)
				report(v, RULE_FAR_EDGE, node, list, id);
		} else if (node->data == end) {
			unordered = true;
		} else if (!bsearch(&id, edge_at(g, node->data), end - node->data, sizeof(id),
				    compare_ids)) {
			report(v, RULE_CTRL_ONLY, node, list, id);
		}
		previous = id;
		*edge_at(g, i) = target;
	}
	if (unordered)
		et_verdict_add(v, RULE_UNORDERED, "node %" PRIu64, node->id);
}

static void run_node(struct et_edges *g, uint32_t place)
{
	const struct node *node = node_at(g, place);

	for (uint32_t i = node->ctrl; i < node[1].ctrl; i++)
		if (*edge_at(g, i) != NOWHERE)
			path_finder_wait(g->finder, place, *edge_at(g, i));
	path_finder_run(g->finder, place);
}

/*
 * Finds cycles, and runs each node after all that it depends on. Depth first, with a stack of its
 * own, since a chain may be as long as the graph.
 */
static void walk(struct et_edges *g, struct et_verdict *v)
{
	enum {
		UNSEEN,
		ON_STACK,
		DONE
	};
	struct frame {
		uint32_t place, edge;
	};
	uint8_t *state = xcalloc(g->count + 1, 1);
	struct frame *stack = xcalloc(g->count + 1, sizeof(*stack));

	for (size_t root = 0; root < g->count; root++) {
		size_t depth = state[root] == UNSEEN;

		stack[0] = (struct frame){ root, node_at(g, root)->ctrl };
		while (depth) {
			struct frame *top = &stack[depth - 1];
			const struct node *node = node_at(g, top->place);

			state[top->place] = top->edge < node[1].ctrl ? ON_STACK : DONE;
			if (state[top->place] == DONE) {
				run_node(g, top->place);
				depth--;
				continue;
			}

			uint32_t target = *edge_at(g, top->edge++);

			if (target != NOWHERE && state[target] == UNSEEN)
				stack[depth++] = (struct frame){ target, node_at(g, target)->ctrl };
			else if (target != NOWHERE && state[target] == ON_STACK)
				et_verdict_add(v, RULE_CYCLE,
					       "node %" PRIu64 ": its edge to %" PRIu64
					       " closes one",
					       node->id, node_at(g, target)->id);
		}
	}
	free(stack);
	free(state);
}

/* Counts the nodes that have no edge, or for each node those whose latest edge is to it. */
static void check_width(struct et_edges *g, struct et_verdict *v)
{
	uint32_t *released = xcalloc(g->count + 1, sizeof(*released));
	uint32_t most = 0;

	for (size_t place = 0; place < g->count; place++) {
		const struct node *node = node_at(g, place);
		size_t latest = 0;

		for (uint32_t i = node->ctrl; i < node[1].ctrl; i++)
			if (*edge_at(g, i) != NOWHERE)
				latest = MAX(latest, *edge_at(g, i) + 1);
		released[latest]++;
		most = MAX(most, released[latest]);
	}
	free(released);
	if (most > MANY_READY)
		et_verdict_add(v, RULE_ASTRA_WIDE, "%" PRIu32 " of them", most);
}

void et_edges_check(struct et_edges *g, struct et_verdict *v)
{
	struct node end = { .ctrl = g->edges->len };

	g_array_append_val(g->nodes, end);
	index_ids(g, v);
	for (size_t place = 0; place < g->count; place++)
		resolve(g, v, place);
	g_clear_pointer(&g->by_id, free);
	walk(g, v);
	if (!v->breaches[RULE_CYCLE].count)
		path_finder_finish(g->finder, &v->path);
	if (v->astra_sim)
		check_width(g, v);
}

void et_edges_free(struct et_edges *g)
{
	g_array_unref(g->nodes);
	g_array_unref(g->edges);
	path_finder_free(g->finder);
	free(g->by_id);
	free(g);
}

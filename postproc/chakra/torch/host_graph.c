/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * host_graph.c - store PyTorch's nodes, match them to operators, and refuse a graph that fits
 * badly.
 */
#include "chakra/torch/host_graph.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "chakra/et_reader.h"

#define ROUNDING_US 2U
#define ONE_MISFIT_IN 20U /* a name may have been escaped in another way */

struct key {
	uint64_t number;
	uint32_t value;
};

struct raw_edge {
	uint64_t on_id;
	uint32_t place;
	unsigned lists;
};

struct reading {
	struct host_graph *g;
	GArray *rf_ids; /* of struct key, to an operator's index */
	GArray *ids;    /* of struct key, to a place */
	GArray *edges;
	uint64_t time_ns; /* of the latest node that had one */
	uint64_t fits, misfits;
};

static int compare_keys(const void *a, const void *b)
{
	const struct key *x = a, *y = b;

	return (x->number > y->number) - (x->number < y->number);
}

static const struct key *find_key(const GArray *keys, uint64_t number)
{
	if (!keys->len)
		return NULL;
	return bsearch(&(struct key){ number, 0 }, keys->data, keys->len, sizeof(struct key),
		       compare_keys);
}

/* A GPU's node has the rf_id of the operator that launched it. */
static const struct torch_op *find_operator(struct reading *r, const ChakraProtoMsg__Node *node)
{
	uint64_t rf_id = et_attribute_number(et_attribute(node->attr, node->n_attr, "rf_id"));
	const ChakraProtoMsg__AttributeProto *on_cpu =
		et_attribute(node->attr, node->n_attr, "is_cpu_op");
	const struct key *key = find_key(r->rf_ids, rf_id);

	if (!key || r->g->places[key->value] || (on_cpu && !et_attribute_number(on_cpu)))
		return NULL;

	const struct torch_op *op = &g_array_index(r->g->operators, struct torch_op, key->value);
	bool fits = op->name_hash == kineto_name_hash(node->name) &&
		    node->duration_micros <= (op->end_ns - op->start_ns) / 1000 + ROUNDING_US;

	r->fits += fits;
	r->misfits += !fits;
	return fits ? op : NULL;
}

static void note_edges(struct reading *r, uint32_t place, const uint64_t *ids, size_t count,
		       unsigned lists)
{
	for (size_t i = 0; i < count; i++)
		g_array_append_vals(r->edges, &(struct raw_edge){ ids[i], place, lists }, 1);
}

static int add_node(struct reading *r, ChakraProtoMsg__Node *node, struct error *err)
{
	struct host_graph *g = r->g;
	const struct torch_op *op = find_operator(r, node);
	uint32_t place = ++g->nodes;

	if (node->type == CHAKRA_PROTO_MSG__NODE_TYPE__STORAGE_NODE ||
	    node->type == CHAKRA_PROTO_MSG__NODE_TYPE__DATA_OP_NODE)
		return error_set(err, "has storage nodes already; give the graph that "
				      "chakra_converter wrote");
	if (g->nodes > MERGE_NODE_LIMIT || r->edges->len > MERGE_EDGE_LIMIT)
		return error_set(err, "is larger than the limit of %u nodes and %u edges",
				 MERGE_NODE_LIMIT, MERGE_EDGE_LIMIT);
	if (op) {
		g->places[host_graph_index(g, op)] = place;
		g->start_ns = MIN(g->start_ns, op->start_ns);
		g->end_ns = MAX(g->end_ns, op->end_ns);
		r->time_ns = op->start_ns;
	}
	g_array_append_vals(r->ids, &(struct key){ node->id, place }, 1);
	note_edges(r, place, node->ctrl_deps, node->n_ctrl_deps, IN_CTRL_DEPS);
	note_edges(r, place, node->data_deps, node->n_data_deps, IN_DATA_DEPS);
	store_add(g->store, node, r->time_ns);
	return 0;
}

static int link_nodes(struct reading *r, struct error *err)
{
	g_array_sort(r->ids, compare_keys);
	for (guint i = 1; i < r->ids->len; i++) {
		const struct key *id = &g_array_index(r->ids, struct key, i);

		if (id->number == id[-1].number)
			return error_set(err, "two nodes have the id %" PRIu64, id->number);
	}
	for (guint i = 0; i < r->edges->len; i++) {
		const struct raw_edge *edge = &g_array_index(r->edges, struct raw_edge, i);
		const struct key *on = find_key(r->ids, edge->on_id);

		if (on)
			store_depend(r->g->store, edge->place, on->value, edge->lists);
		else /* The converter always leaves out node 0, the process, above the threads. */
			r->g->dangling_edges += edge->on_id != 0;
	}
	return store_sort(r->g->store, &r->g->path_us)
		       ? 0
		       : error_set(err, "its data_deps form a cycle");
}

static int check_fit(const struct reading *r, struct error *err)
{
	if (!r->rf_ids->len)
		return error_set(err,
				 "nothing ties it to the profile, whose events have no \"Record "
				 "function id\"; record both in one run, with an "
				 "ExecutionTraceObserver");
	if (!r->fits && !r->misfits)
		return error_set(err, "no node has the rf_id of an event of the profile; the two "
				      "must be of the same steps of one run");
	if (r->misfits * ONE_MISFIT_IN > r->fits + r->misfits)
		return error_set(err,
				 "it is of another run than the profile: %" PRIu64 " of %" PRIu64
				 " nodes have another name than their events, or last longer",
				 r->misfits, r->fits + r->misfits);
	return 0;
}

static int read_nodes(struct reading *r, struct et_reader *reader, const char *path,
		      const struct kineto *profile, struct error *err)
{
	const ChakraProtoMsg__GlobalMetadata *metadata = et_reader_metadata(reader);
	uint64_t pid = et_attribute_number(et_attribute(metadata->attr, metadata->n_attr, "pid"));
	ChakraProtoMsg__Node *node;
	int found;

	if (pid && pid != profile->pid)
		return error_set(err,
				 "%s: it is of process %" PRIu64 ", and the profile of %" PRIu32,
				 path, pid, profile->pid);
	et_append_message(r->g->metadata, metadata);
	while ((found = et_reader_next(reader, &node, err)) > 0)
		if (add_node(r, node, err) < 0)
			return error_wrap(err, "%s", path);
	if (found == 0 && (check_fit(r, err) < 0 || link_nodes(r, err) < 0))
		return error_wrap(err, "%s", path);
	return found;
}

int host_graph_read(struct host_graph *g, const char *path, const struct kineto *profile,
		    struct error *err)
{
	g_autoptr(GArray) rf_ids = g_array_new(FALSE, FALSE, sizeof(struct key));
	g_autoptr(GArray) ids = g_array_new(FALSE, FALSE, sizeof(struct key));
	g_autoptr(GArray) edges = g_array_new(FALSE, FALSE, sizeof(struct raw_edge));
	struct reading r = { .g = g, .rf_ids = rf_ids, .ids = ids, .edges = edges };
	struct et_reader *reader;

	*g = (struct host_graph){
		.store = store_new(),
		.metadata = g_byte_array_new(),
		.operators = profile->operators,
		.places = xcalloc(profile->operators->len + 1, sizeof(*g->places)),
		.start_ns = UINT64_MAX,
	};
	for (guint i = 0; i < g->operators->len; i++) {
		struct key key = { g_array_index(g->operators, struct torch_op, i).rf_id, i };

		if (key.number)
			g_array_append_val(rf_ids, key);
	}
	g_array_sort(rf_ids, compare_keys);
	if (et_reader_open(&reader, path, err) < 0)
		return -1;

	int result = read_nodes(&r, reader, path, profile, err);

	et_reader_free(reader);
	return result;
}

void host_graph_clear(struct host_graph *g)
{
	store_free(g->store);
	g_clear_pointer(&g->metadata, g_byte_array_unref);
	free(g->places);
}

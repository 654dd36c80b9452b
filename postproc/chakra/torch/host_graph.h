/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * host_graph.h - read the graph that Chakra's converter made of a PyTorch run, and time its nodes.
 *
 * Such a graph has no times. A node's rf_id leads to its operator in the profile, which has them.
 * Each node lasts for its operator's time less that of those inside it, and a thread's nodes form a
 * chain in the order of their starts.
 */
#ifndef CHAKRA_TORCH_HOST_GRAPH_H
#define CHAKRA_TORCH_HOST_GRAPH_H

#include "chakra/torch/et_store.h"
#include "training/kineto.h"

/* Of PyTorch's graph, and again of the storage nodes. */
#define MERGE_NODE_LIMIT (1U << 23)
#define MERGE_EDGE_LIMIT (1U << 27)

struct host_graph {
	struct et_store *store;
	GByteArray *metadata;      /* encoded */
	const GArray *operators;   /* the profile's */
	uint32_t *places;          /* for each of those, its node's, or 0 */
	uint64_t start_ns, end_ns; /* the wall time of those that have one */
	uint64_t nodes, dangling_edges;
	uint64_t path_us; /* the critical path */
};

/*
 * Borrows a profile that was read with its operators. Returns 0, or -1, as for a graph of another
 * run. Either way the caller clears it.
 */
int host_graph_read(struct host_graph *g, const char *path, const struct kineto *profile,
		    struct error *err);

static inline size_t host_graph_index(const struct host_graph *g, const struct torch_op *op)
{
	return op - &g_array_index(g->operators, struct torch_op, 0);
}

void host_graph_clear(struct host_graph *g);

#endif

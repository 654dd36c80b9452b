/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * graph.h - turn operations into Chakra's storage nodes.
 */
#ifndef CHAKRA_GRAPH_H
#define CHAKRA_GRAPH_H

#include "chakra/et_writer.h"
#include "select/consumer.h"

struct graph_settings {
	bool background;
	bool all_calls; /* also metadata calls, faults and RPCs, which the schema has no word for */
	unsigned block_stages; /* 1 << enum stage for each that gets a node; 0 means the last */
};

struct graph;

/* Borrows the writer, which the caller finishes. The caller frees the graph. */
struct graph *graph_new(struct et_writer *writer, const struct source *source,
			const struct graph_settings *settings);

struct consumer graph_consumer(struct graph *g);

/* The id of an operation's first node, once the graph has consumed it; 0 if it has none. */
uint64_t graph_node_id(const struct op_ref *ref);

/* For other forms of the graph: all of a call's node, which has been begun, but its edges. */
void graph_put_call(struct et_writer *w, const struct op *op);

/* The metadata is written before any loss is known, so a last node tells of it, if there is any. */
void graph_write_loss(struct et_writer *w, const struct source *source);

void graph_free(struct graph *g);

#endif

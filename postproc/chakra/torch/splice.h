/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * splice.h - give storage nodes their edges in PyTorch's graph, so that no time counts twice.
 *
 * A call of a thread that has operators goes into that thread's chain, and its time comes out of
 * the operator around it. Any other thread is a chain beside that. A wait for workers is cut in
 * two: the calls that began in it follow its node, and a new one, which has the time that they do
 * not explain, follows the calls that ended in it.
 */
#ifndef CHAKRA_TORCH_SPLICE_H
#define CHAKRA_TORCH_SPLICE_H

#include "base/extent.h"
#include "chakra/torch/host_graph.h"

/* Times are wall times. Nodes are in the host graph's store, beside, without edges or a link. */
struct spliced_data_op {
	uint32_t place;
	struct extent time;
	uint32_t name_hash;
	bool is_span, is_loader;
	bool placed;
};

/* A call, or else a storage node that nothing caused, which has no thread. */
struct spliced_call {
	uint32_t place;
	struct extent time;
	uint32_t tid;         /* the host's */
	uint32_t profile_tid; /* 0 unless the profile can name its thread */
	bool in_child;        /* of the profiled process */
	bool blocks;          /* its thread waited for it, and no other node has that time */
	uint32_t span, group; /* the indexes of its data operations, plus 1; or 0 */
};

/* main_tid is the profile's. A data operation that has no place among the operators is omitted. */
void splice_calls(struct host_graph *g, uint32_t main_tid, const GArray *calls, GArray *data_ops);

#endif

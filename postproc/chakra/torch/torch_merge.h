/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * torch_merge.h - write one graph of PyTorch's nodes and the storage nodes of the same process and
 * time.
 *
 * The storage nodes are made as for any graph, into memory, and get their edges at the end.
 */
#ifndef CHAKRA_TORCH_TORCH_MERGE_H
#define CHAKRA_TORCH_TORCH_MERGE_H

#include <stdio.h>

#include "select/consumer.h"
#include "training/kineto.h"

struct merge_totals {
	uint64_t nodes, host_nodes;
	uint64_t calls, calls_left_out; /* the latter of other processes or times */
	uint64_t edges_left_out;        /* of PyTorch's, as leading to no node or to a later one */
	uint64_t path_ns, host_path_ns; /* until the operators' threads are done; and without us */
	uint64_t span_ns;               /* from the first operator to the end of the last */
	bool reaches_outside;           /* the operators do, of the capture */
};

struct torch_merge;

/*
 * Reads PyTorch's graph. Borrows the path, and a profile that was read with its operators. pid is
 * its process as the host knows it, or 0. Returns 0 and a merge for the caller to free, or -1.
 */
int torch_merge_open(struct torch_merge **out, const char *path, const struct kineto *profile,
		     uint32_t pid, struct error *err);

/* Where the graph of storage nodes and data operations is to be written. */
FILE *torch_merge_stream(const struct torch_merge *m);

/* Stands in for the consumer of that graph, which is given only what belongs in this one. */
struct consumer torch_merge_consumer(struct torch_merge *m, const struct source *source,
				     struct consumer graph);

/* Once that graph is finished. */
int torch_merge_write(struct torch_merge *m, FILE *out, struct merge_totals *totals,
		      struct error *err);

void torch_merge_free(struct torch_merge *m);

#endif

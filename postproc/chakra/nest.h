/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * nest.h - put a graph's calls under DATA_OP nodes.
 *
 * A data operation must come before its calls, so that every edge points to a lower id, but is
 * known only after them: a rename may make a checkpoint of a file that was written long before. So
 * the storage nodes go to a temporary file, and are copied from there once the capture has ended.
 */
#ifndef CHAKRA_NEST_H
#define CHAKRA_NEST_H

#include "chakra/et_writer.h"
#include "training/data_ops.h"

struct nest;

/* Borrows the directory for its files. Returns 0 and a nest for the caller to free, or -1. */
int nest_open(struct nest **out, const char *scratch, struct error *err);

/* Where the graph of storage nodes is to be written. */
FILE *nest_stream(const struct nest *n);

/* Add it after the graph's consumer. */
struct consumer nest_consumer(struct nest *n);

/* In place of that consumer, for a writer that keeps no ids in operations: a call has this node. */
void nest_note_call(struct nest *n, uint64_t node_id, uint64_t call_id, const struct op *op);

/*
 * For a graph in which no time may count twice, and whose calls are in the order of their starts.
 * A data operation then lasts 0, and is no cause of a call that began before it did.
 */
void nest_make_instant(struct nest *n);

struct data_sink nest_sink(struct nest *n);

/* Once that graph and the data operations are finished, gives every node to the writer. */
int nest_write(struct nest *n, struct et_writer *w, const struct data_ops *ops,
	       const struct known *known, struct error *err);

void nest_free(struct nest *n);

#endif

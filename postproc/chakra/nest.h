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

struct data_sink nest_sink(struct nest *n);

/* Once that graph and the data operations are finished, gives every node to the writer. */
int nest_write(struct nest *n, struct et_writer *w, const struct data_ops *ops,
	       const struct known *known, struct error *err);

void nest_free(struct nest *n);

#endif

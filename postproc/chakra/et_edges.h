/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * et_edges.h - the rules of a Chakra graph that need all of its ids and edges.
 */
#ifndef CHAKRA_ET_EDGES_H
#define CHAKRA_ET_EDGES_H

#include "chakra/et_reader.h"
#include "chakra/et_verdict.h"

struct et_edges;

struct et_edges *et_edges_new(void);

/* The caller keeps within CHECK_NODE_LIMIT and CHECK_EDGE_LIMIT. */
void et_edges_add(struct et_edges *g, const ChakraProtoMsg__Node *node);

/* Nothing may be added after it. */
void et_edges_check(struct et_edges *g, struct et_verdict *v);

void et_edges_free(struct et_edges *g);

#endif

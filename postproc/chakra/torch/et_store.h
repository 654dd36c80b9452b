/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * et_store.h - hold a whole graph in memory, take edges in any order, and write it renumbered.
 *
 * What a node says besides its id, edges and duration stays encoded, whoever wrote it. A node is
 * known here by its place, from 1 in the order of adding.
 */
#ifndef CHAKRA_TORCH_ET_STORE_H
#define CHAKRA_TORCH_ET_STORE_H

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

#include "et_def.pb-c.h"

enum edge_lists {
	IN_DATA_DEPS = 1 << 0,
	IN_CTRL_DEPS = 1 << 1,
};

struct stored_node {
	uint64_t duration_us;
	uint64_t time_ns; /* nodes are written in this order, as far as data_deps allow */
	bool omitted;     /* no edge may lead to it */
	bool beside;      /* a path that ends with it is not the job's */
	/* If not 0, a node in its data_deps. It loses the time by which its others end after that.
	 */
	uint32_t yields_from;

	uint32_t id; /* once sorted */
	uint32_t first_edge;
	uint64_t finish_us;
	uint8_t *fields;
	size_t size;
};

struct et_store;

/* The caller frees it. */
struct et_store *store_new(void);

/* Clears the message's id, edges and duration. Returns the node's place. */
uint32_t store_add(struct et_store *s, ChakraProtoMsg__Node *node, uint64_t time_ns);

uint32_t store_count(const struct et_store *s);

/* Borrowed until a node is added. */
struct stored_node *store_node(const struct et_store *s, uint32_t place);

/* Takes the place of any start that the node has. */
void store_start(struct et_store *s, uint32_t place, uint64_t start_us);

/* Attributes, which the node must not have yet. */
void store_uint(struct et_store *s, uint32_t place, const char *name, uint64_t value);
void store_bool(struct et_store *s, uint32_t place, const char *name, bool value);
void store_word(struct et_store *s, uint32_t place, const char *name, const char *word);

/* lists is of enum edge_lists. Does nothing if on is 0. */
void store_depend(struct et_store *s, uint32_t place, uint32_t on, unsigned lists);

/*
 * Numbers the nodes so that all data_deps lead to lower ids, and shortens those that yield. Gives
 * the longest path to a node that is not beside. Returns false if data_deps form a cycle.
 */
bool store_sort(struct et_store *s, uint64_t *path_us);

/* Once sorted. Returns how many ctrl_deps it left out, as not leading to a lower id. */
uint64_t store_write(const struct et_store *s, const GByteArray *metadata, FILE *out);

/* Appends a message's encoding, which merges it with what is there. */
void et_append_message(GByteArray *to, const void *message);

void store_free(struct et_store *s);

#endif

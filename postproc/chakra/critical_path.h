/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * critical_path.h - the longest way through a graph, which a consumer with enough threads takes.
 */
#ifndef CHAKRA_CRITICAL_PATH_H
#define CHAKRA_CRITICAL_PATH_H

#include <stdint.h>

#include "et_def.pb-c.h"

#define PATH_LEGS 12U

/* A part of the path that stays in one thread. */
struct path_leg {
	uint64_t start_ns, ns; /* from the start of the path */
	uint64_t nodes;
	uint32_t tid; /* 0 if its nodes name none */
	char *mostly; /* "pause 60%, read 35%", with names as the file has them */
};

struct critical_path {
	uint64_t ns;
	uint64_t span_ns;                /* by the nodes' start times; 0 if they have none */
	struct path_leg legs[PATH_LEGS]; /* the longest that are not trifling, in order */
	uint32_t leg_count, legs_omitted;
};

void critical_path_clear(struct critical_path *path);

/* Knows nodes by their place in the file, from 0. */
struct path_finder;

struct path_finder *path_finder_new(void);
void path_finder_add(struct path_finder *f, const ChakraProtoMsg__Node *node);

/* Once all are added: a node waits for each of its dependencies, which have run, and then runs. */
void path_finder_wait(struct path_finder *f, uint32_t place, uint32_t dependency);
void path_finder_run(struct path_finder *f, uint32_t place);

/* Only for a graph without a cycle. The caller clears the path. */
void path_finder_finish(struct path_finder *f, struct critical_path *path);

void path_finder_free(struct path_finder *f);

#endif

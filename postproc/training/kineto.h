/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * kineto.h - take spans, operators or a copy of every event from a PyTorch profile.
 *
 * Memory follows what is kept, not the file.
 */
#ifndef TRAINING_KINETO_H
#define TRAINING_KINETO_H

#include <glib.h>
#include <stdint.h>

#include "base/error.h"
#include "base/json_writer.h"
#include "training/operators.h"

#define KINETO_LOADER_PREFIX "enumerate(DataLoader)#"

#define KINETO_LIMIT_GIB 16U
#define KINETO_NAME_LIMIT 256U /* a longer name is cut */
#define KINETO_SPAN_LIMIT 262144U
#define KINETO_THREAD_LIMIT 256U

enum span_choice {
	SPAN_LOADER = -1,         /* a DataLoader that reads in the waiting thread */
	SPAN_LOADER_WORKERS = -2, /* one that has worker processes */
};

struct kineto_span {
	uint64_t wall_ns, duration_ns;
	const char *name;
	uint32_t tid;
	int choice; /* enum span_choice, or the index of the first pattern that matched */
};

struct kineto {
	GArray *spans;     /* of struct kineto_span, in the file's order */
	GArray *operators; /* of struct torch_op, arranged; empty unless they were asked for */
	GHashTable *pids;  /* likewise, the set of those that any event has: a GPU has one too */
	uint64_t base_ns;  /* the wall time from which the file counts */
	uint64_t first_wall_ns, last_wall_ns; /* of all events */
	uint32_t pid;                         /* as the process saw it, like the spans' tids */
	int64_t rank;                         /* -1 if the profile has none */
	GStringChunk *names;
};

struct kineto_wishes {
	/*
	 * Keeps DataLoader spans, and those whose names match one of these shell patterns, a list
	 * that ends with NULL. Without a list, no span is kept.
	 */
	const char *const *globs;
	bool operators;
	struct json_writer *copy; /* is given each event as it was written; may be NULL */
};

/* Returns 0 and a profile for the caller to free, or -1. */
int kineto_read(struct kineto **out, const char *path, const struct kineto_wishes *wishes,
		struct error *err);

/* What an operator of this name has for its name_hash. */
uint32_t kineto_name_hash(const char *name);

void kineto_free(struct kineto *k);

#endif

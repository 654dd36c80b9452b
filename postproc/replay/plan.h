/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * plan.h - read a timed graph into the steps of a replay, and work out what that needs.
 *
 * Planning touches no file but the graph. Every edge leads to an earlier step, so a plan has no
 * cycle, whatever its graph says.
 */
#ifndef REPLAY_PLAN_H
#define REPLAY_PLAN_H

#include "base/error.h"
#include "base/extent.h"
#include "replay/handles.h"

/* It also keeps the numbers of steps and edges within 32 bits. */
#define PLAN_MEMORY_LIMIT (4ULL << 30)

/* The steps of one thread of the job. */
struct chain {
	uint32_t first, last;
	struct extent time; /* of its calls, as traced */
	uint64_t buffer_bytes;

	/* Of the replay. */
	uint32_t next;
	bool parked; /* until other chains have done what its next step needs */
	struct clock clock;
	char *buffer;
};

struct edge {
	uint32_t step, next;
};

/* The most at any one time. */
struct needs {
	uint64_t threads, descriptors, memory_bytes;
	uint64_t files, data_bytes;
};

struct plan {
	GArray *steps, *edges; /* the first of each is unused */
	GArray *chains;
	GStringChunk *paths;
	struct file_model model;
	struct handles handles;
	uint64_t rank;

	struct extent time; /* of the calls that are replayed, as traced */
	uint64_t calls;
	uint64_t largest_write_bytes, written_pages;
	struct needs needs;
	bool lacks[TIMED_LACK_COUNT];
	bool incomplete; /* its capture lost records */
};

/* Returns 0 and a plan for the caller to free, or -1. */
int plan_read(struct plan **out, const char *path, struct error *err);

static inline struct step *plan_step(const struct plan *p, uint32_t number)
{
	return &g_array_index(p->steps, struct step, number);
}

static inline struct chain *plan_chain(const struct plan *p, uint32_t index)
{
	return &g_array_index(p->chains, struct chain, index);
}

void plan_free(struct plan *p);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * runs.h - gather the pages that one thread adds, dirties or reads ahead into runs.
 */
#ifndef JOIN_CACHE_RUNS_H
#define JOIN_CACHE_RUNS_H

#include "join/core/core.h"

/* The schema counts a run's pages in 32 bits. */
#define MAX_RUN_BYTES (1ULL << 40)

/* The latest run of one kind. It stays after it is handed over, for the bios that follow it. */
struct run {
	struct ref *ref; /* NULL if there is none */
	bool open;
	enum page_op op;
	enum io_class io_class;
	uint32_t tid;
	const struct file *file;
	const struct process *process;
	struct ref *cause; /* the call that owns the run, or NULL */
	struct extent bytes;
	struct extent time;
};

enum {
	RUN_READAHEAD,
	RUN_ADD,
	RUN_DIRTY,
	RUN_KINDS
};

struct runs {
	struct run of[RUN_KINDS];
	bool any;
};

/*
 * Lengthens the run of next's kind if next follows on from it, and else ends it and starts a copy
 * of next. Returns the run, which is borrowed from runs.
 */
struct run *runs_extend(struct core *core, struct runs *runs, const struct run *next);

/* Hands the run over as an operation, unless it has been. It can no longer grow. */
void run_close(struct core *core, struct run *run);

/* Closes every run and forgets it, so that no later bio names it as a cause. */
void runs_end(struct core *core, struct runs *runs);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * page_events.h - page-cache events: runs of pages, who dirtied what, and faults.
 */
#ifndef JOIN_TASK_PAGE_EVENTS_H
#define JOIN_TASK_PAGE_EVENTS_H

#include "base/extent.h"
#include "join/core/handover.h"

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

void page_on_event(struct join *j, const struct event *ev);

/* Hands it over, if that is still to do. */
void run_close(struct join *j, struct run *run);

/* Hands them over and forgets them. */
void runs_end(struct join *j, struct runs *runs);

#endif

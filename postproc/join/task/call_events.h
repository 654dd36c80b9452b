/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * call_events.h - calls from entry to return, and asynchronous requests from submission to
 * completion.
 */
#ifndef JOIN_TASK_CALL_EVENTS_H
#define JOIN_TASK_CALL_EVENTS_H

#include "join/core/threads.h"
#include "join/task/breakdown.h"

struct call_state {
	struct op op;
	struct ref *ref;
	struct list age;
	struct map_node node;  /* by id, if it is asynchronous */
	struct thread *thread; /* if it is not */

	/* A copy's two halves. The first has the time spans and waits of both. */
	struct call_state *first, *second;

	bool positioned; /* the VFS has given its offset */
	bool syncs;
	struct extent sync_bytes;
	struct list watch; /* on a file's calls, or among the calls that sync whole file systems */
	const struct file *watched;
	uint64_t direct_bytes; /* queued for it so far */

	struct extent pause;
	struct commit *commit; /* that it waits for */
	uint64_t commit_since_ns;

	struct vec spans; /* struct span */
	struct vec waits; /* struct op_wait */
	struct runs runs;
	struct span first_spans[4];
	struct op_wait first_waits[1];
};

struct calls {
	struct list all; /* oldest first */
	uint32_t count;
	uint32_t span_count;
	struct map async;
	struct list wide_syncs; /* sync and syncfs */
	struct pool pool;
};

/*
 * The call that a thread's page or block event is part of, or NULL. file is NULL if the event
 * concerns no file's data.
 */
struct call_state *call_using(const struct thread *thread, const struct file *file, bool write);

/* File systems keep their metadata in the cache of their directories and of their device. */
static inline bool file_is_metadata(const struct file *file, const struct call_state *call)
{
	return file->type == FILE_DIRECTORY ||
	       (file->type == FILE_BLOCK_DEVICE && (!call || call->op.file != file));
}

/* The bytes of its file that it reads or writes, as far as is known now. */
struct extent call_bytes(const struct call_state *call);

void call_add_span(struct join *j, struct call_state *call, unsigned kind, struct extent time);
void call_add_miss(struct join *j, struct call_state *call, struct extent bytes);
void call_add_wait(struct call_state *call, const struct op_wait *wait);

/* Its thread is running again. */
void call_end_pause(struct join *j, struct call_state *call);

void call_on_enter(struct join *j, const struct event *ev);
void call_on_exit(struct join *j, const struct event *ev);
void call_on_vfs(struct join *j, const struct event *ev);
void call_on_target(struct join *j, const struct event *ev);
void call_on_submit(struct join *j, const struct event *ev);
void call_on_done(struct join *j, const struct event *ev);
void call_on_throttle(struct join *j, const struct event *ev);

/* Both hand the call over and free it. */
void call_finish(struct join *j, struct call_state *call, int64_t result);
void call_abandon(struct join *j, struct call_state *call);

/* Frees it without a trace. */
void call_discard(struct join *j, struct call_state *call);

void calls_trim(struct join *j);
void calls_clear(struct join *j);

#endif

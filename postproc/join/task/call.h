/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * call.h - a call in flight, and the one way in which other parts tell it of its waits.
 */
#ifndef JOIN_TASK_CALL_H
#define JOIN_TASK_CALL_H

#include "join/cache/runs.h"
#include "join/task/wait_log.h"

struct call_state {
	struct op op;
	struct ref *ref;
	struct list age;
	struct map_node node; /* by id, if it is asynchronous */
	struct task *task;    /* if it is not */

	/* A copy's two halves. The first has the waits of both. */
	struct call_state *first, *second;

	/* Its latest fault on a mapped file, which waits as a second half does, and is no
	 * operation. */
	struct call_state *fault;

	/* It is a fault, or has returned but for work put off until then, and may be over by now.
	 */
	bool lingers;

	bool positioned; /* the VFS has given its offset */
	bool syncs;
	struct extent sync_bytes;
	struct list watch; /* on a file's calls, or among the calls that sync whole file systems */
	const struct file *watched;
	struct map_node cell;
	uint64_t stamp;        /* of the last search of a bio's waiters that found it */
	uint64_t direct_bytes; /* queued for it so far */

	struct extent pause;      /* for too many dirty pages, at its longest; empty if none */
	struct wait_queue *queue; /* that it is in, or NULL */
	uint64_t queued_ns;

	const struct process
		*ahead; /* held; who had more I/O ahead of its latest bio than it had */

	uint64_t lead_ns; /* see hangs.c */

	struct wait_log waits;
	struct vec misses;         /* stretches of its file that were not in the cache */
	struct extent first_added; /* of the pages that a read asked for, and brought in itself */
	struct runs runs;

	/* The rest is not zeroed. */
	struct wait_storage first_waits;
	struct stretch first_misses[1];
	struct stuck sighting; /* see hangs.c */
};

/* File systems keep their metadata in the cache of their directories and of their device. */
static inline bool file_is_metadata(const struct file *file, const struct call_state *call)
{
	return file->type == FILE_DIRECTORY ||
	       (file->type == FILE_BLOCK_DEVICE && (!call || call->op.file != file));
}

static inline bool call_is_fault(const struct call_state *call)
{
	return call->op.call.op == IO_FAULT;
}

/* Whether its thread is known to be in it still. */
static inline bool call_goes_on(const struct call_state *call)
{
	return !call->lingers || call->waits.absence.count;
}

/* The bytes of its file that it reads or writes, as far as is known now. */
struct extent call_bytes(const struct call_state *call);

/* Whether it is a sync or a syncfs that covers the file system on this device. */
bool call_syncs_device(const struct call_state *call, uint32_t dev);

/* Tells it that it has waited, as wait_log_add describes. */
static inline void call_add_wait(struct call_state *call, const struct wait *wait)
{
	wait_log_add(&call->first->waits, wait);
}

/* Tells a read that these bytes were not in the cache. Does nothing to any other call. */
void call_add_miss(struct call_state *call, struct extent bytes);

/*
 * Ends the call's pause for dirty pages now, if it has one: any event of its thread shows that the
 * pause is over.
 */
void call_end_pause(struct call_state *call, uint64_t now_ns);

#endif

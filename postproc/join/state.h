/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * state.h - all that the join knows, for its own files only.
 */
#ifndef JOIN_STATE_H
#define JOIN_STATE_H

#include "join/block/bio_owners.h"
#include "join/block/bio_waits.h"
#include "join/block/flush.h"
#include "join/block/stack.h"
#include "join/core/caps.h"
#include "join/core/files.h"
#include "join/core/shares.h"
#include "join/journal/journal.h"

struct join {
	uint64_t now_ns;
	uint64_t seen_until_ns; /* watermarks included */
	uint64_t event_count;
	bool blktrace;
	uint32_t layers;
	uint32_t capture_flags;
	uint32_t page_size;

	/* Nothing that began before this can be trusted. 0 if no records have been lost. */
	uint64_t trusted_from_ns;
	bool in_gap;

	struct handover handover;
	struct threads threads;
	struct files files;
	struct ranges ranges;
	struct calls calls;
	struct devices devices;
	struct bios bios;
	struct pieces pieces;
	struct requests requests;
	struct stack stack;
	struct journals journals;

	struct completion completion;
	struct join_loss loss;
};

static inline enum link link_weaker(enum link a, enum link b)
{
	return a == LINK_EXACT ? b : a;
}

/* Whether records may be missing between then and now. */
static inline bool join_lost_since(const struct join *j, uint64_t time_ns)
{
	return time_ns < j->trusted_from_ns;
}

/* Major 0 is that of file systems without one block device under them, such as NFS. */
static inline bool join_sees_reads_of(const struct join *j, const struct file *file)
{
	return (j->layers & LAYER_BLOCK) && !(j->capture_flags & CAPTURE_DEVICE_FILTER) &&
	       DEV_MAJOR(file->id.dev) != 0;
}

#endif

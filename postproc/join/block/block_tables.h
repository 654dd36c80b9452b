/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * block_tables.h - what the block layer has in flight. Each table belongs to the module of its
 * name.
 */
#ifndef JOIN_BLOCK_BLOCK_TABLES_H
#define JOIN_BLOCK_BLOCK_TABLES_H

#include "join/block/devices.h"
#include "join/journal/journal.h"

struct bios {
	struct list all; /* in flight, oldest first */
	uint32_t count;
	struct map by_id;
	struct pool pool;
	bool were_held;         /* by a cgroup's limit */
	bool queued_on_release; /* this kernel has been seen to announce such a bio */
};

struct pieces {
	struct map by_position;
	struct pool pool;
};

struct requests {
	struct map by_position;
	struct list all; /* oldest first */
	struct pool pool;
	struct vec shares, divided; /* of the operation being built */
};

/* A part of a bio, as it was passed on. */
struct passing {
	struct bio *parent; /* held */
	uint32_t offset;
	const struct device_state *lower;
	uint64_t sector;
	uint64_t first_page;
	uint32_t size_bytes;
	uint32_t tid;
};

struct stack {
	bool is_used;
	struct map remaps; /* announced and not yet queued, by destination */
	struct list remap_age;
	struct list unmapped; /* bios, oldest first */
	struct list settled;  /* likewise */
	struct map rows;      /* the pages of parity arrays that are in flight, by row */
	struct passing latest_unannounced;
	const struct device_state *latest_array;  /* to be written to */
	const struct device_state *latest_served; /* the dm device that last added I/O */
	struct pool pool;
};

struct loops {
	struct vec devices; /* struct device_state *, of those that have been used */
	struct list cached; /* writes that have ended, but only in a backing file's cache */
	uint32_t cached_count;
};

struct block {
	struct core *core;
	struct tasks *tasks;
	struct journals *journals;

	struct devices devices;
	struct bios bios;
	struct pieces pieces;
	struct requests requests;
	struct stack stack;
	struct loops loops;
	struct vec queues;            /* see queue_ahead.c */
	const struct device *btrfs;   /* what its bytes are added by; NULL until it is seen */
	struct completion completion; /* of the latest completion event */
	bool describes_completions;   /* or else that is not kept up */
};

/* Counts a step of a search among what is in flight. Returns false when it must give up. */
static inline bool search_may_go_on(struct core *core, unsigned *looked)
{
	if (++*looked <= MAX_SEARCH)
		return true;
	core_cap_hit(core, CAP_SEARCH);
	return false;
}

#endif

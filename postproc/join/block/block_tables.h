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

struct stack {
	struct map remaps; /* announced and not yet queued, by destination */
	struct list remap_age;
	struct list unmapped; /* bios, oldest first */
	struct list settled;  /* likewise */
	struct pool pool;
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
	struct completion completion; /* of the latest completion event */
	bool describes_completions;   /* or else that is not kept up */
};

#endif

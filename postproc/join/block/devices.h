/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * devices.h - the table of disks, and what has been learnt about each.
 */
#ifndef JOIN_BLOCK_DEVICES_H
#define JOIN_BLOCK_DEVICES_H

#include "base/list.h"
#include "base/map.h"
#include "base/vec.h"
#include "model/op.h"

struct device_state {
	struct device pub;
	struct map_node node;
	bool bio_based;
	bool has_requests; /* one has been issued to it */
	bool has_flushes;  /* likewise, a flush request */
	bool holds_files;  /* so it is no other file system's external log */

	struct list bios;          /* in flight, oldest first */
	struct list flush_waiters; /* bios, oldest first */

	/* For a stacked device: whether it announces what it passes on, and else where that goes.
	 */
	bool remaps[BLOCK_OP_COUNT];
	const struct device_state *lower;
	uint64_t lower_shift; /* from a sector here to one there */
};

struct devices {
	struct map by_dev;
	struct device_state *latest; /* that device_get returned */
	struct vec by_index;         /* struct device_state * */
};

struct device_state *device_find(const struct devices *devices, uint32_t dev);

/* Makes it if it is new. Returns NULL past the limit. */
struct device_state *device_get(struct devices *devices, uint32_t dev);

/* Returns NULL past the last. */
const struct device *device_at(const struct devices *devices, uint32_t index);

/* Takes its name and flags from an EVENT_DISK_NAME. */
void device_name(struct device_state *device, const struct event *ev, uint32_t capture_flags);

void devices_clear(struct devices *devices);

#endif

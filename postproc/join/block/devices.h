/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * devices.h - the table of disks, and what has been learnt about each.
 */
#ifndef JOIN_BLOCK_DEVICES_H
#define JOIN_BLOCK_DEVICES_H

#include "join/core/core.h"

/* What a stacked device does with the memory of the writes that it passes on. */
enum page_use {
	PAGES_UNKNOWN,
	PAGES_KEPT,
	PAGES_REPLACED
};

struct loop {
	bool listed;
	uint64_t first_ns;
	bool direct; /* it has passed on a bio's own pages */
	bool has_file;
	struct file_id file;
	uint64_t shift; /* from a byte of the device to one of the file */
	struct loop_guess {
		struct file_id file;
		uint64_t shift;
		uint64_t bio_ns;
	} guess;
};

struct btrfs {
	struct vec writers; /* since the last commit */
	bool in_commit;     /* a superblock may come next */
	bool committed;
};

struct device_state {
	struct device pub;
	struct map_node node;
	uint32_t flags;  /* enum disk_flag */
	uint32_t serial; /* the kernel's, or 0 */
	uint32_t uses;   /* of its number, up to and including this one */
	bool named;
	bool bio_based;
	bool is_array;     /* md */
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
	bool hands_down;      /* it passes on the very bios that it is given */
	enum page_use pages;
	const struct device_state *shares_with; /* another that has added I/O where this one has */
	struct bio *latest_write;               /* held; that it was given, or added I/O for */
	bool has_chunk_phase;
	uint64_t chunk_phase;     /* a page's sector of the array less its row */
	uint64_t chunk_bits;      /* in which that has varied: the lowest is at least a chunk */
	struct bio *stripe_cause; /* held; of the latest page of data */

	/* For a device under others. */
	bool has_upper;
	const struct device_state *array;  /* that it is a member of */
	const struct device_state *serves; /* the dm device that last added I/O here */

	GSequence *by_sector; /* its bios, once they have been searched */
	uint32_t longest_bytes;

	struct ref
		*undecided;  /* holds its operations back until it is known to be stacked or not */
	struct loop *loop;   /* NULL for any other device */
	struct btrfs *btrfs; /* likewise */

	/* For devices_mark: its bios so far, and the marks after which it had its first and last.
	 */
	uint64_t marked_bios, first_mark_ns, last_mark_ns;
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

/* Makes one that has no number and no I/O. Returns NULL past the limit. */
const struct device *device_add_imaginary(struct devices *devices, const char *name);

/*
 * Takes its name and flags from an EVENT_DISK_NAME. If those are another disk's, a new device takes
 * over the number.
 */
void device_name(struct devices *devices, struct device_state *device, const struct event *ev,
		 uint32_t capture_flags);

/* Lets go of the operations that waited to learn whether it is stacked. */
void device_decide(struct core *core, struct device_state *device);

static inline void device_mark_stacked(struct core *core, struct device_state *device)
{
	device->pub.stacked = true;
	if (device->undecided)
		device_decide(core, device);
}

/* Tells the core what the I/O since its last mark draws on, of what was learnt about devices. */
void devices_mark(struct devices *devices, struct core *core);

void devices_clear(struct devices *devices);

#endif

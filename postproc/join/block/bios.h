/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * bios.h - a bio in flight, and the operations that it is tied to.
 */
#ifndef JOIN_BLOCK_BIOS_H
#define JOIN_BLOCK_BIOS_H

#include "join/block/block_tables.h"

/* Deeper than any real stack of devices. */
#define MAX_DEPTH 32

/* An operation that caused a bio, or a call that waits for it, or both. */
struct tie {
	struct ref *ref;
	enum link link;
	bool causes;
	bool waits;
};

enum flush_need {
	FLUSH_NONE,
	FLUSH_WANTED,
	FLUSH_RUNNING,
	FLUSH_SERVED
};

enum wanter {
	WANTED_BY_CALL = 1 << 0,
	WANTED_BY_FAULT = 1 << 1,
};

/* What only flushes and the bios of stacks need. It is apart, as 100,000 others may be in flight.
 */
struct bio_rare {
	struct bio *bio; /* NULL in the one that all the others share */

	struct list flush_node;
	uint64_t flush_since_ns;
	uint64_t preflush_end_ns;
	struct extent postflush;

	uint32_t latest_child_offset;
	uint32_t blocks_added; /* for it, by its device */
	uint32_t copied_bytes; /* read for it, and not yet written elsewhere */
	GSequenceIter *indexed;
	struct map_node row;
	struct list unmapped; /* while it may yet be passed on unannounced */
	uint64_t mapped_bytes;
	uint32_t children;   /* in flight */
	struct list settled; /* once it has all been passed on, and its children have ended */
	uint64_t settled_ns;
	const struct device_state *flushed; /* where its latest flush went */
};

#define bio_by_rare(node, member) (container_of(node, struct bio_rare, member)->bio)

struct bio {
	uint32_t count;
	bool in_flight;
	uint8_t wanted; /* enum wanter: what caused it, or the bio above it */
	bool clone;     /* really a request that a stacked device passed on */
	struct device_state *device;
	uint64_t id;
	uint64_t sector;
	uint32_t size_bytes;
	uint32_t left_bytes;
	uint32_t opf;
	uint32_t error;
	uint32_t tid;
	enum bio_owner owner;
	uint64_t queue_ns, get_ns, issue_ns;
	uint64_t disk_ns; /* the earliest issue, at the bottom, of the children that have ended */
	struct extent
		held;    /* it or a child, by a cgroup's limit; ends at TIME_UNKNOWN until then */
	bool unreleased; /* it is held itself, and has not been queued yet */

	struct map_node node; /* by id */
	struct list age;
	struct list on_device;
	struct list pieces;

	struct vec shares;         /* struct op_share; held. An empty bio has one empty share. */
	struct vec ties;           /* struct tie */
	struct wait_queue *commit; /* that it is part of */

	/* Page-cache I/O, for the calls that come to wait for it. */
	struct extent file_bytes;

	enum flush_need flush;
	uint32_t flushes;

	struct ref *ref;         /* made for its first child */
	struct bio *parent;      /* on the device above: that it is a part of, or that caused it */
	bool is_part;            /* so it counts among its parent's children */
	bool added;              /* by a stack, so that it is no file's */
	bool unqueued;           /* it is its parent itself, or a piece of it, on the next device */
	bool ends_with_children; /* its latest child is such, so it will have no completion */
	bool released_silently;  /* nor will it then, on a stacked device */
	bool awaits_row;         /* parity, whose cause the data of its row will tell */
	uint8_t depth;           /* of parts in parts */
	uint64_t first_page; /* its first page's place in a cache, or its memory: a hash, or 0 */
	const struct bio_rare *rare; /* zeros, until bio_rare has been called */

	const struct device *ahead_device;
	const struct process *ahead_process;
	uint64_t ahead_bytes;
	uint32_t ahead_count;

	struct op_share first_shares[1];
	struct tie first_ties[1];
};

static inline enum block_op block_op_of(uint32_t opf, uint32_t size_bytes)
{
	static const uint8_t ops[] = {
		[OPF_READ] = BLOCK_READ,
		[OPF_WRITE] = BLOCK_WRITE,
		[OPF_FLUSH] = BLOCK_FLUSH,
		[OPF_DISCARD] = BLOCK_DISCARD,
	};

	if (__builtin_expect(!size_bytes, 0) && (opf & OPF_PREFLUSH))
		return BLOCK_FLUSH;
	return (opf & OPF_OP_MASK) < sizeof(ops) ? ops[opf & OPF_OP_MASK] : BLOCK_OTHER;
}

static inline enum block_op bio_op(const struct bio *bio)
{
	return block_op_of(bio->opf, bio->size_bytes);
}

static inline struct extent sector_bytes(uint64_t sector, uint32_t size_bytes)
{
	return extent_of(MIN(sector, UINT64_MAX / SECTOR_BYTES) * SECTOR_BYTES, size_bytes);
}

static inline struct extent bio_bytes(const struct bio *bio)
{
	return sector_bytes(bio->sector, bio->size_bytes);
}

/*
 * Whether it moves memory that may be a driver's own. A driver's page can begin like an XFS log
 * buffer, when it holds a copy of one.
 */
static inline bool bio_has_driver_pages(const struct bio *bio)
{
	return block_op_transfers(bio_op(bio)) &&
	       (bio->owner == OWNER_KERNEL || (bio->owner == OWNER_LOG && !(bio->opf & OPF_META)));
}

/* When a device at the bottom of the stack was first given some of it, as far as is known. */
static inline uint64_t bio_disk_ns(const struct bio *bio)
{
	if (bio->disk_ns != TIME_UNKNOWN)
		return bio->disk_ns;
	return bio->issue_ns == TIME_UNKNOWN ? bio->queue_ns : bio->issue_ns;
}

static inline bool bio_is_held(const struct bio *bio)
{
	return bio->held.end == TIME_UNKNOWN;
}

static inline const struct op_share *bio_first_share(const struct bio *bio)
{
	return bio->shares.items;
}

/* Where inputs without ids look things up. A flush's sector means nothing. */
static inline uint64_t position_key(const struct device_state *device, enum block_op op,
				    uint64_t sector)
{
	return map_mix(device->pub.index * BLOCK_OP_COUNT + op, op == BLOCK_FLUSH ? 0 : sector);
}

/* Returns it in flight and in no table, for the caller to give its shares and to start. */
struct bio *bio_new(struct block *b, struct device_state *device, const struct event *ev);
struct bio *bio_hold(struct bio *bio);
void bio_drop(struct block *b, struct bio *bio); /* accepts NULL */

/* Returns bio->rare for writing. */
struct bio_rare *bio_rare(struct bio *bio);

/* Holds the bio, which may be NULL, in a place that may hold another. */
void bio_keep(struct block *b, struct bio **place, struct bio *bio);

/* Takes away its shares, ties and parent. It must be no part of that. */
void bio_disown(struct block *b, struct bio *bio);

/* Files it by id and by device. */
void bio_insert(struct block *b, struct bio *bio);

struct bio *bio_by_id(const struct block *b, const struct device_state *device, uint64_t id);

/* Notes in it, and in the bios that it is a part of, that a limit holds it from now on, or no more.
 */
void bio_set_held(struct bio *bio, uint64_t now_ns, bool held);

/* Adds the tie, or its roles to the one that its operation has. */
void bio_tie(struct bio *bio, struct tie tie);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * stack.c - follow remap events, and try each way of finding a bio's parent in turn.
 */
#include "join/block/stack.h"

#include "join/block/added.h"
#include "join/block/overlap.h"
#include "join/block/parity.h"
#include "join/block/unannounced.h"

/* A thread that passes a bio on has queued the parent only a moment ago. */
#define RECENT_BIOS 32

struct remap {
	struct map_node node;
	struct list age;
	uint64_t id;
	uint64_t time_ns;
	struct parentage parent; /* held; only an array's remap may lack one */
	struct stripe_place from;
};

static uint64_t remap_key(const struct block_event *block, uint64_t sector)
{
	return map_mix((uint64_t)block->size_bytes << 8 | (block->opf & OPF_OP_MASK),
		       block->size_bytes ? sector : 0);
}

static struct remap *find_remap(struct block *b, const struct block_event *block, uint64_t sector)
{
	struct map_node *node = map_find(&b->stack.remaps, remap_key(block, sector));

	for (unsigned looked = 0; node && search_may_go_on(b->core, &looked);
	     node = map_find_next(node)) {
		struct remap *remap = container_of(node, struct remap, node);

		if (remap->id == block->id)
			return remap;
	}
	return NULL;
}

static void free_remap(struct block *b, struct remap *remap)
{
	map_remove(&b->stack.remaps, &remap->node);
	list_remove(&remap->age);
	bio_drop(b, remap->parent.bio);
	pool_put(&b->stack.pool, remap);
}

/* Of several possible parents, the oldest that has not been passed on is the likeliest. */
static void consider(struct parentage *found, struct bio *bio, const struct block_event *block)
{
	uint32_t offset;
	bool passed, found_passed;

	if (!bio->in_flight || !lineage_contains(bio, block, block->from.sector, &offset))
		return;
	if (!found->bio) {
		*found = (struct parentage){ bio, offset, LINK_EXACT, false };
		return;
	}
	passed = lineage_is_passed_on(bio, block->size_bytes);
	found_passed = lineage_is_passed_on(found->bio, block->size_bytes);
	if (passed == found_passed ? bio->queue_ns < found->bio->queue_ns : found_passed)
		*found = (struct parentage){ bio, offset, LINK_INFERRED, false };
	found->link = LINK_INFERRED;
}

static struct parentage find_among_all(struct block *b, struct device_state *upper,
				       const struct block_event *block)
{
	struct parentage found = { 0 };
	unsigned looked = 0;
	struct overlap walk;
	struct bio *bio;

	if (!block->size_bytes) {
		list_each (node, &upper->flush_waiters) {
			if (!search_may_go_on(b->core, &looked))
				return (struct parentage){ 0 };
			consider(&found, bio_by_rare(node, flush_node), block);
		}
		return found;
	}
	walk = overlap_start(b, upper, sector_bytes(block->from.sector, 1));
	while ((bio = overlap_next(&walk)))
		consider(&found, bio, block);
	return walk.cut_short ? (struct parentage){ 0 } : found;
}

static bool is_whole_and_untouched(const struct bio *bio, uint32_t size_bytes)
{
	return size_bytes && bio->size_bytes == size_bytes && !bio->rare->mapped_bytes;
}

static struct parentage find_announced(struct block *b, struct device_state *upper,
				       const struct event *ev)
{
	const struct block_event *block = &ev->block;
	struct parentage found = { 0 };
	struct bio *same = bio_by_id(b, upper, block->id);
	unsigned looked = 0;

	/* RHEL 7's RAID0 gives the new sector as the old one too. */
	if (same && upper->is_array && block->from.sector == block->sector &&
	    is_whole_and_untouched(same, block->size_bytes))
		return (struct parentage){ same, 0, LINK_EXACT, false };
	if (same)
		consider(&found, same, block);
	for (struct list *node = upper->bios.prev;
	     !found.bio && node != &upper->bios && looked++ < RECENT_BIOS; node = node->prev) {
		struct bio *bio = container_of(node, struct bio, on_device);

		if (bio->tid == ev->tid) {
			consider(&found, bio, block);
			break;
		}
	}
	return found.bio ? found : find_among_all(b, upper, block);
}

/*
 * An array sends the copies of a piece one after the other. RAID 4, 5 and 6 say that parity comes
 * from sector 0.
 */
static bool is_sent_again(const struct parentage *parent, const struct block_event *block)
{
	const struct bio *bio = parent->bio;

	return bio->device->is_array && block->size_bytes && bio->rare->mapped_bytes &&
	       (bio->rare->latest_child_offset == parent->offset || !block->from.sector ||
		lineage_is_passed_on(bio, block->size_bytes));
}

static struct bio *arrive_unqueued(struct block *b, struct device_state *device,
				   const struct parentage *parent, const struct event *ev)
{
	struct bio *bio = bio_new(b, device, ev);

	bio->owner = parent->bio->owner;
	bio->first_page = parent->offset && bio->owner == OWNER_CACHE ? 0 : parent->bio->first_page;
	if (!lineage_inherit(b, bio, parent)) {
		bio_drop(b, bio);
		return NULL;
	}
	bio->unqueued = true;
	parent->bio->ends_with_children = true;
	parent->bio->device->hands_down |= block_op_transfers(bio_op(bio));
	return bio;
}

/* From a partition to its disk: the same bio, which some inputs have put at another sector. */
static void on_partition_remap(struct block *b, const struct block_event *block)
{
	struct remap *remap = find_remap(b, block, block->from.sector);

	if (!remap)
		remap = find_remap(b, block, block->sector);
	if (!remap)
		return;
	remap->from.row = block->from.sector;
	map_remove(&b->stack.remaps, &remap->node);
	map_insert(&b->stack.remaps, &remap->node, remap_key(block, block->sector));
}

/* The front piece of a split is a bio of its own, but goes on as the whole would have. */
static bool is_handed_down(const struct bio *parent, const struct block_event *block)
{
	return (block->id && block->id == parent->id) ||
	       (parent->device->hands_down && block_op_transfers(bio_op(parent)) &&
		block->size_bytes);
}

struct bio *stack_on_remap(struct block *b, const struct event *ev)
{
	const struct block_event *block = &ev->block;
	struct device_state *upper = device_find(&b->devices, block->from.dev);
	struct parentage parent = { 0 };
	struct device_state *lower;
	struct remap *remap;

	if (upper && block->from.dev != block->dev)
		parent = find_announced(b, upper, ev);
	if (!parent.bio && !(upper && upper->is_array && block->from.dev != block->dev)) {
		if (b->stack.remaps.count)
			on_partition_remap(b, block);
		return NULL;
	}
	if (parent.bio) {
		upper->remaps[block_op_of(block->opf, block->size_bytes)] = true;
		parent.again = is_sent_again(&parent, block);
		if (!parent.again)
			lineage_note_passed_on(parent.bio, block->size_bytes, upper);
		bio_rare(parent.bio)->latest_child_offset = parent.offset;
		if (is_handed_down(parent.bio, block) &&
		    (lower = device_get(&b->devices, block->dev)))
			return arrive_unqueued(b, lower, &parent, ev);
		/* RAID0 on RHEL 8 and 9.2 queues only the last piece, and then ends the whole. */
		parent.bio->ends_with_children = false;
		bio_hold(parent.bio);
	}
	remap = pool_get(&b->stack.pool, sizeof(*remap));
	remap->id = block->id;
	remap->time_ns = b->core->now_ns;
	remap->parent = parent;
	remap->from = (struct stripe_place){ upper, block->from.sector, block->sector };
	list_append(&b->stack.remap_age, &remap->age);
	map_insert(&b->stack.remaps, &remap->node, remap_key(block, block->sector));
	return NULL;
}

struct bio *stack_on_stray_get(struct block *b, struct device_state *device, const struct event *ev)
{
	struct map_node *node = map_find(&b->stack.remaps, remap_key(&ev->block, ev->block.sector));
	struct remap *remap = node ? container_of(node, struct remap, node) : NULL;
	struct event arrival = *ev;
	struct bio *bio;

	if (!remap || !remap->parent.bio || core_lost_since(b->core, remap->time_ns))
		return NULL;
	arrival.tid = remap->parent.bio->tid;
	arrival.block.id = remap->id;
	bio = arrive_unqueued(b, device, &remap->parent, &arrival);
	if (bio)
		bio->queue_ns = remap->time_ns;
	free_remap(b, remap);
	return bio;
}

struct bio *stack_on_stray_id(struct block *b, struct device_state *device, const struct event *ev)
{
	struct event arrival = *ev;
	unsigned looked = 0;

	list_each (node, &b->stack.unmapped) {
		struct parentage parent = { bio_by_rare(node, unmapped), 0, LINK_EXACT, false };
		struct bio *bio;

		if (!search_may_go_on(b->core, &looked))
			break;
		if (parent.bio->id != ev->block.id || !parent.bio->device->is_array ||
		    !parent.bio->size_bytes || parent.bio->size_bytes > ev->block.size_bytes ||
		    parent.bio->rare->mapped_bytes ||
		    core_lost_since(b->core, parent.bio->queue_ns))
			continue;
		arrival.tid = parent.bio->tid;
		arrival.block.size_bytes = parent.bio->size_bytes;
		bio = arrive_unqueued(b, device, &parent, &arrival);
		if (bio) {
			bio->queue_ns = parent.bio->queue_ns;
			lineage_note_passed_on(parent.bio, bio->size_bytes, device);
		}
		return bio;
	}
	return NULL;
}

void stack_expect_children(struct block *b, struct bio *bio)
{
	if (!bio->device->pub.stacked && !bio->device->loop)
		return;
	b->stack.is_used = true;
	list_append(&b->stack.unmapped, &bio_rare(bio)->unmapped);
	if (bio_op(bio) == BLOCK_WRITE && !bio->device->loop)
		added_note_write(b, bio);
}

static bool adopt_announced(struct block *b, struct bio *bio, const struct remap *remap)
{
	struct parentage parent = remap->parent;
	bool in_stripe = remap->from.array->is_array && remap->from.array != bio->device &&
			 bio_has_driver_pages(bio);

	if (in_stripe) {
		if (!parent.bio ||
		    (parent.again && (bio_op(bio) == BLOCK_READ || !remap->from.sector)))
			return parity_adopt(b, bio, &remap->from);
		if (!remap->from.sector && parent.bio->owner != bio->owner)
			parent.link = LINK_INFERRED;
	}
	if (!lineage_inherit(b, bio, &parent))
		return false;
	if (bio->size_bytes)
		lineage_learn_position(&parent, bio);
	if (in_stripe)
		parity_note_data(b, bio, &remap->from);
	return true;
}

bool stack_adopt(struct block *b, struct bio *bio, const struct task *task, const struct event *ev)
{
	struct remap *remap = b->stack.remaps.count ? find_remap(b, &ev->block, bio->sector) : NULL;
	bool adopted;

	if (remap) {
		adopted = adopt_announced(b, bio, remap);
		free_remap(b, remap);
		return adopted;
	}
	if (!b->stack.is_used)
		return false;
	return unannounced_adopt(b, bio, task, &ev->block) ||
	       (bio_has_driver_pages(bio) && added_adopt(b, bio, task));
}

void stack_trim(struct block *b, size_t keep)
{
	while (b->stack.remaps.count > keep) {
		struct remap *remap =
			container_of(list_pop(&b->stack.remap_age), struct remap, age);

		/* The others were never queued, as a flush to a disk without a cache is not. */
		if (keep && remap->parent.bio && remap->parent.bio->in_flight)
			core_cap_hit(b->core, CAP_REMAPS);
		free_remap(b, remap);
	}
}

void stack_abandon(struct block *b)
{
	stack_trim(b, 0);
	bio_keep(b, &b->stack.latest_unannounced.parent, NULL);
	for (uint32_t i = 0; i < b->devices.by_index.count; i++) {
		struct device_state *device =
			*vec_at(&b->devices.by_index, struct device_state *, i);

		bio_keep(b, &device->latest_write, NULL);
		bio_keep(b, &device->stripe_cause, NULL);
	}
}

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * stack.c - find a bio's parent.
 */
#include "join/block/stack.h"

#include "join/core/caps.h"
#include "join/core/shares.h"

/* A thread that passes a bio on has queued the parent only a moment ago. */
#define RECENT_BIOS 32

struct parentage {
	struct bio *bio; /* NULL if there is none */
	uint32_t offset;
	enum link link;
};

struct remap {
	struct map_node node;
	struct list age;
	uint64_t id;
	struct parentage parent; /* held */
};

static uint64_t remap_key(const struct block_event *block, uint64_t sector)
{
	return map_mix((uint64_t)block->size_bytes << 8 | (block->opf & OPF_OP_MASK),
		       block->size_bytes ? sector : 0);
}

static struct remap *find_remap(struct block *b, const struct block_event *block, uint64_t sector)
{
	struct map_node *node = map_find(&b->stack.remaps, remap_key(block, sector));

	for (unsigned looked = 0; node && looked < MAX_SCAN; node = map_find_next(node), looked++) {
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

/* Whether the bio could have a child of this kind from this sector on; if so, at which offset. */
static bool contains(const struct bio *bio, const struct block_event *child, uint64_t sector,
		     uint32_t *offset)
{
	uint64_t sectors = sector - bio->sector;

	*offset = 0;
	if (!child->size_bytes)
		return bio->opf & OPF_PREFLUSH;
	if (bio_op(bio) != block_op_of(child->opf, child->size_bytes) ||
	    sectors > bio->size_bytes / SECTOR_BYTES)
		return false;
	*offset = (uint32_t)sectors * SECTOR_BYTES;
	return child->size_bytes <= bio->size_bytes - *offset;
}

static bool is_passed_on(const struct bio *bio, const struct block_event *child)
{
	return child->size_bytes ? bio->mapped_bytes >= bio->size_bytes : bio->flushed != NULL;
}

static struct parentage find_announced(const struct device_state *upper, const struct event *ev)
{
	const struct block_event *block = &ev->block;
	struct parentage found = { 0 };
	unsigned looked = 0;
	uint32_t offset;

	for (struct list *node = upper->bios.prev; node != &upper->bios && looked++ < RECENT_BIOS;
	     node = node->prev) {
		struct bio *bio = container_of(node, struct bio, on_device);

		if (bio->tid != ev->tid)
			continue;
		if (contains(bio, block, block->from.sector, &offset))
			return (struct parentage){ bio, offset, LINK_EXACT };
		break;
	}
	looked = 0;
	list_each (node, &upper->bios) {
		struct bio *bio = container_of(node, struct bio, on_device);

		if (++looked > MAX_STACK_SCAN)
			break;
		if (!contains(bio, block, block->from.sector, &offset))
			continue;
		if (!found.bio)
			found = (struct parentage){ bio, offset, LINK_EXACT };
		else if (is_passed_on(found.bio, block) && !is_passed_on(bio, block))
			found = (struct parentage){ bio, offset, LINK_INFERRED };
		else
			found.link = LINK_INFERRED;
	}
	return found;
}

static void note_passed_on(struct bio *parent, const struct block_event *child,
			   const struct device_state *lower)
{
	if (child->size_bytes)
		parent->mapped_bytes += child->size_bytes;
	else
		parent->flushed = lower;
	/* A flush goes to every device below, so its parent stays a candidate. */
	if (parent->mapped_bytes >= parent->size_bytes && !(parent->opf & OPF_PREFLUSH))
		list_remove(&parent->unmapped);
}

void stack_on_remap(struct block *b, const struct event *ev)
{
	const struct block_event *block = &ev->block;
	struct device_state *upper = device_find(&b->devices, block->from.dev);
	struct parentage parent = { 0 };
	struct remap *remap;

	if (upper && block->from.dev != block->dev)
		parent = find_announced(upper, ev);
	if (parent.bio) {
		upper->remaps[block_op_of(block->opf, block->size_bytes)] = true;
		note_passed_on(parent.bio, block, upper);
		remap = pool_get(&b->stack.pool, sizeof(*remap));
		remap->id = block->id;
		remap->parent = parent;
		bio_hold(parent.bio);
		list_append(&b->stack.remap_age, &remap->age);
	} else {
		/* From a partition to its disk: the same bio, at another sector. */
		remap = find_remap(b, block, block->from.sector);
		if (!remap)
			return;
		map_remove(&b->stack.remaps, &remap->node);
	}
	map_insert(&b->stack.remaps, &remap->node, remap_key(block, block->sector));
}

void stack_expect_children(struct block *b, struct bio *bio)
{
	if (bio->device->pub.stacked)
		list_append(&b->stack.unmapped, &bio->unmapped);
}

/* Where in the bio the child's first page is, if it is there. */
static bool shares_pages(const struct bio *bio, const struct block_event *child, uint32_t *offset)
{
	const struct bio_range *range = child->queue.ranges;

	for (uint32_t i = 0; i < bio->shares.count; i++) {
		const struct op_share *share = vec_at(&bio->shares, struct op_share, i);

		if (!share->file || share->file_offset == OFFSET_UNKNOWN ||
		    !file_id_equal(&share->file->id, &range->file) ||
		    range->file_offset - share->file_offset >= share->size_bytes)
			continue;
		*offset =
			share->request_offset + (uint32_t)(range->file_offset - share->file_offset);
		return child->size_bytes <= bio->size_bytes - *offset;
	}
	return false;
}

/* An unannounced child is queued by the parent's own thread or by a worker, and keeps its flags. */
static bool may_be_parent(const struct bio *bio, const struct bio *child, const struct task *task)
{
	if (bio->device == child->device)
		return false;
	if (bio->tid != task->thread.tid &&
	    (!(task->thread.flags & THREAD_KERNEL) || task->is_jbd2))
		return false;
	if (!child->size_bytes)
		return (bio->opf & OPF_PREFLUSH) && bio->flushed != child->device;
	/* dm-crypt writes from pages of its own. */
	return bio_op(bio) == bio_op(child) && !((bio->opf ^ child->opf) & OPF_META) &&
	       (child->owner == bio->owner ||
		(child->owner == OWNER_KERNEL && bio_op(child) == BLOCK_WRITE));
}

/* The weakest evidence. It is too weak against a device that is known to announce such children. */
static bool is_alike(const struct bio *bio, const struct bio *child)
{
	const struct device_state *upper = bio->device;

	if (!child->size_bytes)
		return !upper->remaps[BLOCK_FLUSH] ||
		       (upper->lower == child->device && !bio->flushed);
	return !upper->remaps[bio_op(child)] && !bio->mapped_bytes &&
	       bio->size_bytes == child->size_bytes;
}

static bool has_file_pages(const struct block_event *block)
{
	return block->size_bytes && block->queue.range_count &&
	       block->queue.ranges->file_type == FILE_REGULAR && !block->queue.ranges->bio_offset;
}

static void learn_position(const struct parentage *parent, const struct bio *child)
{
	struct device_state *upper = parent->bio->device;

	upper->lower = child->device;
	upper->lower_shift = child->sector - parent->bio->sector - parent->offset / SECTOR_BYTES;
}

static struct parentage find_unannounced(struct block *b, const struct bio *child,
					 const struct task *task, const struct block_event *block)
{
	struct parentage best = { .link = LINK_INFERRED };
	unsigned candidates = 0;
	unsigned looked = 0;
	uint32_t offset;

	list_each (node, &b->stack.unmapped) {
		struct bio *bio = container_of(node, struct bio, unmapped);
		const struct device_state *upper = bio->device;

		if (++looked > MAX_STACK_SCAN)
			break;
		if (!may_be_parent(bio, child, task))
			continue;
		if (has_file_pages(block)) {
			if (!shares_pages(bio, block, &offset))
				continue;
			best = (struct parentage){ bio, offset, LINK_EXACT };
			candidates = 1;
			break;
		}
		if (child->size_bytes && upper->lower == child->device &&
		    contains(bio, block, child->sector - upper->lower_shift, &offset))
			return (struct parentage){ bio, offset, LINK_INFERRED };
		if (!is_alike(bio, child))
			continue;
		if (!candidates++ || (is_passed_on(best.bio, block) && !is_passed_on(bio, block)))
			best.bio = bio;
	}
	if (candidates == 1 && child->size_bytes)
		learn_position(&best, child);
	return best;
}

static void inherit(struct block *b, struct bio *bio, const struct parentage *from)
{
	struct bio *parent = from->bio;
	enum link link = core_lost_since(b->core, parent->queue_ns) ? LINK_INFERRED : from->link;

	if (bio->size_bytes)
		shares_append_slice(&bio->shares, &parent->shares, from->offset, bio->size_bytes, 0,
				    link);
	else
		shares_append_asker(&bio->shares, bio_first_share(parent), link);
	shares_hold(bio->shares.items, bio->shares.count);
	if (!parent->ref)
		parent->ref = ref_new(&b->core->handover);
	bio_tie(bio, (struct tie){ parent->ref, link, true, false });
	bio->wanted = parent->wanted;
	bio->commit = wait_queue_hold(parent->commit);
	bio->parent = bio_hold(parent);
	parent->children++;
	list_remove(&parent->settled);
	parent->device->pub.stacked = true;
}

bool stack_adopt(struct block *b, struct bio *bio, const struct task *task, const struct event *ev)
{
	struct remap *remap = b->stack.remaps.count ? find_remap(b, &ev->block, bio->sector) : NULL;
	struct parentage parent = { 0 };
	bool adopted;

	if (remap) {
		parent = remap->parent;
	} else if (!list_empty(&b->stack.unmapped)) {
		parent = find_unannounced(b, bio, task, &ev->block);
		if (parent.bio)
			note_passed_on(parent.bio, &ev->block, bio->device);
	}
	adopted = parent.bio && parent.bio->in_flight && parent.bio->device != bio->device &&
		  (uint64_t)parent.offset + bio->size_bytes <= parent.bio->size_bytes;
	if (adopted)
		inherit(b, bio, &parent);
	if (adopted && remap && bio->size_bytes)
		learn_position(&parent, bio);
	if (remap)
		free_remap(b, remap);
	return adopted;
}

void stack_trim(struct block *b, size_t keep)
{
	while (b->stack.remaps.count > keep)
		free_remap(b, container_of(list_pop(&b->stack.remap_age), struct remap, age));
}

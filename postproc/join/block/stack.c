/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * stack.c - find a bio's parent.
 */
#include "join/state.h"

/* A thread that passes a bio on has queued the parent only a moment ago. */
#define RECENT_BIOS 32

/* Longer than a target takes over a bio after its children, as dm-crypt does to decrypt. */
#define SETTLING_NS 5000000000ULL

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

static struct remap *find_remap(struct join *j, const struct block_event *block, uint64_t sector)
{
	struct map_node *node = map_find(&j->stack.remaps, remap_key(block, sector));

	for (unsigned looked = 0; node && looked < MAX_SCAN; node = map_find_next(node), looked++) {
		struct remap *remap = container_of(node, struct remap, node);

		if (remap->id == block->id)
			return remap;
	}
	return NULL;
}

static void free_remap(struct join *j, struct remap *remap)
{
	map_remove(&j->stack.remaps, &remap->node);
	list_remove(&remap->age);
	bio_drop(j, remap->parent.bio);
	pool_put(&j->stack.pool, remap);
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

void stack_on_remap(struct join *j, const struct event *ev)
{
	const struct block_event *block = &ev->block;
	struct device_state *upper = device_find(j, block->from.dev);
	struct parentage parent = { 0 };
	struct remap *remap;

	if (upper && block->from.dev != block->dev)
		parent = find_announced(upper, ev);
	if (parent.bio) {
		upper->remaps[block_op_of(block->opf, block->size_bytes)] = true;
		note_passed_on(parent.bio, block, upper);
		remap = pool_get(&j->stack.pool, sizeof(*remap));
		remap->id = block->id;
		remap->parent = parent;
		bio_hold(parent.bio);
		list_append(&j->stack.remap_age, &remap->age);
	} else {
		/* From a partition to its disk: the same bio, at another sector. */
		remap = find_remap(j, block, block->from.sector);
		if (!remap)
			return;
		map_remove(&j->stack.remaps, &remap->node);
	}
	map_insert(&j->stack.remaps, &remap->node, remap_key(block, block->sector));
}

void stack_expect_children(struct join *j, struct bio *bio)
{
	if (bio->device->pub.stacked)
		list_append(&j->stack.unmapped, &bio->unmapped);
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
static bool may_be_parent(const struct bio *bio, const struct bio *child,
			  const struct thread *thread)
{
	if (bio->device == child->device)
		return false;
	if (bio->tid != thread->tid && (!(thread->flags & THREAD_KERNEL) || thread->is_jbd2))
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

static struct parentage find_unannounced(struct join *j, const struct bio *child,
					 const struct thread *thread,
					 const struct block_event *block)
{
	struct parentage best = { .link = LINK_INFERRED };
	unsigned candidates = 0;
	unsigned looked = 0;
	uint32_t offset;

	list_each (node, &j->stack.unmapped) {
		struct bio *bio = container_of(node, struct bio, unmapped);
		const struct device_state *upper = bio->device;

		if (++looked > MAX_STACK_SCAN)
			break;
		if (!may_be_parent(bio, child, thread))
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

static void inherit(struct join *j, struct bio *bio, const struct parentage *from)
{
	struct bio *parent = from->bio;
	enum link link = join_lost_since(j, parent->queue_ns) ? LINK_INFERRED : from->link;

	if (bio->size_bytes)
		shares_append_slice(&bio->shares, &parent->shares, from->offset, bio->size_bytes, 0,
				    link);
	else
		shares_append_asker(&bio->shares, bio_first_share(parent), link);
	shares_hold(bio->shares.items, bio->shares.count);
	if (!parent->ref)
		parent->ref = ref_new(j);
	bio_tie(bio, (struct tie){ parent->ref, link, true, false });
	bio->wanted = parent->wanted;
	bio->commit = commit_hold(parent->commit);
	bio->parent = bio_hold(parent);
	parent->children++;
	list_remove(&parent->settled);
	parent->device->pub.stacked = true;
}

bool stack_adopt(struct join *j, struct bio *bio, const struct thread *thread,
		 const struct event *ev)
{
	struct remap *remap = j->stack.remaps.count ? find_remap(j, &ev->block, bio->sector) : NULL;
	struct parentage parent = { 0 };
	bool adopted;

	if (remap) {
		parent = remap->parent;
	} else if (!list_empty(&j->stack.unmapped)) {
		parent = find_unannounced(j, bio, thread, &ev->block);
		if (parent.bio)
			note_passed_on(parent.bio, &ev->block, bio->device);
	}
	adopted = parent.bio && parent.bio->in_flight && parent.bio->device != bio->device &&
		  (uint64_t)parent.offset + bio->size_bytes <= parent.bio->size_bytes;
	if (adopted)
		inherit(j, bio, &parent);
	if (adopted && remap && bio->size_bytes)
		learn_position(&parent, bio);
	if (remap)
		free_remap(j, remap);
	return adopted;
}

/* Request-based dm passes on whole requests. The clone stands in as the one bio of the lower one.
 */
void stack_on_request_remap(struct join *j, struct device_state *device, const struct event *ev)
{
	const struct block_event *block = &ev->block;
	struct device_state *upper = device_find(j, block->from.dev);
	struct request *rq =
		upper ? request_at(j, upper, block_op_of(block->opf, block->size_bytes),
				   block->from.sector)
		      : NULL;
	struct bio *bio;

	if (!rq || upper == device || rq->size_bytes != block->size_bytes)
		return;
	bio = bio_new(j, device, ev);
	bio->clone = true;
	bio->id = 0;
	bio->opf &= bio->size_bytes ? ~(uint32_t)OPF_PREFLUSH : ~0U;
	request_shares(rq, &bio->shares);
	if (!bio->shares.count)
		*vec_push(&bio->shares, struct op_share) = share_unknown(0, 0);
	shares_hold(bio->shares.items, bio->shares.count);
	if (!rq->ref)
		rq->ref = ref_new(j);
	bio_tie(bio, (struct tie){ rq->ref, LINK_EXACT, true, false });
	for (uint32_t i = 0; i < rq->members.count; i++) {
		const struct bio *member = vec_at(&rq->members, struct member, i)->bio;

		bio->wanted |= member && member->wanted;
		if (member && !bio->commit)
			bio->commit = commit_hold(member->commit);
	}
	upper->pub.stacked = true;
	bio_start(j, bio);
}

void stack_on_child_end(struct join *j, const struct bio *child)
{
	struct bio *parent = child->parent;

	if (parent->opf & OPF_PREFLUSH)
		parent->preflush_end_ns = MAX(parent->preflush_end_ns, child->preflush_end_ns);
	if (extent_size(child->postflush))
		parent->postflush = child->postflush;
	parent->error = parent->error ? parent->error : child->error;
	if (--parent->children || !parent->in_flight || parent->mapped_bytes < parent->size_bytes)
		return;
	parent->settled_ns = j->now_ns;
	list_move_last(&j->stack.settled, &parent->settled);
	if (!join_lost_since(j, parent->queue_ns))
		waits_deliver(j, parent, false);
}

void stack_end_settled(struct join *j)
{
	while (!list_empty(&j->stack.settled)) {
		struct bio *bio = container_of(j->stack.settled.next, struct bio, settled);

		if (j->now_ns - bio->settled_ns < SETTLING_NS)
			return;
		bio_abandon(j, bio);
	}
}

void stack_trim(struct join *j, size_t keep)
{
	while (j->stack.remaps.count > keep)
		free_remap(j, container_of(list_pop(&j->stack.remap_age), struct remap, age));
}

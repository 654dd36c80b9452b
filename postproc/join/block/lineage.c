/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * lineage.c - tie a child to its parent, and learn from that how their devices are stacked.
 */
#include "join/block/lineage.h"

#include "join/core/shares.h"

bool lineage_contains(const struct bio *bio, const struct block_event *child, uint64_t sector,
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

void lineage_note_passed_on(struct bio *parent, uint32_t size_bytes,
			    const struct device_state *lower)
{
	if (size_bytes)
		bio_rare(parent)->mapped_bytes += size_bytes;
	else
		bio_rare(parent)->flushed = lower;
	/* A flush goes to every device below, so its parent stays a candidate. */
	if (parent->rare->mapped_bytes >= parent->size_bytes && !(parent->opf & OPF_PREFLUSH))
		list_remove(&bio_rare(parent)->unmapped);
}

void lineage_learn_position(const struct parentage *parent, const struct bio *child)
{
	struct device_state *upper = parent->bio->device;

	upper->lower = child->device;
	upper->lower_shift = child->sector - parent->bio->sector - parent->offset / SECTOR_BYTES;
}

static void descend(struct block *b, struct bio *child, struct bio *parent, enum link link)
{
	/* A loop device's bio borrows the ref of its request. */
	if (!parent->ref && parent->in_flight && !parent->device->loop)
		parent->ref = ref_new(&b->core->handover);
	if (parent->ref)
		bio_tie(child, (struct tie){ parent->ref, link, true, false });
	child->wanted |= parent->wanted;
	if (!child->commit)
		child->commit = wait_queue_hold(parent->commit);
	if (!child->parent)
		child->parent = bio_hold(parent);
	child->device->has_upper = true;
	device_mark_stacked(b->core, parent->device);
}

static void learn_from(const struct bio *parent, const struct bio *child)
{
	struct device_state *upper = parent->device;

	if (upper->is_array)
		child->device->array = upper;
	if (bio_op(child) == BLOCK_WRITE && !bio_has_driver_pages(parent))
		upper->pages = bio_has_driver_pages(child) ? PAGES_REPLACED : PAGES_KEPT;
}

bool lineage_inherit(struct block *b, struct bio *child, const struct parentage *from)
{
	struct bio *parent = from->bio;
	enum link link;

	if (!parent || !parent->in_flight || parent->device == child->device ||
	    parent->depth == MAX_DEPTH ||
	    (uint64_t)from->offset + child->size_bytes > parent->size_bytes)
		return false;
	link = core_lost_since(b->core, parent->queue_ns) ? LINK_INFERRED : from->link;
	if (child->size_bytes)
		shares_append_slice(&child->shares, &parent->shares, from->offset,
				    child->size_bytes, 0, link);
	else
		shares_append_asker(&child->shares, bio_first_share(parent), link);
	for (uint32_t i = 0; from->again && bio_op(child) == BLOCK_WRITE && i < child->shares.count;
	     i++)
		vec_at(&child->shares, struct op_share, i)->added_by = &parent->device->pub;
	shares_hold(child->shares.items, child->shares.count);
	child->added = parent->added;
	child->depth = parent->depth + 1;
	descend(b, child, parent, parent->device->loop ? LINK_INFERRED : link);
	learn_from(parent, child);
	if (!parent->device->loop) {
		child->is_part = true;
		bio_rare(parent)->children++;
		list_remove(&bio_rare(parent)->settled);
	}
	return true;
}

void lineage_name_cause(struct block *b, struct bio *child, struct bio *cause)
{
	descend(b, child, cause, LINK_INFERRED);
}

struct op_share lineage_added_share(const struct bio *cause, uint64_t position, uint32_t offset,
				    uint32_t size_bytes)
{
	const struct op_share *owner = bio_first_share(cause);
	const struct op_share *last = owner + cause->shares.count - 1;
	uint64_t at = position - MIN(position, bio_bytes(cause).start);
	struct op_share share = share_unknown(offset, size_bytes);

	while (owner < last && owner[1].request_offset <= at)
		owner++;
	/* A flush outside any call has no class, and all that it can cause is metadata. */
	share.io_class = cause->size_bytes || owner->io_class != CLASS_UNKNOWN ? owner->io_class
									       : CLASS_METADATA;
	share.xfs_log = owner->xfs_log;
	share.process = owner->process;
	share.added_by = &cause->device->pub;
	return share;
}

void lineage_add_for(struct block *b, struct bio *child, struct bio *cause, uint64_t position)
{
	bio_hold(cause);
	bio_disown(b, child);
	*vec_push(&child->shares, struct op_share) =
		lineage_added_share(cause, position, 0, child->size_bytes);
	shares_hold(child->shares.items, child->shares.count);
	child->added = true;
	lineage_name_cause(b, child, cause);
	bio_drop(b, cause);
}

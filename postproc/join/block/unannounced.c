/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * unannounced.c - weigh the bios that stacked devices hold as parents of a new one.
 */
#include "join/block/unannounced.h"

/* A user's thread passes on what it has just queued itself, or all that is held, oldest first. */
#define RECENT_BIOS 256

/* What a bio has in common with a child, from nothing to most. */
enum likeness {
	UNLIKE,
	LIKE_PART,
	LIKE_SIZE,
	LIKE_PART_IN_BLOCK, /* and at the same place in a block of dm-thin's */
	LIKE_SIZE_IN_BLOCK,
	LIKE_PLACE,
	LIKE_FIRST_PAGE,
	LIKE_PAGES
};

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

static bool has_file_pages(const struct block_event *block)
{
	return block->size_bytes && block->queue.range_count &&
	       block->queue.ranges->file_type == FILE_REGULAR && !block->queue.ranges->bio_offset;
}

/* Whoever suspends a dm-delay passes on the bios of others. That takes more than a likeness. */
static bool is_plainly_parent(const struct bio *bio, const struct bio *child,
			      const struct block_event *block)
{
	const struct device_state *upper = bio->device;
	uint32_t offset;

	if (upper->loop || !child->size_bytes || child->size_bytes != bio->size_bytes)
		return false;
	if (has_file_pages(block))
		return shares_pages(bio, block, &offset);
	return upper->lower == child->device && child->sector - upper->lower_shift == bio->sector;
}

static bool is_md_thread(const struct task *task)
{
	return task->thread.process && g_str_has_prefix(task->thread.process->comm, "md");
}

/* An unannounced child keeps its flags, and is mostly queued by its parent's thread or a worker. */
static bool may_be_parent(const struct bio *bio, const struct bio *child, const struct task *task,
			  const struct block_event *block)
{
	if (bio->device == child->device)
		return false;
	if ((bio->tid != task->thread.tid || bio->device->loop) &&
	    (!(task->thread.flags & THREAD_KERNEL) || task->is_jbd2) &&
	    !is_plainly_parent(bio, child, block))
		return false;
	if (!child->size_bytes)
		return (bio->opf & OPF_PREFLUSH) && bio->rare->flushed != child->device;
	if (bio->device->loop && !bio->device->bio_based && bio->issue_ns == TIME_UNKNOWN)
		return false; /* its worker has not been given it yet */
	/* A loop device passes on no flags, so what has them is its backing file system's own. */
	if (bio_op(bio) != bio_op(child) ||
	    ((child->opf ^ (bio->device->loop ? 0 : bio->opf)) & OPF_META))
		return false;
	/* dm-crypt writes from pages of its own. So does md under dm, but its may hold parity. */
	return child->owner == bio->owner ||
	       (child->owner == OWNER_KERNEL && bio_op(child) == BLOCK_WRITE &&
		bio->device->pages != PAGES_KEPT && !bio->device->loop && !is_md_thread(task));
}

static bool flush_is_alike(const struct bio *bio, const struct bio *child)
{
	const struct device_state *upper = bio->device;

	if (upper->loop)
		return upper->lower == child->device;
	return !upper->remaps[BLOCK_FLUSH] ||
	       (upper->lower == child->device && !bio->rare->flushed);
}

/*
 * A worker has no direct I/O of its own, and a device that keeps the pages it is given may pass on
 * only some bios unannounced, in parts.
 */
static bool may_be_part(const struct bio *bio, const struct bio *child, const struct task *task)
{
	const struct device_state *upper = bio->device;

	if (!(task->thread.flags & THREAD_KERNEL) || child->owner != bio->owner ||
	    child->size_bytes > bio->size_bytes - MIN(bio->size_bytes, bio->rare->mapped_bytes))
		return false;
	if (child->owner == OWNER_USER || child->owner == OWNER_SWAP)
		return !upper->lower || upper->lower == child->device || child->device->has_upper;
	if (upper->lower != child->device)
		return false;
	if (upper->loop)
		return upper->loop->direct && child->size_bytes == bio->size_bytes;
	return upper->pages == PAGES_KEPT && !child->device->holds_files &&
	       (!bio_has_driver_pages(child) || (child->opf & OPF_META));
}

static enum likeness compare(const struct bio *bio, const struct bio *child,
			     const struct task *task, const struct block_event *block,
			     uint32_t *offset)
{
	const struct device_state *upper = bio->device;
	bool same_size = !bio->rare->mapped_bytes && bio->size_bytes == child->size_bytes;

	*offset = 0;
	if (!child->size_bytes)
		return flush_is_alike(bio, child) ? LIKE_SIZE : UNLIKE;
	if (has_file_pages(block))
		return shares_pages(bio, block, offset) ? LIKE_PAGES : UNLIKE;
	if (child->first_page && child->first_page == bio->first_page) {
		if (child->owner == OWNER_USER)
			*offset = (uint32_t)MIN(bio->rare->mapped_bytes, bio->size_bytes);
		return child->size_bytes <= bio->size_bytes - *offset ? LIKE_FIRST_PAGE : UNLIKE;
	}
	if (child->first_page && bio->first_page && same_size)
		return UNLIKE;
	if (upper->lower == child->device && (!upper->loop || may_be_part(bio, child, task)) &&
	    lineage_contains(bio, block, child->sector - upper->lower_shift, offset))
		return LIKE_PLACE;
	*offset = (uint32_t)MIN(bio->rare->mapped_bytes, bio->size_bytes);
	if (may_be_part(bio, child, task)) {
		uint64_t shift = (child->sector - bio->sector) * SECTOR_BYTES - *offset;

		if (shift % THIN_BLOCK_BYTES == 0)
			return same_size ? LIKE_SIZE_IN_BLOCK : LIKE_PART_IN_BLOCK;
		return same_size ? LIKE_SIZE : LIKE_PART;
	}
	/* Too weak against a device that is known to announce such children. */
	return same_size && !upper->remaps[bio_op(child)] && !upper->loop ? LIKE_SIZE : UNLIKE;
}

static struct list *first_candidate(struct block *b, const struct bio *child,
				    const struct task *task, const struct block_event *block)
{
	struct list *head = &b->stack.unmapped, *node = head;

	if ((task->thread.flags & THREAD_KERNEL) || list_empty(head) ||
	    is_plainly_parent(bio_by_rare(head->next, unmapped), child, block))
		return head->next;
	for (unsigned i = 0; i < RECENT_BIOS && node->prev != head; i++)
		node = node->prev;
	return node;
}

static struct parentage find(struct block *b, const struct bio *child, const struct task *task,
			     const struct block_event *block)
{
	struct parentage best = { .link = LINK_INFERRED };
	enum likeness most = UNLIKE;
	unsigned equals = 0, looked = 0;

	for (struct list *node = first_candidate(b, child, task, block); node != &b->stack.unmapped;
	     node = node->next) {
		struct bio *bio = bio_by_rare(node, unmapped);
		enum likeness likeness;
		uint32_t offset;

		if (!search_may_go_on(b->core, &looked))
			return (struct parentage){ 0 };
		likeness = may_be_parent(bio, child, task, block)
				   ? compare(bio, child, task, block, &offset)
				   : UNLIKE;
		if (likeness == UNLIKE || likeness < most)
			continue;
		equals = likeness == most ? equals + 1 : 1;
		if (likeness > most || (lineage_is_passed_on(best.bio, child->size_bytes) &&
					!lineage_is_passed_on(bio, child->size_bytes)))
			best = (struct parentage){ bio, offset, LINK_INFERRED, false };
		most = likeness;
		if (most > LIKE_PLACE || (most == LIKE_PLACE && !child->first_page))
			break;
	}
	if (most == LIKE_PAGES)
		best.link = LINK_EXACT;
	if (equals == 1 && child->size_bytes)
		lineage_learn_position(&best, child);
	return best;
}

/* A dm mirror sends the same pages to the same place on each of its legs in turn. */
static struct parentage find_copied(const struct block *b, const struct bio *child)
{
	const struct passing *latest = &b->stack.latest_unannounced;

	if (!latest->parent || bio_op(child) != BLOCK_WRITE || latest->lower == child->device ||
	    latest->tid != child->tid || latest->sector != child->sector ||
	    latest->size_bytes != child->size_bytes || latest->parent->owner != child->owner ||
	    latest->first_page != child->first_page)
		return (struct parentage){ 0 };
	return (struct parentage){ latest->parent, latest->offset, LINK_INFERRED, true };
}

static void remember(struct block *b, const struct parentage *parent, const struct bio *child)
{
	struct passing *latest = &b->stack.latest_unannounced;

	bio_keep(b, &latest->parent, parent->bio);
	*latest = (struct passing){
		.parent = parent->bio,
		.offset = parent->offset,
		.lower = child->device,
		.sector = child->sector,
		.first_page = child->first_page,
		.size_bytes = child->size_bytes,
		.tid = child->tid,
	};
}

bool unannounced_adopt(struct block *b, struct bio *child, const struct task *task,
		       const struct block_event *block)
{
	struct parentage parent = find_copied(b, child);

	/* The device of the pages' own file system is the top of their stack. */
	if (block->queue.range_count && block->queue.ranges->file.dev == child->device->pub.dev &&
	    child->device->bio_based)
		return false;
	if (lineage_inherit(b, child, &parent))
		return true;
	parent = find(b, child, task, block);
	if (!parent.bio || !lineage_inherit(b, child, &parent))
		return false;
	lineage_note_passed_on(parent.bio, child->size_bytes, child->device);
	if (bio_op(child) == BLOCK_WRITE)
		remember(b, &parent, child);
	if (parent.bio->device->loop && child->size_bytes)
		parent.bio->device->loop->direct = true;
	return true;
}

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * added.c - rank the writes that stacked devices hold by their need of a copy.
 */
#include "join/block/added.h"

#include "join/block/overlap.h"

/* Longer than md waits before it clears its bitmap, or dm-thin before it commits. */
#define AFTERMATH_NS 30000000000ULL

/* Why a held bio would need the new one, from most to least. */
enum need {
	NEED_COPY, /* it is about to overwrite what this reads, or what was read for it is unwritten
		    */
	NEED_BLOCK, /* it fills a block of this size only in part */
	NEED_COMMIT,
	NEED_UNSEEN,
	NEED_NONE
};

void added_note_write(struct block *b, struct bio *bio)
{
	bio_keep(b, &bio->device->latest_write, bio);
	if (bio->device->is_array)
		b->stack.latest_array = bio->device;
}

static struct bio *recent_write(const struct block *b, const struct device_state *device)
{
	struct bio *bio = device ? device->latest_write : NULL;

	if (!bio || (!bio->in_flight && b->core->now_ns - bio->queue_ns >= AFTERMATH_NS))
		return NULL;
	core_rest_on(b->core, bio->queue_ns);
	return bio;
}

static bool is_under(const struct device_state *device, const struct device_state *upper)
{
	for (int depth = 0; upper && depth < MAX_DEPTH; depth++, upper = upper->lower)
		if (upper->lower == device)
			return true;
	return false;
}

/*
 * A snapshot's store and a pool's metadata are under no device that is seen. Until one is known to
 * serve a stack, it may serve any. Volumes that have the same device below are one stack, as are an
 * origin and its snapshots.
 */
static bool may_serve(const struct device_state *device, const struct device_state *upper)
{
	const struct device_state *served = device->serves;

	if (upper == device || upper->is_array || upper->loop || upper->pages == PAGES_REPLACED)
		return false;
	if (is_under(device, upper) || served == upper)
		return true;
	if (device->holds_files && !device->has_upper)
		return false;
	return !served || !upper->lower || served->lower == upper->lower ||
	       upper->lower->serves == served || served->shares_with == upper ||
	       upper->shares_with == served;
}

/* Where the bio is on the held one's device: shifted like its children, or else as on an origin. */
static struct extent bytes_above(const struct bio *bio, const struct bio *held)
{
	const struct device_state *upper = held->device;

	return sector_bytes(bio->sector - (upper->lower == bio->device ? upper->lower_shift : 0),
			    bio->size_bytes);
}

static unsigned partial_blocks(const struct bio *held, uint32_t block_bytes)
{
	struct extent bytes = bio_bytes(held);
	unsigned ends = (bytes.start % block_bytes != 0) + (bytes.end % block_bytes != 0);

	return extent_size(extent_round(bytes, block_bytes)) > block_bytes ? ends : MIN(ends, 1);
}

static enum need need_of(const struct bio *held, const struct bio *bio)
{
	bool small = bio->size_bytes < THIN_BLOCK_BYTES; /* metadata, or a snapshot's chunk */
	bool writes = bio_op(bio) == BLOCK_WRITE;

	if (bio_op(held) == BLOCK_READ)
		return small && !writes ? NEED_UNSEEN : NEED_NONE;
	if (writes ? held->rare->copied_bytes && !(bio->opf & OPF_FUA)
		   : extent_overlaps(bio_bytes(held), bytes_above(bio, held)) &&
			     !lineage_is_passed_on(held, 1))
		return NEED_COPY;
	if (!small && held->size_bytes &&
	    held->rare->blocks_added < partial_blocks(held, bio->size_bytes))
		return NEED_BLOCK;
	if (small && writes && (held->opf & (OPF_PREFLUSH | OPF_FUA)))
		return NEED_COMMIT;
	return held->size_bytes ? NEED_UNSEEN : NEED_NONE;
}

/* Workers serve the oldest first. Among bios with no need that shows, each takes its turn. */
static struct bio *find_held(struct block *b, const struct bio *bio, enum need *most)
{
	struct bio *best = NULL;
	unsigned looked = 0;

	*most = NEED_NONE;
	list_each (node, &b->stack.unmapped) {
		struct bio *held = bio_by_rare(node, unmapped);
		enum need need;

		if (!search_may_go_on(b->core, &looked))
			return NULL;
		need = may_serve(bio->device, held->device) ? need_of(held, bio) : NEED_NONE;
		if (need < *most || (need == NEED_UNSEEN && need == *most &&
				     held->rare->blocks_added < best->rare->blocks_added)) {
			best = held;
			*most = need;
		}
		if (need == NEED_COPY)
			break;
	}
	return best;
}

/* The other writes to the block need no copy of their own. */
static void serve_block(struct block *b, struct bio *cause, uint32_t block_bytes)
{
	struct extent block = extent_round(bio_bytes(cause), block_bytes);
	struct overlap walk;
	struct bio *other;

	if (extent_size(block) > block_bytes) {
		bio_rare(cause)->blocks_added++;
		return;
	}
	walk = overlap_start(b, cause->device, block);
	while ((other = overlap_next(&walk)))
		bio_rare(other)->blocks_added += bio_op(other) == BLOCK_WRITE;
}

static struct bio *find_dm_cause(struct block *b, const struct bio *bio)
{
	enum need need;
	struct bio *cause = find_held(b, bio, &need);
	const struct device_state *served =
		bio->device->serves ? bio->device->serves : b->stack.latest_served;
	struct bio *latest =
		served && may_serve(bio->device, served) ? recent_write(b, served) : NULL;
	bool writes = bio_op(bio) == BLOCK_WRITE;

	/* Metadata records the copy that has just been made. */
	if (need >= NEED_UNSEEN && writes && bio->size_bytes < THIN_BLOCK_BYTES && latest)
		return latest;
	if (!cause)
		return NULL;
	if (writes && need == NEED_COPY)
		bio_rare(cause)->copied_bytes -= MIN(cause->rare->copied_bytes, bio->size_bytes);
	else if (need == NEED_BLOCK)
		serve_block(b, cause, bio->size_bytes);
	else
		bio_rare(cause)->blocks_added++;
	if (!writes && (need == NEED_COPY || bio->size_bytes >= THIN_BLOCK_BYTES))
		bio_rare(cause)->copied_bytes += bio->size_bytes;
	if (bio->device->serves && bio->device->serves != cause->device)
		cause->device->shares_with = bio->device->serves;
	b->stack.latest_served = bio->device->serves = cause->device;
	if (bio_op(cause) == BLOCK_WRITE)
		added_note_write(b, cause);
	return cause;
}

/* md writes its metadata with FUA, which tells that from a resync, from any thread. */
static struct bio *find_md_cause(const struct block *b, const struct bio *bio)
{
	const struct device_state *device = bio->device;

	if (bio_op(bio) != BLOCK_WRITE || !(bio->opf & OPF_FUA) || device->is_array)
		return NULL;
	if (device->array)
		return recent_write(b, device->array);
	return device->holds_files || device->has_upper ? NULL
							: recent_write(b, b->stack.latest_array);
}

static bool is_dm_worker(const struct task *task)
{
	return (task->thread.flags & THREAD_KERNEL) && task->thread.process &&
	       (g_str_has_prefix(task->thread.process->comm, "kworker/") ||
		g_str_has_prefix(task->thread.process->comm, "kcopyd"));
}

bool added_adopt(struct block *b, struct bio *bio, const struct task *task)
{
	struct bio *cause =
		is_dm_worker(task) && !(bio->opf & OPF_META) ? find_dm_cause(b, bio) : NULL;

	if (!cause)
		cause = find_md_cause(b, bio);
	if (cause)
		lineage_add_for(b, bio, cause, bytes_above(bio, cause).start);
	return cause != NULL;
}

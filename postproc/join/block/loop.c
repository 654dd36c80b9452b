/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * loop.c - learn each loop device's backing file, and carry owners over to that file's bios.
 */
#include "join/block/loop.h"

#include "join/block/lineage.h"
#include "join/block/overlap.h"
#include "join/core/shares.h"

/* How long a device's first requests wait to learn whether they are the bottom of their stack. */
#define UNDECIDED_NS 5000000000ULL

static struct device_state *loop_at(const struct block *b, uint32_t index)
{
	return *vec_at(&b->loops.devices, struct device_state *, index);
}

void loop_on_queue(struct block *b, struct bio *bio)
{
	struct device_state *device = bio->device;

	if (device->bio_based)
		bio->ref = ref_new(&b->core->handover);
	if (device->loop->listed)
		return;
	device->loop->listed = b->core->has_loop_devices = true;
	device->loop->first_ns = b->core->now_ns;
	device->undecided = ref_new(&b->core->handover);
	*vec_push(&b->loops.devices, struct device_state *) = device;
}

void loop_on_issue(struct block *b, struct request *rq)
{
	rq->ref = ref_new(&b->core->handover);
	for (uint32_t i = 0; !rq->device->bio_based && i < rq->members.count; i++) {
		struct bio *bio = vec_at(&rq->members, struct member, i)->bio;

		if (!bio)
			continue;
		ref_drop(&b->core->handover, bio->ref);
		bio->ref = ref_hold(rq->ref);
		/* Its worker takes them in the order of their issue. */
		if (list_linked(&bio->rare->unmapped))
			list_move_last(&b->stack.unmapped, &bio_rare(bio)->unmapped);
	}
}

static void forget_write(struct block *b, struct bio *bio)
{
	overlap_remove(bio);
	list_remove(&bio->age);
	b->loops.cached_count--;
	bio_drop(b, bio);
}

void loop_on_end(struct block *b, struct bio *bio)
{
	struct extent bytes = bio_bytes(bio);
	struct overlap walk;
	struct bio *old;

	if (!bio->device->loop->has_file || !bio->device->pub.stacked ||
	    bio_op(bio) != BLOCK_WRITE || bio->rare->mapped_bytes >= bio->size_bytes || bio->error)
		return;
	walk = overlap_start(b, bio->device, bytes);
	while ((old = overlap_next(&walk)))
		if (!old->in_flight &&
		    old->size_bytes == extent_size(extent_common(bytes, bio_bytes(old))))
			forget_write(b, old);
	overlap_add(bio_hold(bio));
	list_append(&b->loops.cached, &bio->age);
	b->loops.cached_count++;
}

static struct device_state *backed_by(const struct block *b, const struct file_id *file)
{
	for (uint32_t i = 0; i < b->loops.devices.count; i++)
		if (loop_at(b, i)->loop->has_file &&
		    file_id_equal(&loop_at(b, i)->loop->file, file))
			return loop_at(b, i);
	return NULL;
}

static bool may_cause(const struct bio *bio, const struct event *ev)
{
	return bio->in_flight && (ev->page.op == PAGE_DIRTY ? bio_op(bio) == BLOCK_WRITE
							    : block_op_transfers(bio_op(bio)));
}

static bool is_in_flight_there(struct block *b, struct device_state *device, const struct event *ev)
{
	struct overlap walk =
		overlap_start(b, device, extent_of(ev->page.offset, b->core->page_size));
	const struct bio *bio;

	while ((bio = overlap_next(&walk)))
		if (may_cause(bio, ev))
			return true;
	return false;
}

/* A device that starts further into its file shows that only when two bios agree on how far. */
static bool agrees_on_shift(const struct block *b, struct device_state *device,
			    const struct event *ev, uint64_t *shift)
{
	const struct bio *bio = container_of(device->bios.next, struct bio, on_device);
	struct loop *loop = device->loop;
	uint64_t start = extent_round(bio_bytes(bio), b->core->page_size).start;
	bool agrees;

	if (!may_cause(bio, ev) || bio->queue_ns == loop->guess.bio_ns || ev->page.offset < start)
		return false;
	*shift = ev->page.offset - start;
	agrees = *shift == loop->guess.shift && file_id_equal(&ev->file, &loop->guess.file);
	loop->guess = (struct loop_guess){ ev->file, *shift, bio->queue_ns };
	return agrees;
}

static void bind(struct block *b, struct device_state *device, const struct file *file,
		 uint64_t shift)
{
	device->loop->has_file = true;
	device->loop->file = file->id;
	device->loop->shift = shift;
	/* Under a filter, only the file's first bio shows that its disk is traced. */
	if (core_sees_reads_of(b->core, file) ||
	    (file->fs == FS_BTRFS && !(b->core->capture_flags & CAPTURE_DEVICE_FILTER)))
		device_mark_stacked(b->core, device);
}

void loop_on_page(struct block *b, const struct event *ev)
{
	struct device_state *found = NULL;
	const struct file *file;
	uint64_t shift = 0;

	if (ev->file_type != FILE_REGULAR || ev->page.op == PAGE_DELETE ||
	    ev->page.op == PAGE_FAULT || !(task_of(b->tasks, ev)->thread.flags & THREAD_KERNEL) ||
	    backed_by(b, &ev->file) || !(file = file_of(&b->core->files, ev)))
		return;
	for (uint32_t i = 0; i < b->loops.devices.count; i++) {
		struct device_state *device = loop_at(b, i);
		uint64_t its_shift = 0;

		if (list_empty(&device->bios) || device->pub.dev == file->id.dev)
			continue;
		if ((device->loop->has_file || !is_in_flight_there(b, device, ev)) &&
		    !agrees_on_shift(b, device, ev, &its_shift))
			continue;
		if (found)
			return;
		found = device;
		shift = its_shift;
	}
	if (found)
		bind(b, found, file, shift);
}

/* A backing file's bio, and the part of it that is getting new owners. */
struct carry {
	struct block *b;
	struct bio *bio;
	struct device_state *device;
	const struct op_share *share;
	struct extent bytes; /* the share's, on the loop device */
	struct vec *shares;
};

/* Bytes that no bio of the device covers: the rest of a page, or the backing file's readahead. */
static struct op_share share_between(struct carry *c, struct extent part, uint32_t offset)
{
	struct extent page = extent_round(part, c->b->core->page_size);
	struct overlap walk = overlap_start(c->b, c->device, page);
	struct op_share share;
	struct bio *cause = overlap_next(&walk);
	uint32_t size_bytes = (uint32_t)extent_size(part);

	if (bio_op(c->bio) == BLOCK_WRITE) {
		if (!cause || size_bytes >= c->b->core->page_size)
			return share_unknown(offset, size_bytes);
		return lineage_added_share(cause, part.start, offset, size_bytes);
	}
	cause = c->bio->parent;
	if (!cause && !list_empty(&c->device->bios))
		cause = container_of(c->device->bios.next, struct bio, on_device);
	if (!cause)
		return share_unknown(offset, size_bytes);
	lineage_name_cause(c->b, c->bio, cause);
	share = lineage_added_share(cause, part.start, offset, size_bytes);
	share.added_by = NULL;
	share.file = c->share->file;
	share.file_offset = c->share->file_offset + (part.start - c->bytes.start);
	return share;
}

static void carry_over(struct carry *c)
{
	for (struct extent part = c->bytes; extent_size(part);
	     part = (struct extent){ part.end, c->bytes.end }) {
		struct bio *above = overlap_at(c->b, c->device, bio_op(c->bio), &part);
		uint32_t offset =
			c->share->request_offset + (uint32_t)(part.start - c->bytes.start);

		if (above) {
			shares_append_slice(c->shares, &above->shares,
					    (uint32_t)(part.start - bio_bytes(above).start),
					    (uint32_t)extent_size(part), offset, LINK_INFERRED);
			lineage_name_cause(c->b, c->bio, above);
		} else {
			struct op_share share = share_between(c, part, offset);

			shares_append(c->shares, &share);
		}
	}
}

/* The loop device for which a kernel thread read or dirtied these bytes, and where they are on it.
 */
static struct device_state *device_behind(const struct block *b, const struct op_share *share,
					  const struct bio *bio, struct extent *bytes)
{
	struct device_state *device;

	if (!share->file || share->file_offset == OFFSET_UNKNOWN || !share->process ||
	    !(share->process->flags & THREAD_KERNEL))
		return NULL;
	device = backed_by(b, &share->file->id);
	if (!device || device == bio->device || share->file_offset < device->loop->shift)
		return NULL;
	*bytes = extent_of(share->file_offset - device->loop->shift, share->size_bytes);
	return device;
}

static void note_written(struct block *b, struct device_state *device, struct extent bytes)
{
	struct overlap walk = overlap_start(b, device, bytes);
	struct bio *bio;

	while ((bio = overlap_next(&walk))) {
		if (bio->in_flight)
			continue;
		bio_rare(bio)->mapped_bytes += extent_size(extent_common(bytes, bio_bytes(bio)));
		if (bio->rare->mapped_bytes >= bio->size_bytes)
			forget_write(b, bio);
	}
}

static void reassign_data(struct block *b, struct bio *bio)
{
	struct vec shares = { 0 };
	struct carry c = { .b = b, .bio = bio, .shares = &shares };
	bool carried = false;

	for (uint32_t i = 0; i < bio->shares.count; i++) {
		c.share = vec_at(&bio->shares, struct op_share, i);
		c.device = device_behind(b, c.share, bio, &c.bytes);
		if (c.device) {
			carry_over(&c);
			c.device->lower = bio->device;
			carried = true;
		} else {
			shares_append(&shares, c.share);
		}
	}
	if (!carried) {
		vec_free(&shares);
		return;
	}
	shares_hold(shares.items, shares.count);
	for (uint32_t i = 0; bio_op(bio) == BLOCK_WRITE && i < bio->shares.count; i++) {
		c.device =
			device_behind(b, vec_at(&bio->shares, struct op_share, i), bio, &c.bytes);
		if (c.device)
			note_written(b, c.device, c.bytes);
	}
	bio->file_bytes = (struct extent){ 0 };
	shares_drop(bio->shares.items, bio->shares.count);
	vec_free(&bio->shares);
	bio->shares = shares;
}

static bool has_user_waiter(const struct wait_queue *commit)
{
	for (uint32_t i = 0; commit && i < commit->waiters.count; i++) {
		const struct process *process = vec_at(&commit->waiters, struct waiter, i)->process;

		if (!process || !(process->flags & THREAD_KERNEL))
			return true;
	}
	return false;
}

/* A flush syncs the backing file, which commits the journal of the file system that it is in. */
static void reassign_commit(struct block *b, struct bio *bio)
{
	for (uint32_t i = 0; i < b->loops.devices.count; i++) {
		const struct device_state *device = loop_at(b, i);

		if (device->lower != bio->device || list_empty(&device->flush_waiters))
			continue;
		if (!has_user_waiter(bio->commit))
			lineage_add_for(b, bio, bio_by_rare(device->flush_waiters.next, flush_node),
					0);
		return;
	}
}

void loop_reassign(struct block *b, struct bio *bio, const struct task *task)
{
	const struct op_share *first = bio_first_share(bio);

	if (first->io_class == CLASS_JOURNAL ||
	    (first->added_by && (task->thread.flags & THREAD_KERNEL)))
		reassign_commit(b, bio);
	else if (bio->owner == OWNER_CACHE)
		reassign_data(b, bio);
}

static void trim(struct block *b, uint32_t keep, uint64_t undecided_ns)
{
	while (b->loops.cached_count > keep) {
		if (keep)
			core_cap_hit(b->core, CAP_LOOP_WRITES);
		forget_write(b, container_of(b->loops.cached.next, struct bio, age));
	}
	for (uint32_t i = 0; i < b->loops.devices.count; i++)
		if (b->core->now_ns - loop_at(b, i)->loop->first_ns >= undecided_ns)
			device_decide(b->core, loop_at(b, i));
}

void loops_trim(struct block *b)
{
	trim(b, MAX_LOOP_WRITES, UNDECIDED_NS);
}

void loops_abandon(struct block *b)
{
	trim(b, 0, 0);
}

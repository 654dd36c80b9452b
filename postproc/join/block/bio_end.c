/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * bio_end.c - tell a bio's parent and waiters of its end, and hand over what no request did.
 */
#include "join/block/bio_end.h"

#include "join/block/bio_waits.h"
#include "join/block/loop.h"
#include "join/block/overlap.h"
#include "join/block/queue_ahead.h"

/* Longer than a target takes over a bio after its children, as dm-crypt does to decrypt. */
#define SETTLING_NS 5000000000ULL

static void unlink_rare(struct block *b, struct bio *bio)
{
	list_remove(&bio_rare(bio)->flush_node);
	list_remove(&bio_rare(bio)->unmapped);
	list_remove(&bio_rare(bio)->settled);
	map_remove(&b->stack.rows, &bio_rare(bio)->row);
	if (bio->rare->indexed)
		overlap_remove(bio);
}

void bio_forget(struct block *b, struct bio *bio)
{
	if (!bio->in_flight)
		return;
	bio->in_flight = false;
	while (!list_empty(&bio->pieces))
		piece_remove(b, container_of(list_pop(&bio->pieces), struct piece, sibling));
	map_remove(&b->bios.by_id, &bio->node);
	list_remove(&bio->age);
	list_remove(&bio->on_device);
	if (bio->rare->bio)
		unlink_rare(b, bio);
	if (bio->device->loop)
		loop_on_end(b, bio);
	b->bios.count--;
	ref_cancel(&b->core->handover, bio->ref);
	bio_drop(b, bio);
}

/*
 * On older kernels a bio that is chained to another, as XFS's writeback is, has no completion
 * event. So a parent settles when its last child ends, and if nothing more is heard of it, that was
 * its completion.
 */
static void end_child(struct block *b, struct bio *child)
{
	struct bio *parent = child->parent;

	child->is_part = false;
	if (child->size_bytes || !parent->size_bytes)
		parent->disk_ns = MIN(parent->disk_ns, bio_disk_ns(child));
	ahead_carry_up(b, child);
	if (parent->opf & OPF_PREFLUSH)
		bio_rare(parent)->preflush_end_ns =
			MAX(parent->rare->preflush_end_ns, child->rare->preflush_end_ns);
	if (extent_size(child->rare->postflush))
		bio_rare(parent)->postflush = child->rare->postflush;
	parent->error = parent->error ? parent->error : child->error;
	if (--bio_rare(parent)->children || !parent->in_flight ||
	    parent->rare->mapped_bytes < parent->size_bytes)
		return;
	if (parent->ends_with_children ||
	    (parent->released_silently && parent->device->bio_based)) {
		struct completion childs = b->completion;

		bio_complete(b, parent, parent->error);
		b->completion = childs;
		return;
	}
	if (parent->unqueued && parent->is_part)
		end_child(b, parent);
	bio_rare(parent)->settled_ns = b->core->now_ns;
	list_move_last(&b->stack.settled, &bio_rare(parent)->settled);
	if (!core_lost_since(b->core, parent->queue_ns))
		waits_deliver(b, parent, false);
}

void bio_finish(struct block *b, struct bio *bio)
{
	if (!bio->in_flight)
		return;
	if (bio_op(bio) == BLOCK_FLUSH)
		bio_rare(bio)->preflush_end_ns = b->core->now_ns;
	if (bio->is_part)
		end_child(b, bio);
	if (!core_lost_since(b->core, bio->queue_ns))
		waits_deliver(b, bio, true);
	bio_forget(b, bio);
}

void bio_take_back(struct block *b, struct bio *bio)
{
	if (bio->in_flight && bio->is_part) {
		bio->is_part = false;
		bio_rare(bio->parent)->children--;
		bio_rare(bio->parent)->mapped_bytes -=
			MIN(bio->parent->rare->mapped_bytes, bio->size_bytes);
	}
	bio_forget(b, bio);
}

void bio_complete(struct block *b, struct bio *bio, uint32_t error)
{
	struct request rq;

	bio->error = error;
	request_of_bio(&rq, bio);
	rq.error = error;
	rq.done_bytes = error ? 0 : rq.size_bytes;
	rq.stage_ns[STAGE_COMPLETE] = b->core->now_ns;
	request_describe(b, &rq, rq.sector, rq.size_bytes, rq.done_bytes);
	request_hand_over(b, &rq);
	bio_finish(b, bio);
	request_drop_members(b, &rq);
}

void bio_abandon(struct block *b, struct bio *bio)
{
	struct request rq;

	request_of_bio(&rq, bio);
	if (list_linked(&bio->rare->settled)) {
		rq.error = bio->error;
		rq.done_bytes = rq.error ? 0 : rq.size_bytes;
		rq.stage_ns[STAGE_COMPLETE] = bio->rare->settled_ns;
	}
	/* What a request or a flush has taken is reported with that. */
	if (rq.members.count && (rq.size_bytes || !bio->flushes))
		request_hand_over(b, &rq);
	bio_forget(b, bio);
	request_drop_members(b, &rq);
}

void bios_end_settled(struct block *b)
{
	while (!list_empty(&b->stack.settled)) {
		struct bio *bio = bio_by_rare(b->stack.settled.next, settled);

		if (b->core->now_ns - bio->rare->settled_ns < SETTLING_NS)
			return;
		bio_abandon(b, bio);
	}
}

static void abandon_oldest(struct block *b)
{
	bio_abandon(b, container_of(list_pop(&b->bios.all), struct bio, age));
}

void bios_trim(struct block *b)
{
	/* Splits make pieces without bios, so they are capped too. */
	while (b->bios.count > MAX_BIOS || b->pieces.by_position.count > 2 * (size_t)MAX_BIOS) {
		b->core->loss.counts[LOSS_EVICTED_OPERATIONS]++;
		core_cap_hit(b->core, CAP_BIOS);
		abandon_oldest(b);
	}
}

void bios_abandon_all(struct block *b)
{
	while (!list_empty(&b->bios.all))
		abandon_oldest(b);
}

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * bio_events.c - give a new bio its parent, or else its owners and waiters.
 */
#include "join/block/bio_events.h"

#include "join/block/bio_end.h"
#include "join/block/bio_owners.h"
#include "join/block/bio_waits.h"
#include "join/block/btrfs.h"
#include "join/block/flush.h"
#include "join/block/lineage.h"
#include "join/block/loop.h"
#include "join/block/overlap.h"
#include "join/block/release.h"
#include "join/block/request_result.h"
#include "join/block/requests.h"
#include "join/block/stack.h"
#include "join/core/shares.h"

/* Puts a bio that has its shares where its children, requests or flushes will look for it. */
static void bio_start(struct block *b, struct bio *bio)
{
	if (bio->is_part && bio->parent->unreleased)
		release_on_child(b, bio);
	bio_insert(b, bio);
	if (bio->shares.count >= MAX_SHARES)
		core_cap_hit(b->core, CAP_SHARES);
	if (bio->ties.count >= MAX_TIES)
		core_cap_hit(b->core, CAP_TIES);
	if (bio->device->by_sector)
		overlap_add(bio);
	if (bio->device->loop)
		loop_on_queue(b, bio);
	if (bio->device->bio_based || bio->device->loop)
		stack_expect_children(b, bio);
	if (bio->size_bytes && !bio->device->bio_based)
		piece_add(b, bio, bio->id, bio->sector, bio->size_bytes);
	if (!bio->unreleased)
		flush_want_if_asked(b, bio);
}

/* The driver above has turned out to send clones, which have a queue event and a completion. */
static bool is_queued_after_all(struct bio *bio, const struct event *ev)
{
	if (!bio->unqueued || bio->tid != ev->tid || bio->sector != ev->block.sector ||
	    bio->size_bytes != ev->block.size_bytes || bio->get_ns != TIME_UNKNOWN || bio->ref)
		return false;
	bio->unqueued = bio->parent->ends_with_children = bio->parent->device->hands_down = false;
	return true;
}

/* Whether the event is about a bio that is in flight already. bio is the one with its id. */
static bool is_known(const struct block *b, const struct device_state *device, struct bio *bio,
		     const struct event *ev)
{
	const struct piece *piece =
		(b->core->lacks & LACKS_BIO_IDS) ? piece_at(b, device, &ev->block) : NULL;

	/* Kernels 4.3 to 4.11 announce what is left after a split as if it were new. */
	if (piece)
		return (piece->split_rest && piece->size_bytes == ev->block.size_bytes &&
			piece->bio->tid == ev->tid) ||
		       is_queued_after_all(piece->bio, ev);
	if (!bio || core_lost_since(b->core, bio->queue_ns))
		return false;
	/* Some kernels announce a stacked device's bio again when they come back to its rest. */
	return is_queued_after_all(bio, ev) ||
	       (bio->ref && bio_op(bio) == block_op_of(ev->block.opf, ev->block.size_bytes) &&
		bio->rare->mapped_bytes < bio->size_bytes &&
		ev->block.sector == bio->sector + bio->rare->mapped_bytes / SECTOR_BYTES);
}

static uint64_t first_page_of(const struct block_event *block)
{
	const struct bio_range *range = block->queue.ranges;

	if (!block->queue.range_count || range->bio_offset)
		return block->queue.memory;
	return map_mix(file_id_key(&range->file), range->file_offset << 1) | 1ULL << 63;
}

/* Makes the bio of a queue event, or of the hold that comes before one. */
static struct bio *submit(struct block *b, struct device_state *device, struct bio *namesake,
			  const struct event *ev)
{
	struct task *task = task_of(b->tasks, ev);
	struct bio *bio;

	if (namesake && list_linked(&namesake->rare->settled))
		bio_abandon(b, namesake);
	bio = bio_new(b, device, ev);
	bio->owner = ev->block.queue.owner;
	bio->first_page = first_page_of(&ev->block);
	bio->unreleased = ev->kind == EVENT_BIO_HOLD;
	if (!stack_adopt(b, bio, task, ev)) {
		owners_assign(b, bio, task, ev);
		waits_attach(b, bio, task);
		if (bio_op(bio) == BLOCK_WRITE)
			btrfs_on_write(b, bio, task);
		if (b->loops.devices.count)
			loop_reassign(b, bio, task);
	}
	waits_look_ahead(b, bio, task->call);
	bio_start(b, bio);
	return bio;
}

void bio_on_queue(struct block *b, struct device_state *device, const struct event *ev)
{
	struct bio *bio = bio_by_id(b, device, ev->block.id);

	if (bio && bio_is_held(bio) && bio->sector == ev->block.sector) {
		if (bio->unreleased) {
			release_on_queue(b, bio, ev->tid);
			return;
		}
		bio->tid = ev->tid;
		bio_set_held(bio, b->core->now_ns, false);
	}
	if (!is_known(b, device, bio, ev))
		submit(b, device, bio, ev);
}

/* A bio in flight is held again by a limit further up, or as the rest of a split. */
void bio_on_hold(struct block *b, struct device_state *device, const struct event *ev)
{
	struct bio *bio = bio_by_id(b, device, ev->block.id);
	uint32_t offset;

	if (!bio || list_linked(&bio->rare->settled) ||
	    !(bio->unreleased || lineage_contains(bio, &ev->block, ev->block.sector, &offset)))
		bio = submit(b, device, bio, ev);
	b->bios.were_held = true;
	bio_set_held(bio, b->core->now_ns, true);
}

void bio_on_remap(struct block *b, const struct event *ev)
{
	struct bio *bio;

	if (release_may_be_silent(b))
		release_on_remap(b, ev);
	bio = stack_on_remap(b, ev);
	if (bio) {
		waits_look_ahead(b, bio, task_of(b->tasks, ev)->call);
		bio_start(b, bio);
	}
}

void bio_on_get(struct block *b, struct device_state *device, const struct event *ev)
{
	struct bio *bio;

	if (release_may_be_silent(b))
		release_on_get(b, device, &ev->block);
	if (piece_on_get(b, device, ev) || !ev->block.size_bytes)
		return;
	bio = stack_on_stray_get(b, device, ev);
	if (bio) {
		bio_start(b, bio);
		piece_on_get(b, device, ev);
	}
}

void bio_on_issue(struct block *b, struct device_state *device, const struct event *ev)
{
	struct event rest = *ev;

	for (uint32_t i = 0; i < ev->block.issue.bio_count && rest.block.size_bytes; i++) {
		struct bio *bio = bio_by_id(b, device, ev->block.issue.bios[i]);

		rest.block.id = ev->block.issue.bios[i];
		if (!bio && (bio = stack_on_stray_id(b, device, &rest)))
			bio_start(b, bio);
		if (!bio || bio->size_bytes > rest.block.size_bytes)
			return;
		rest.block.sector += bio->size_bytes / SECTOR_BYTES;
		rest.block.size_bytes -= bio->size_bytes;
	}
}

/* For dump, where the event ends nothing. */
static void describe_as_given(struct block *b, const struct device_state *device,
			      const struct block_event *block, uint32_t done_bytes)
{
	b->completion = (struct completion){
		.device = &device->pub,
		.sector = block->sector,
		.size_bytes = block->size_bytes,
		.done_bytes = done_bytes,
		.opf = block->opf,
	};
}

void bio_on_complete(struct block *b, struct device_state *device, const struct event *ev)
{
	struct bio *bio = bio_by_id(b, device, ev->block.id);

	if (device->bio_based || (bio && bio->ref)) {
		device->pub.events[STAGE_COMPLETE]++;
		if (bio)
			bio_complete(b, bio, ev->block.complete.error);
		else if (overlap_whole_of(b, device, &ev->block))
			describe_as_given(b, device, &ev->block,
					  ev->block.complete.error ? 0 : ev->block.size_bytes);
		else
			request_complete_unmatched(b, device, ev);
		return;
	}
	/* Refused before it became a request, as when the caller asked not to wait. */
	if (bio && !list_empty(&bio->pieces))
		bio_forget(b, bio);
	describe_as_given(b, device, &ev->block, 0);
}

/* Request-based dm passes on whole requests. The clone stands in as the lower one's only bio. */
void bio_on_request_remap(struct block *b, struct device_state *device, const struct event *ev)
{
	const struct block_event *block = &ev->block;
	struct device_state *upper = device_find(&b->devices, block->from.dev);
	struct request *rq =
		upper ? request_at(b, upper, block_op_of(block->opf, block->size_bytes),
				   block->from.sector)
		      : NULL;
	struct bio *bio;

	if (!rq || upper == device || rq->size_bytes != block->size_bytes)
		return;
	bio = bio_new(b, device, ev);
	bio->clone = true;
	bio->id = 0;
	bio->opf &= bio->size_bytes ? ~(uint32_t)OPF_PREFLUSH : ~0U;
	request_shares(rq, &bio->shares);
	if (!bio->shares.count)
		*vec_push(&bio->shares, struct op_share) = share_unknown(0, 0);
	shares_hold(bio->shares.items, bio->shares.count);
	if (!rq->ref)
		rq->ref = ref_new(&b->core->handover);
	bio_tie(bio, (struct tie){ rq->ref, LINK_EXACT, true, false });
	for (uint32_t i = 0; i < rq->members.count; i++) {
		const struct bio *member = vec_at(&rq->members, struct member, i)->bio;

		bio->wanted |= member ? member->wanted : 0;
		if (member && !bio->commit)
			bio->commit = wait_queue_hold(member->commit);
	}
	upper->pub.stacked = true;
	bio_start(b, bio);
}

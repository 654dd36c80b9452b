/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * bio_events.c - give a new bio its parent, or else its owners and waiters.
 */
#include "join/block/bio_events.h"

#include "join/block/bio_end.h"
#include "join/block/bio_owners.h"
#include "join/block/bio_waits.h"
#include "join/block/flush.h"
#include "join/block/request_result.h"
#include "join/block/requests.h"
#include "join/block/stack.h"
#include "join/core/shares.h"

/* Puts a bio that has its shares where its children, requests or flushes will look for it. */
static void bio_start(struct block *b, struct bio *bio)
{
	bio_insert(b, bio);
	if (bio->device->bio_based) {
		stack_expect_children(b, bio);
		return;
	}
	if (bio->size_bytes)
		piece_add(b, bio, bio->id, bio->sector, bio->size_bytes);
	if ((bio->opf & OPF_PREFLUSH) || bio_op(bio) == BLOCK_FLUSH)
		flush_want(b, bio);
}

/* Kernels 4.3 to 4.11 announce what is left after a split as if it were new. */
static bool is_split_rest(const struct block *b, const struct device_state *device,
			  const struct event *ev)
{
	const struct piece *piece =
		(b->core->lacks & LACKS_BIO_IDS) ? piece_at(b, device, &ev->block) : NULL;

	return piece && piece->split_rest && piece->size_bytes == ev->block.size_bytes &&
	       piece->bio->tid == ev->tid;
}

void bio_on_queue(struct block *b, struct device_state *device, const struct event *ev)
{
	struct task *task = task_of(b->tasks, ev);
	struct bio *bio = bio_by_id(b, device, ev->block.id);

	if (is_split_rest(b, device, ev))
		return;
	/* Some kernels announce a stacked device's bio again when they come back to its rest. */
	if (bio && bio->ref && !core_lost_since(b->core, bio->queue_ns) &&
	    bio_op(bio) == block_op_of(ev->block.opf, ev->block.size_bytes) &&
	    bio->mapped_bytes < bio->size_bytes &&
	    ev->block.sector == bio->sector + bio->mapped_bytes / SECTOR_BYTES)
		return;
	if (bio && list_linked(&bio->settled))
		bio_abandon(b, bio);

	bio = bio_new(b, device, ev);
	bio->owner = ev->block.queue.owner;
	if (!stack_adopt(b, bio, task, ev)) {
		owners_assign(b, bio, task, ev);
		waits_attach(b, bio, task);
	}
	bio_start(b, bio);
}

void bio_on_complete(struct block *b, struct device_state *device, const struct event *ev)
{
	struct bio *bio = bio_by_id(b, device, ev->block.id);

	if (device->bio_based || (bio && bio->ref)) {
		device->pub.events[STAGE_COMPLETE]++;
		if (bio)
			bio_complete(b, bio, ev->block.complete.error);
		else
			request_complete_unmatched(b, device, ev);
		return;
	}
	/* Refused before it became a request, as when the caller asked not to wait. */
	if (bio && !list_empty(&bio->pieces))
		bio_forget(b, bio);
	b->completion = (struct completion){
		.device = &device->pub,
		.sector = ev->block.sector,
		.size_bytes = ev->block.size_bytes,
		.opf = ev->block.opf,
	};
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

		bio->wanted |= member && member->wanted;
		if (member && !bio->commit)
			bio->commit = wait_queue_hold(member->commit);
	}
	upper->pub.stacked = true;
	bio_start(b, bio);
}

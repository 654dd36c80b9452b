/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * request_result.c - gather a request's members, and turn it into an operation.
 */
#include "join/block/request_result.h"

#include "join/core/shares.h"

void request_init(struct request *rq, struct device_state *device, const struct block_event *block)
{
	*rq = (struct request){
		.device = device,
		.id = block->id,
		.sector = block->sector,
		.op = block_op_of(block->opf, block->size_bytes),
		.opf = block->opf,
		.stage_ns = { TIME_UNKNOWN, TIME_UNKNOWN, TIME_UNKNOWN, TIME_UNKNOWN,
			      TIME_UNKNOWN },
	};
	rq->members = vec_over(rq->first_members);
}

void request_add_member(struct request *rq, struct bio *bio, uint32_t bio_offset,
			uint32_t size_bytes, enum link link)
{
	*vec_push(&rq->members, struct member) =
		(struct member){ bio, bio_offset, size_bytes, link };
	rq->size_bytes += size_bytes;
	if (!bio)
		return;
	bio_hold(bio);
	rq->stage_ns[STAGE_QUEUE] = MIN(rq->stage_ns[STAGE_QUEUE], bio->queue_ns);
}

void request_add_piece(struct request *rq, const struct piece *piece, enum link link)
{
	uint32_t bio_offset = (uint32_t)(piece->sector - piece->bio->sector) * SECTOR_BYTES;

	request_add_member(rq, piece->bio, bio_offset, piece->size_bytes, link);
	rq->stage_ns[STAGE_GET] = MIN(rq->stage_ns[STAGE_GET], piece->get_ns);
	rq->stage_ns[STAGE_INSERT] = MIN(rq->stage_ns[STAGE_INSERT], piece->insert_ns);
	rq->requeues = MAX(rq->requeues, piece->requeues);
}

void request_of_bio(struct request *rq, struct bio *bio)
{
	request_init(rq, bio->device,
		     &(struct block_event){ .sector = bio->sector, .opf = bio->opf });
	rq->op = bio_op(bio);
	rq->ref = bio->ref;
	rq->bio_based = bio->device->bio_based || !bio->device->has_requests;
	if (rq->bio_based || !bio->size_bytes) {
		request_add_member(rq, bio, 0, bio->size_bytes, LINK_EXACT);
		rq->stage_ns[STAGE_GET] = bio->get_ns;
		return;
	}
	list_each (node, &bio->pieces) {
		const struct piece *piece = container_of(node, struct piece, sibling);

		if (!rq->size_bytes)
			rq->sector = piece->sector;
		request_add_piece(rq, piece, LINK_EXACT);
	}
}

void request_drop_members(struct block *b, struct request *rq)
{
	for (uint32_t i = 0; i < rq->members.count; i++)
		bio_drop(b, vec_at(&rq->members, struct member, i)->bio);
	vec_free(&rq->members);
	vec_free(&rq->commands);
}

void request_shares(const struct request *rq, struct vec *shares)
{
	uint32_t offset = 0;

	for (uint32_t i = 0; i < rq->members.count; i++) {
		const struct member *member = vec_at(&rq->members, struct member, i);
		struct op_share share = share_unknown(offset, member->size_bytes);

		if (member->bio && member->size_bytes) {
			shares_append_slice(shares, &member->bio->shares, member->bio_offset,
					    member->size_bytes, offset, member->link);
		} else if (member->bio) {
			shares_append_asker(shares, bio_first_share(member->bio), member->link);
		} else {
			shares_append(shares, &share);
		}
		offset += member->size_bytes;
	}
}

void request_describe(struct block *b, const struct request *rq, uint64_t sector,
		      uint32_t size_bytes, uint32_t done_bytes)
{
	const struct file *file = NULL;
	bool one_file = block_op_transfers(rq->op);

	if (!b->describes_completions)
		return;
	b->requests.shares.count = 0;
	if (one_file)
		request_shares(rq, &b->requests.shares);
	for (uint32_t i = 0; i < b->requests.shares.count && one_file; i++) {
		const struct op_share *share = vec_at(&b->requests.shares, struct op_share, i);

		one_file = share->file && share->io_class != CLASS_METADATA &&
			   (!file || file == share->file);
		file = share->file;
	}
	b->completion = (struct completion){
		.device = &rq->device->pub,
		.sector = rq->op == BLOCK_FLUSH ? 0 : sector,
		.size_bytes = size_bytes,
		.done_bytes = done_bytes,
		.opf = rq->opf,
		.has_ino = one_file && file && file->type == FILE_REGULAR,
		.ino = file ? file->id.ino : 0,
	};
}

/* The bio that a share of the request is in, if it is part of a commit that anyone waits for. */
static const struct bio *awaited_bio(const struct request *rq, const struct op_share *share)
{
	uint32_t offset = 0;

	for (uint32_t i = 0; share->io_class == CLASS_JOURNAL && i < rq->members.count; i++) {
		const struct member *member = vec_at(&rq->members, struct member, i);
		const struct wait_queue *commit = member->bio ? member->bio->commit : NULL;

		if (commit && commit->waiters.count &&
		    offset + member->size_bytes >= share->request_offset)
			return member->bio;
		offset += member->size_bytes;
	}
	return NULL;
}

static void divide(struct vec *divided, struct op_share share, const struct bio *bio)
{
	const struct wait_queue *commit = bio->commit;
	uint32_t left = share.size_bytes;

	share.link = link_weaker(share.link, commit->link);
	for (uint32_t i = 0; i < commit->waiters.count; i++) {
		const struct waiter *waiter = vec_at(&commit->waiters, struct waiter, i);

		share.size_bytes = left / (commit->waiters.count - i);
		share.process = waiter->process;
		share.file = waiter->call && !bio->added ? waiter->call->op.file : NULL;
		shares_append(divided, &share);
		share.request_offset += share.size_bytes;
		left -= share.size_bytes;
	}
}

/* Shares of the bytes that were done. The kernel completes in order, so the last are what failed.
 */
static const struct vec *final_shares(struct block *b, const struct request *rq, bool unsure)
{
	struct vec *shares = &b->requests.shares;
	struct vec *divided = &b->requests.divided;

	shares->count = divided->count = 0;
	request_shares(rq, shares);
	for (uint32_t i = 0; i < shares->count; i++) {
		struct op_share share = *vec_at(shares, struct op_share, i);
		const struct bio *awaited = awaited_bio(rq, &share);

		if (rq->size_bytes && share.request_offset >= rq->done_bytes)
			break;
		share.size_bytes = MIN(share.size_bytes, rq->done_bytes - share.request_offset);
		share.readahead_bytes = MIN(share.readahead_bytes, share.size_bytes);
		if (unsure)
			share.link = LINK_INFERRED;
		if (awaited && !unsure)
			divide(divided, share, awaited);
		else
			shares_append_one(divided, share);
	}
	return divided;
}

/* Returns whether a traced call asked for the bio. */
static bool name_causes(struct block *b, const struct bio *bio, enum link link)
{
	const struct vec *waiters = bio->commit ? &bio->commit->waiters : NULL;
	bool wanted = bio->wanted & WANTED_BY_CALL;

	for (uint32_t i = 0; i < bio->ties.count; i++) {
		const struct tie *tie = vec_at(&bio->ties, struct tie, i);

		if (tie->causes)
			handover_cause(&b->core->handover, tie->ref, link_weaker(tie->link, link));
	}
	for (uint32_t i = 0; waiters && i < waiters->count; i++) {
		const struct call_state *call = vec_at(waiters, struct waiter, i)->call;

		wanted |= call != NULL;
		if (call && !bio->parent && !bio->clone)
			handover_cause(&b->core->handover, call->ref,
				       link_weaker(bio->commit->link, link));
	}
	return wanted;
}

static inline void set_times(struct block *b, struct op *op, const struct request *rq)
{
	uint64_t *stage_ns = op->block.stage_ns;

	memcpy(stage_ns, rq->stage_ns, sizeof(rq->stage_ns));
	op->incomplete = stage_ns[STAGE_COMPLETE] == TIME_UNKNOWN;
	op->end_ns = op->incomplete ? b->core->now_ns : stage_ns[STAGE_COMPLETE];
	op->start_ns = MIN(MIN(stage_ns[STAGE_QUEUE], stage_ns[STAGE_ISSUE]), op->end_ns);
	op->unsure = core_lost_since(b->core, op->start_ns);

	/* Across a loss, the completion may be that of a later request for the same sectors. */
	if (op->unsure && !op->incomplete) {
		for (int stage = STAGE_QUEUE; stage < STAGE_COMPLETE; stage++)
			stage_ns[stage] = TIME_UNKNOWN;
		op->start_ns = op->end_ns;
	}
}

static inline void set_block(struct op *op, const struct request *rq)
{
	const struct member *first = rq->members.count ? rq->members.items : NULL;

	op->kind = OP_BLOCK;
	op->block = (struct op_block){
		.device = &rq->device->pub,
		.op = rq->op,
		.opf = rq->opf,
		.sector = rq->op == BLOCK_FLUSH ? 0 : rq->sector,
		.size_bytes = rq->size_bytes,
		.done_bytes = rq->done_bytes,
		.error = rq->error,
		.requeues = rq->requeues,
		.commands = rq->commands.items,
		.command_count = rq->commands.count,
		.bio_based = rq->bio_based,
		.split = first && first->bio && first->size_bytes < first->bio->size_bytes,
		.bottom = !rq->device->pub.stacked,
	};
}

static void set_owner(struct op *op, const struct vec *shares)
{
	op->process = shares->count ? vec_at(shares, struct op_share, 0)->process : NULL;
	op->file = shares->count ? vec_at(shares, struct op_share, 0)->file : NULL;
}

void request_peek(struct block *b, const struct request *rq, struct op *op)
{
	struct request unfinished = *rq;
	bool wanted = !(b->core->layers & LAYER_SYSCALL);

	*op = (struct op){ 0 };
	unfinished.stage_ns[STAGE_COMPLETE] = TIME_UNKNOWN;
	set_block(op, rq);
	set_times(b, op, &unfinished);
	for (uint32_t i = 0; i < rq->members.count; i++) {
		const struct bio *bio = vec_at(&rq->members, struct member, i)->bio;

		wanted |= bio && (bio->wanted & WANTED_BY_CALL ||
				  (bio->commit && bio->commit->waiters.count));
		op->tid = op->tid || !bio ? op->tid : bio->tid;
	}
	op->background = !wanted;
	b->requests.shares.count = 0;
	request_shares(rq, &b->requests.shares);
	op->block.shares = b->requests.shares.items;
	op->block.share_count = b->requests.shares.count;
	set_owner(op, &b->requests.shares);
}

void request_hand_over(struct block *b, const struct request *rq)
{
	struct op op;
	const struct vec *shares;
	bool wanted = !(b->core->layers & LAYER_SYSCALL);

	set_block(&op, rq);
	set_times(b, &op, rq);
	b->core->loss.counts[LOSS_INCOMPLETE_REQUESTS] += op.incomplete;

	op.tid = 0;
	for (uint32_t i = 0; i < rq->members.count; i++) {
		const struct member *member = vec_at(&rq->members, struct member, i);

		if (!member->bio)
			continue;
		wanted |= name_causes(b, member->bio, op.unsure ? LINK_INFERRED : member->link);
		op.tid = op.tid ? op.tid : member->bio->tid;
	}
	op.background = !wanted;
	if (rq->device->undecided)
		handover_cause(&b->core->handover, rq->device->undecided, LINK_INFERRED);

	shares = final_shares(b, rq, op.unsure);
	if (shares->count >= MAX_SHARES)
		core_cap_hit(b->core, CAP_SHARES);
	op.block.shares = shares->items;
	op.block.share_count = shares->count;

	/* A request that failed or never ended has no shares, but is still somebody's. */
	set_owner(&op, shares->count ? shares : &b->requests.shares);
	handover_op(&b->core->handover, &op, rq->ref);
}

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * request_result.c - turn a request into an operation.
 */
#include "join/state.h"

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

void request_describe(struct join *j, const struct request *rq, uint64_t sector,
		      uint32_t size_bytes, uint32_t done_bytes)
{
	const struct file *file = NULL;
	bool one_file = rq->op <= BLOCK_WRITE && !j->blktrace;

	j->requests.shares.count = 0;
	if (one_file)
		request_shares(rq, &j->requests.shares);
	for (uint32_t i = 0; i < j->requests.shares.count && one_file; i++) {
		const struct op_share *share = vec_at(&j->requests.shares, struct op_share, i);

		one_file = share->file && share->io_class != CLASS_METADATA &&
			   (!file || file == share->file);
		file = share->file;
	}
	j->completion = (struct completion){
		.device = &rq->device->pub,
		.sector = rq->op == BLOCK_FLUSH ? 0 : sector,
		.size_bytes = size_bytes,
		.done_bytes = done_bytes,
		.opf = rq->opf,
		.has_ino = one_file && file && file->type == FILE_REGULAR,
		.ino = file ? file->id.ino : 0,
	};
}

/* The commit that a share of the request is part of, if anyone waits for it. */
static const struct commit *awaited_commit(const struct request *rq, const struct op_share *share)
{
	uint32_t offset = 0;

	for (uint32_t i = 0; share->io_class == CLASS_JOURNAL && i < rq->members.count; i++) {
		const struct member *member = vec_at(&rq->members, struct member, i);
		const struct commit *commit = member->bio ? member->bio->commit : NULL;

		if (commit && commit->waiters.count &&
		    offset + member->size_bytes >= share->request_offset)
			return commit;
		offset += member->size_bytes;
	}
	return NULL;
}

static void divide(struct vec *divided, struct op_share share, const struct commit *commit)
{
	uint32_t left = share.size_bytes;

	share.link = link_weaker(share.link, commit->link);
	for (uint32_t i = 0; i < commit->waiters.count; i++) {
		const struct waiter *waiter = vec_at(&commit->waiters, struct waiter, i);

		share.size_bytes = left / (commit->waiters.count - i);
		share.process = waiter->process;
		share.file = waiter->call ? waiter->call->op.file : NULL;
		shares_append(divided, &share);
		share.request_offset += share.size_bytes;
		left -= share.size_bytes;
	}
}

/* Shares of the bytes that were done. Those that fail are the last, as the kernel completes in
 * order. */
static const struct vec *final_shares(struct join *j, const struct request *rq, bool unsure)
{
	struct vec *shares = &j->requests.shares;
	struct vec *divided = &j->requests.divided;

	shares->count = divided->count = 0;
	request_shares(rq, shares);
	for (uint32_t i = 0; i < shares->count; i++) {
		struct op_share share = *vec_at(shares, struct op_share, i);
		const struct commit *commit = awaited_commit(rq, &share);

		if (rq->size_bytes && share.request_offset >= rq->done_bytes)
			break;
		share.size_bytes = MIN(share.size_bytes, rq->done_bytes - share.request_offset);
		share.readahead_bytes = MIN(share.readahead_bytes, share.size_bytes);
		if (unsure)
			share.link = LINK_INFERRED;
		if (commit && !unsure)
			divide(divided, share, commit);
		else
			shares_append(divided, &share);
	}
	return divided;
}

/* Returns whether a traced call asked for the bio. */
static bool name_causes(struct join *j, const struct bio *bio, enum link link)
{
	const struct vec *waiters = bio->commit ? &bio->commit->waiters : NULL;
	bool wanted = bio->wanted;

	for (uint32_t i = 0; i < bio->ties.count; i++) {
		const struct tie *tie = vec_at(&bio->ties, struct tie, i);

		if (tie->causes)
			handover_cause(j, tie->ref, link_weaker(tie->link, link));
	}
	for (uint32_t i = 0; waiters && i < waiters->count; i++) {
		const struct call_state *call = vec_at(waiters, struct waiter, i)->call;

		wanted |= call != NULL;
		if (call && !bio->parent && !bio->clone)
			handover_cause(j, call->ref, link_weaker(bio->commit->link, link));
	}
	return wanted;
}

static void set_times(struct join *j, struct op *op, const struct request *rq)
{
	uint64_t *stage_ns = op->block.stage_ns;

	memcpy(stage_ns, rq->stage_ns, sizeof(rq->stage_ns));
	op->incomplete = stage_ns[STAGE_COMPLETE] == TIME_UNKNOWN;
	op->end_ns = op->incomplete ? j->now_ns : stage_ns[STAGE_COMPLETE];
	op->start_ns = MIN(MIN(stage_ns[STAGE_QUEUE], stage_ns[STAGE_ISSUE]), op->end_ns);
	op->unsure = join_lost_since(j, op->start_ns);

	/* Across a loss, the completion may be that of a later request for the same sectors. */
	if (op->unsure && !op->incomplete) {
		for (int stage = STAGE_QUEUE; stage < STAGE_COMPLETE; stage++)
			stage_ns[stage] = TIME_UNKNOWN;
		op->start_ns = op->end_ns;
	}
}

void request_hand_over(struct join *j, const struct request *rq)
{
	struct op op;
	const struct vec *shares;
	bool wanted = j->blktrace || !(j->layers & LAYER_SYSCALL);

	op.kind = OP_BLOCK;
	op.block = (struct op_block){
		.device = &rq->device->pub,
		.op = rq->op,
		.opf = rq->opf,
		.sector = rq->op == BLOCK_FLUSH ? 0 : rq->sector,
		.size_bytes = rq->size_bytes,
		.done_bytes = rq->done_bytes,
		.error = rq->error,
		.requeues = rq->requeues,
		.bio_based = rq->bio_based,
		.bottom = !rq->device->pub.stacked,
	};
	set_times(j, &op, rq);
	j->loss.incomplete_requests += op.incomplete;

	op.tid = 0;
	for (uint32_t i = 0; i < rq->members.count; i++) {
		const struct member *member = vec_at(&rq->members, struct member, i);

		if (!member->bio)
			continue;
		wanted |= name_causes(j, member->bio, op.unsure ? LINK_INFERRED : member->link);
		op.tid = op.tid ? op.tid : member->bio->tid;
	}
	op.background = !wanted;

	shares = final_shares(j, rq, op.unsure);
	op.block.shares = shares->items;
	op.block.share_count = shares->count;

	/* A request that failed or never ended has no shares, but is still somebody's. */
	if (!shares->count)
		shares = &j->requests.shares;
	op.process = shares->count ? vec_at(shares, struct op_share, 0)->process : NULL;
	op.file = shares->count ? vec_at(shares, struct op_share, 0)->file : NULL;
	handover_op(j, &op, rq->ref);
}

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * requests.c - follow requests through issue, requeue and completion.
 */
#include "join/state.h"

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

void request_drop_members(struct join *j, struct request *rq)
{
	for (uint32_t i = 0; i < rq->members.count; i++)
		bio_drop(j, vec_at(&rq->members, struct member, i)->bio);
	vec_free(&rq->members);
}

static uint64_t next_sector(const struct request *rq)
{
	return rq->sector + (rq->ended_bytes < rq->size_bytes ? rq->ended_bytes / SECTOR_BYTES : 0);
}

/* Requests are filed by where they go on, which a partial completion moves. */
static void file_by_position(struct join *j, struct request *rq)
{
	map_remove(&j->requests.by_position, &rq->node);
	map_insert(&j->requests.by_position, &rq->node,
		   position_key(rq->device, rq->op, next_sector(rq)));
}

static bool awaits_last_word(const struct request *rq)
{
	return rq->size_bytes && rq->ended_bytes == rq->size_bytes;
}

/* The newest wins a tie, as among pieces. An id of 0 and a size of UINT32_MAX match any. */
static struct request *find(const struct join *j, const struct device_state *device,
			    enum block_op op, const struct block_event *block)
{
	struct map_node *node =
		map_find(&j->requests.by_position, position_key(device, op, block->sector));
	struct request *best = NULL;

	for (unsigned looked = 0; node && looked < MAX_SCAN; node = map_find_next(node), looked++) {
		struct request *rq = container_of(node, struct request, node);

		if (rq->device != device || rq->op != op || (block->id && rq->id != block->id))
			continue;
		if (block->id || rq->size_bytes - rq->ended_bytes == block->size_bytes)
			return rq;
		if (!best && !awaits_last_word(rq) && block->size_bytes)
			best = rq;
		if (looked >= MAX_TWINS)
			break;
	}
	return best;
}

static struct request *find_for(const struct join *j, const struct device_state *device,
				const struct block_event *block)
{
	return find(j, device, block_op_of(block->opf, block->size_bytes), block);
}

struct request *request_at(const struct join *j, const struct device_state *device,
			   enum block_op op, uint64_t sector)
{
	return find(j, device, op,
		    &(struct block_event){ .sector = sector,
					   .size_bytes = op == BLOCK_FLUSH ? 0 : UINT32_MAX });
}

static void free_request(struct join *j, struct request *rq)
{
	map_remove(&j->requests.by_position, &rq->node);
	list_remove(&rq->age);
	ref_cancel(j, rq->ref);
	ref_drop(j, rq->ref);
	request_drop_members(j, rq);
	pool_put(&j->requests.pool, rq);
}

static void end_members(struct join *j, struct request *rq, bool seen)
{
	for (uint32_t i = 0; i < rq->members.count; i++) {
		const struct member *member = vec_at(&rq->members, struct member, i);
		struct bio *bio = member->bio;

		if (!bio)
			continue;
		bio->left_bytes -= MIN(bio->left_bytes, member->size_bytes);
		bio->error = bio->error ? bio->error : rq->error;
		if (!bio->left_bytes)
			(seen ? bio_finish : bio_forget)(j, bio);
	}
}

static void end(struct join *j, struct request *rq, bool seen)
{
	request_hand_over(j, rq);
	if (rq->op != BLOCK_FLUSH)
		end_members(j, rq, seen);
	else if (seen)
		flush_done(j, rq);
}

/* One that only lacks its second completion has done its work, and counts. */
static void abandon(struct join *j, struct request *rq)
{
	end(j, rq, false);
	free_request(j, rq);
}

/* A request that merged ranges which do not touch, as discards may, is known only by its ids. */
static struct piece *piece_by_id(const struct join *j, const struct piece_query *query)
{
	for (uint32_t i = 0; i < query->id_count; i++) {
		struct bio *bio = bio_by_id(j, query->device, query->ids[i]);

		if (bio && bio_op(bio) == query->op && !list_empty(&bio->pieces))
			return container_of(bio->pieces.next, struct piece, sibling);
	}
	return NULL;
}

static void take_piece(struct join *j, struct request *rq, struct piece *piece, enum link link)
{
	struct bio *bio = piece->bio;
	bool fua_emulated = (bio->opf & OPF_FUA) && !(rq->opf & OPF_FUA);

	request_add_piece(rq, piece, link);
	piece_remove(j, piece);
	bio->issue_ns = MIN(bio->issue_ns, rq->stage_ns[STAGE_ISSUE]);
	if (bio->flush != FLUSH_NONE)
		flush_stop_wanting(bio);
	if (!bio->clone && ((bio->opf & OPF_PREFLUSH) || fua_emulated))
		rq->ends_twice = true;
}

static void gather(struct join *j, struct request *rq, struct piece_query *query)
{
	uint32_t size_bytes = query->size_bytes;

	while (rq->size_bytes < size_bytes) {
		enum link link;
		struct piece *piece;

		query->sector = rq->sector + rq->size_bytes / SECTOR_BYTES;
		query->size_bytes = size_bytes - rq->size_bytes;
		piece = piece_find(j, query, &link);
		if (!piece && rq->op == BLOCK_DISCARD)
			piece = piece_by_id(j, query);
		if (!piece) {
			request_add_member(rq, NULL, 0, query->size_bytes, LINK_INFERRED);
			return;
		}
		if (piece->size_bytes > query->size_bytes)
			piece_cut(j, piece, query->size_bytes);
		take_piece(j, rq, piece, link);
	}
}

void request_on_issue(struct join *j, struct device_state *device, const struct event *ev)
{
	const struct block_event *block = &ev->block;
	struct request *rq = find_for(j, device, block);

	device->has_requests = true;
	if (rq && rq->size_bytes - rq->ended_bytes == block->size_bytes &&
	    (rq->requeued || (rq->id && !join_lost_since(j, rq->stage_ns[STAGE_ISSUE])))) {
		rq->requeued = false;
		rq->stage_ns[STAGE_ISSUE] = j->now_ns;
		return;
	}
	if (rq && rq->id)
		abandon(j, rq);

	rq = pool_get(&j->requests.pool, sizeof(*rq));
	request_init(rq, device, block);
	rq->stage_ns[STAGE_ISSUE] = j->now_ns;
	if (rq->op == BLOCK_FLUSH)
		flush_gather(rq);
	else
		gather(j, rq,
		       &(struct piece_query){ device, rq->op, 0, block->size_bytes,
					      block->issue.bios, block->issue.bio_count });
	list_append(&j->requests.all, &rq->age);
	file_by_position(j, rq);
}

/* Back in the queue a request may merge with others, so its bios become pieces again. */
static bool dissolve(struct join *j, struct request *rq)
{
	if (rq->ended_bytes || rq->ref || rq->op == BLOCK_FLUSH)
		return false;
	for (uint32_t i = 0; i < rq->members.count; i++) {
		const struct bio *bio = vec_at(&rq->members, struct member, i)->bio;

		if (!bio || !bio->in_flight)
			return false;
	}
	for (uint32_t i = 0; i < rq->members.count; i++) {
		const struct member *member = vec_at(&rq->members, struct member, i);
		struct bio *bio = member->bio;
		struct piece *piece =
			piece_add(j, bio, bio->id, bio->sector + member->bio_offset / SECTOR_BYTES,
				  member->size_bytes);

		piece->get_ns = rq->stage_ns[STAGE_GET];
		piece->insert_ns = rq->stage_ns[STAGE_INSERT];
		piece->requeues = rq->requeues;
		if (member->size_bytes == bio->size_bytes)
			bio->issue_ns = TIME_UNKNOWN;
	}
	free_request(j, rq);
	return true;
}

void request_on_requeue(struct join *j, struct device_state *device, const struct event *ev)
{
	struct request *rq = find_for(j, device, &ev->block);

	if (!rq)
		return;
	rq->requeues++;
	if (!dissolve(j, rq))
		rq->requeued = true;
}

void request_complete_unmatched(struct join *j, struct device_state *device, const struct event *ev)
{
	struct block_event block = ev->block;
	struct request rq;

	/* A bio's size at its completion is whatever its driver left there. */
	if (ev->kind == EVENT_BIO_COMPLETE)
		block.complete.done_bytes = block.size_bytes;
	request_init(&rq, device, &block);
	rq.bio_based = device->bio_based;
	rq.error = block.complete.error;
	if (rq.op != BLOCK_FLUSH)
		gather(j, &rq,
		       &(struct piece_query){ device, rq.op, 0, block.complete.done_bytes, NULL,
					      0 });
	rq.done_bytes = rq.error ? 0 : rq.size_bytes;
	rq.stage_ns[STAGE_COMPLETE] = j->now_ns;
	if (rq.stage_ns[STAGE_QUEUE] == TIME_UNKNOWN)
		j->loss.unmatched_completions++;
	request_describe(j, &rq, block.sector, block.size_bytes, rq.done_bytes);
	end(j, &rq, true);
	request_drop_members(j, &rq);
}

static void complete_unissued(struct join *j, struct device_state *device, const struct event *ev)
{
	const struct block_event *block = &ev->block;
	struct piece *piece = block->size_bytes ? piece_at(j, device, block) : NULL;
	enum block_op op = block_op_of(block->opf, block->size_bytes);

	j->completion = (struct completion){ .device = &device->pub, .opf = block->opf };
	if (piece && !device->has_requests &&
	    (piece->bio->ref || piece->bio->size_bytes == block->size_bytes)) {
		bio_complete(j, piece->bio, block->complete.error);
	} else if (!block->size_bytes && (op != BLOCK_FLUSH || !device->has_requests) &&
		   flush_complete_empty(j, device, block->complete.error)) {
		return;
	} else if (block->size_bytes || op == BLOCK_FLUSH) {
		request_complete_unmatched(j, device, ev);
	}
}

/* Its data is done, and a flush may have to follow. */
static void await_last_word(struct join *j, struct request *rq)
{
	for (uint32_t i = 0; i < rq->members.count; i++) {
		struct bio *bio = vec_at(&rq->members, struct member, i)->bio;

		if (!bio || !bio->in_flight || !(bio->opf & OPF_FUA) || (rq->opf & OPF_FUA))
			continue;
		bio->postflush.start = j->now_ns;
		bio->flushes = 0;
		flush_want(j, bio);
	}
}

static void finish(struct join *j, struct request *rq)
{
	for (uint32_t i = 0; rq->ends_twice && i < rq->members.count; i++) {
		struct bio *bio = vec_at(&rq->members, struct member, i)->bio;

		if (bio && bio->postflush.start)
			bio->postflush.end = j->now_ns;
	}
	end(j, rq, true);
	free_request(j, rq);
}

void request_on_complete(struct join *j, struct device_state *device, const struct event *ev)
{
	const struct block_event *block = &ev->block;
	struct request *rq = find_for(j, device, block);
	uint32_t bytes;
	bool was_waiting;

	/* A second completion may still carry the flag that makes it look like a flush. */
	if (!rq && !block->size_bytes && (block->opf & OPF_OP_MASK) == OPF_WRITE)
		rq = find(j, device, BLOCK_WRITE, block);
	if (!rq) {
		complete_unissued(j, device, ev);
		return;
	}
	was_waiting = awaits_last_word(rq);
	bytes = MIN(block->complete.done_bytes, rq->size_bytes - rq->ended_bytes);
	request_describe(j, rq, next_sector(rq),
			 was_waiting ? rq->size_bytes : rq->size_bytes - rq->ended_bytes,
			 block->complete.error ? 0 : bytes);
	rq->ended_bytes += bytes;
	if (!block->complete.error)
		rq->done_bytes += bytes;
	else if (!rq->error)
		rq->error = block->complete.error;

	if (rq->ended_bytes < rq->size_bytes) {
		file_by_position(j, rq);
		return;
	}
	rq->stage_ns[STAGE_COMPLETE] = j->now_ns;
	if (rq->ends_twice && !was_waiting) {
		file_by_position(j, rq);
		await_last_word(j, rq);
	} else {
		finish(j, rq);
	}
}

static void abandon_oldest(struct join *j)
{
	abandon(j, container_of(list_pop(&j->requests.all), struct request, age));
}

void requests_trim(struct join *j)
{
	for (; j->requests.by_position.count > MAX_REQUESTS; j->loss.evicted_operations++)
		abandon_oldest(j);
}

void requests_abandon_all(struct join *j)
{
	while (!list_empty(&j->requests.all))
		abandon_oldest(j);
}

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * requests.c - follow requests through issue, requeue and completion.
 */
#include "join/block/requests.h"

#include "join/block/bio_end.h"
#include "join/block/flush.h"
#include "join/block/loop.h"
#include "join/block/overlap.h"

static uint64_t next_sector(const struct request *rq)
{
	return rq->sector + (rq->ended_bytes < rq->size_bytes ? rq->ended_bytes / SECTOR_BYTES : 0);
}

/* Requests are filed by where they go on, which a partial completion moves. */
static void file_by_position(struct block *b, struct request *rq)
{
	map_remove(&b->requests.by_position, &rq->node);
	map_insert(&b->requests.by_position, &rq->node,
		   position_key(rq->device, rq->op, next_sector(rq)));
}

static bool awaits_second_completion(const struct request *rq)
{
	return rq->size_bytes && rq->ended_bytes == rq->size_bytes;
}

/* The newest wins a tie, as among pieces. An id of 0 and a size of UINT32_MAX match any. */
static struct request *find(const struct block *b, const struct device_state *device,
			    enum block_op op, const struct block_event *block)
{
	struct map_node *node =
		map_find(&b->requests.by_position, position_key(device, op, block->sector));
	struct request *best = NULL;

	for (unsigned looked = 0; node; node = map_find_next(node)) {
		struct request *rq = container_of(node, struct request, node);

		if (!search_may_go_on(b->core, &looked))
			return NULL;
		if (rq->device != device || rq->op != op || (block->id && rq->id != block->id))
			continue;
		if (block->id || rq->size_bytes - rq->ended_bytes == block->size_bytes)
			return rq;
		if (!best && !awaits_second_completion(rq) && block->size_bytes)
			best = rq;
		if (best && looked > MAX_TWINS)
			break;
	}
	return best;
}

static struct request *find_for(const struct block *b, const struct device_state *device,
				const struct block_event *block)
{
	return find(b, device, block_op_of(block->opf, block->size_bytes), block);
}

struct request *request_at(const struct block *b, const struct device_state *device,
			   enum block_op op, uint64_t sector)
{
	return find(b, device, op,
		    &(struct block_event){ .sector = sector,
					   .size_bytes = op == BLOCK_FLUSH ? 0 : UINT32_MAX });
}

static void free_request(struct block *b, struct request *rq)
{
	map_remove(&b->requests.by_position, &rq->node);
	list_remove(&rq->age);
	ref_cancel(&b->core->handover, rq->ref);
	ref_drop(&b->core->handover, rq->ref);
	request_drop_members(b, rq);
	pool_put(&b->requests.pool, rq);
}

static void end_members(struct block *b, struct request *rq, bool seen)
{
	for (uint32_t i = 0; i < rq->members.count; i++) {
		const struct member *member = vec_at(&rq->members, struct member, i);
		struct bio *bio = member->bio;

		if (!bio)
			continue;
		bio->left_bytes -= MIN(bio->left_bytes, member->size_bytes);
		bio->error = bio->error ? bio->error : rq->error;
		if (!bio->left_bytes)
			(seen ? bio_finish : bio_forget)(b, bio);
	}
}

static void end(struct block *b, struct request *rq, bool seen)
{
	request_hand_over(b, rq);
	if (rq->op != BLOCK_FLUSH)
		end_members(b, rq, seen);
	else if (seen)
		flush_done(b, rq);
}

/* One that only lacks its second completion has done its work, and counts. */
static void abandon(struct block *b, struct request *rq)
{
	end(b, rq, false);
	free_request(b, rq);
}

/* A request that merged ranges which do not touch, as discards may, is known only by its ids. */
static struct piece *piece_by_id(const struct block *b, const struct piece_query *query)
{
	for (uint32_t i = 0; i < query->id_count; i++) {
		struct bio *bio = bio_by_id(b, query->device, query->ids[i]);

		if (bio && bio_op(bio) == query->op && !list_empty(&bio->pieces))
			return container_of(bio->pieces.next, struct piece, sibling);
	}
	return NULL;
}

/* Whether a member is a whole bio of which nothing matters any more but its owner and its size. */
static bool is_plain(const struct member *member)
{
	const struct bio *bio = member->bio;

	return bio && member->size_bytes == bio->size_bytes && bio->shares.count == 1 &&
	       !bio->parent && !bio->ref && !bio->rare->bio && !bio->commit &&
	       !(bio->opf & (OPF_PREFLUSH | OPF_FUA));
}

/*
 * Makes one bio of the last two, where bios have no ids. A trace that drops completions would
 * otherwise keep every bio of its merged requests, up to the cap.
 */
static void fuse_members(struct block *b, struct request *rq)
{
	struct member *last = vec_last(&rq->members, struct member), *before = last - 1;

	if (!is_plain(before) || !is_plain(last) || before->link != last->link ||
	    before->bio->opf != last->bio->opf || before->bio->tid != last->bio->tid ||
	    bio_first_share(before->bio)->process != bio_first_share(last->bio)->process ||
	    bio_first_share(before->bio)->io_class != bio_first_share(last->bio)->io_class)
		return;

	struct bio *bio = before->bio;

	before->size_bytes += last->size_bytes;
	bio->size_bytes = bio->left_bytes = before->size_bytes;
	vec_at(&bio->shares, struct op_share, 0)->size_bytes = before->size_bytes;
	bio->queue_ns = MIN(bio->queue_ns, last->bio->queue_ns);
	bio_forget(b, last->bio);
	bio_drop(b, last->bio);
	rq->members.count--;
}

static void take_piece(struct block *b, struct request *rq, struct piece *piece, enum link link)
{
	struct bio *bio = piece->bio;
	bool fua_emulated = (bio->opf & OPF_FUA) && !(rq->opf & OPF_FUA);

	request_add_piece(rq, piece, link);
	piece_remove(b, piece);
	bio->issue_ns = MIN(bio->issue_ns, rq->stage_ns[STAGE_ISSUE]);
	if (bio_is_held(bio) && list_empty(&bio->pieces))
		bio_set_held(bio, b->core->now_ns, false);
	if (bio->flush != FLUSH_NONE)
		flush_stop_wanting(bio);
	if (!bio->clone && ((bio->opf & OPF_PREFLUSH) || fua_emulated))
		rq->ends_twice = true;
	if (rq->members.count > 1 && (b->core->lacks & LACKS_BIO_IDS) && block_op_transfers(rq->op))
		fuse_members(b, rq);
}

/*
 * How much of a request goes before the next bio that is known. Its first ones may have been queued
 * before the capture began, or in a gap, and the others must not be left to look stuck.
 */
static uint32_t unseen_bytes(const struct piece_query *query)
{
	struct extent rest = sector_bytes(query->sector, query->size_bytes);
	unsigned looked = 0;

	list_each (node, &query->device->bios) {
		const struct bio *bio = container_of(node, struct bio, on_device);

		if (!query->id_count || ++looked > MAX_SEARCH)
			break;
		if (bio_op(bio) == query->op && !list_empty(&bio->pieces) &&
		    bio_bytes(bio).start > rest.start)
			rest.end = MIN(rest.end, bio_bytes(bio).start);
	}
	return extent_size(rest) ? extent_size(rest) : query->size_bytes;
}

static void gather(struct block *b, struct request *rq, struct piece_query *query)
{
	uint32_t size_bytes = query->size_bytes;

	while (rq->size_bytes < size_bytes) {
		enum link link;
		struct piece *piece;

		query->sector = rq->sector + rq->size_bytes / SECTOR_BYTES;
		query->size_bytes = size_bytes - rq->size_bytes;
		piece = piece_find(b, query, &link);
		if (!piece && rq->op == BLOCK_DISCARD)
			piece = piece_by_id(b, query);
		if (!piece) {
			request_add_member(rq, NULL, 0, unseen_bytes(query), LINK_INFERRED);
			continue;
		}
		if (piece->size_bytes > query->size_bytes)
			piece_cut(b, piece, query->size_bytes);
		take_piece(b, rq, piece, link);
	}
}

void request_on_issue(struct block *b, struct device_state *device, const struct event *ev)
{
	const struct block_event *block = &ev->block;
	struct request *rq = find_for(b, device, block);

	device->has_requests = true;
	if (rq && rq->size_bytes - rq->ended_bytes == block->size_bytes &&
	    (rq->requeued || (rq->id && !core_lost_since(b->core, rq->stage_ns[STAGE_ISSUE])))) {
		rq->requeued = false;
		rq->stage_ns[STAGE_ISSUE] = b->core->now_ns;
		return;
	}
	if (rq && rq->id)
		abandon(b, rq);

	rq = pool_get(&b->requests.pool, sizeof(*rq));
	request_init(rq, device, block);
	rq->stage_ns[STAGE_ISSUE] = b->core->now_ns;
	if (rq->op == BLOCK_FLUSH)
		flush_gather(b, rq);
	else
		gather(b, rq,
		       &(struct piece_query){ device, rq->op, 0, block->size_bytes,
					      block->issue.bios, block->issue.bio_count });
	if (device->loop)
		loop_on_issue(b, rq);
	list_append(&b->requests.all, &rq->age);
	file_by_position(b, rq);
}

/* Back in the queue a request may merge with others, so its bios become pieces again. */
static bool dissolve(struct block *b, struct request *rq)
{
	if (rq->ended_bytes || rq->ref || rq->commands.count || rq->op == BLOCK_FLUSH)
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
			piece_add(b, bio, bio->id, bio->sector + member->bio_offset / SECTOR_BYTES,
				  member->size_bytes);

		piece->get_ns = rq->stage_ns[STAGE_GET];
		piece->insert_ns = rq->stage_ns[STAGE_INSERT];
		piece->requeues = rq->requeues;
		if (member->size_bytes == bio->size_bytes)
			bio->issue_ns = TIME_UNKNOWN;
	}
	free_request(b, rq);
	return true;
}

void request_on_requeue(struct block *b, struct device_state *device, const struct event *ev)
{
	struct request *rq = find_for(b, device, &ev->block);

	if (!rq)
		return;
	rq->requeues++;
	if (!dissolve(b, rq))
		rq->requeued = true;
}

/* Requests end roughly in the order of their issue, so the search is short. */
void request_on_command(struct block *b, const struct event *ev)
{
	unsigned looked = 0;

	list_each (node, &b->requests.all) {
		struct request *rq = container_of(node, struct request, age);

		if (!search_may_go_on(b->core, &looked))
			return;
		if (rq->id != ev->command.request || awaits_second_completion(rq))
			continue;
		if (rq->commands.count == MAX_COMMANDS)
			rq->commands.count--;
		*vec_push(&rq->commands, struct device_command) =
			(struct device_command){ { rq->stage_ns[STAGE_ISSUE], b->core->now_ns },
						 ev->command.result };
		return;
	}
}

void request_complete_unmatched(struct block *b, struct device_state *device,
				const struct event *ev)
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
		gather(b, &rq,
		       &(struct piece_query){ device, rq.op, 0, block.complete.done_bytes, NULL,
					      0 });
	rq.done_bytes = rq.error ? 0 : rq.size_bytes;
	rq.stage_ns[STAGE_COMPLETE] = b->core->now_ns;
	if (rq.stage_ns[STAGE_QUEUE] == TIME_UNKNOWN)
		b->core->loss.counts[LOSS_UNMATCHED_COMPLETIONS]++;
	request_describe(b, &rq, block.sector, block.size_bytes, rq.done_bytes);
	end(b, &rq, true);
	request_drop_members(b, &rq);
}

static void complete_unissued(struct block *b, struct device_state *device, const struct event *ev)
{
	const struct block_event *block = &ev->block;
	struct piece *piece = block->size_bytes ? piece_at(b, device, block) : NULL;
	enum block_op op = block_op_of(block->opf, block->size_bytes);
	struct bio *whole;

	b->completion = (struct completion){ .device = &device->pub, .opf = block->opf };
	if (device->is_array && block->size_bytes &&
	    (!piece || piece->bio->size_bytes != block->size_bytes) &&
	    (whole = overlap_whole_of(b, device, block))) {
		/* The last piece of a split is the bio itself, which waits for the others. */
		if (bio_bytes(whole).end == sector_bytes(block->sector, block->size_bytes).end)
			bio_complete(b, whole, block->complete.error);
	} else if (piece && !device->has_requests &&
		   (piece->bio->ref || piece->bio->size_bytes == block->size_bytes)) {
		bio_complete(b, piece->bio, block->complete.error);
	} else if (!block->size_bytes && (op != BLOCK_FLUSH || !device->has_requests) &&
		   flush_complete_empty(b, device, block->complete.error)) {
		return;
	} else if (block->size_bytes || op == BLOCK_FLUSH) {
		request_complete_unmatched(b, device, ev);
	}
}

/* Takes a request whose data is done, and makes its bios want a flush if one must stand in for FUA.
 */
static void await_second_completion(struct block *b, struct request *rq)
{
	for (uint32_t i = 0; i < rq->members.count; i++) {
		struct bio *bio = vec_at(&rq->members, struct member, i)->bio;

		if (!bio || !bio->in_flight || !(bio->opf & OPF_FUA) || (rq->opf & OPF_FUA))
			continue;
		bio_rare(bio)->postflush.start = b->core->now_ns;
		bio->flushes = 0;
		flush_want(b, bio);
	}
}

static void finish(struct block *b, struct request *rq)
{
	for (uint32_t i = 0; rq->ends_twice && i < rq->members.count; i++) {
		struct bio *bio = vec_at(&rq->members, struct member, i)->bio;

		if (bio && bio->rare->postflush.start)
			bio_rare(bio)->postflush.end = b->core->now_ns;
	}
	end(b, rq, true);
	free_request(b, rq);
}

/* When a path fails, NVMe multipath takes a request's bios to another, and ends it empty. */
static bool fail_over(struct block *b, struct request *rq)
{
	const struct member *members = rq->members.items;

	if (!rq->id || rq->ended_bytes || !rq->size_bytes || !members->bio ||
	    !members->bio->unqueued)
		return false;
	rq->stage_ns[STAGE_COMPLETE] = b->core->now_ns;
	request_hand_over(b, rq);
	for (uint32_t i = 0; i < rq->members.count; i++)
		if (members[i].bio)
			bio_take_back(b, members[i].bio);
	free_request(b, rq);
	return true;
}

void request_on_complete(struct block *b, struct device_state *device, const struct event *ev)
{
	const struct block_event *block = &ev->block;
	struct request *rq = find_for(b, device, block);
	uint32_t bytes;
	bool was_waiting;

	/* A second completion may still carry the flag that makes it look like a flush. */
	if (!rq && !block->size_bytes && (block->opf & OPF_OP_MASK) == OPF_WRITE)
		rq = find(b, device, BLOCK_WRITE, block);
	if (!rq) {
		complete_unissued(b, device, ev);
		return;
	}
	was_waiting = awaits_second_completion(rq);
	bytes = MIN(block->complete.done_bytes, rq->size_bytes - rq->ended_bytes);
	request_describe(b, rq, next_sector(rq),
			 was_waiting ? rq->size_bytes : rq->size_bytes - rq->ended_bytes,
			 block->complete.error ? 0 : bytes);
	if (!block->size_bytes && fail_over(b, rq))
		return;
	rq->ended_bytes += bytes;
	if (!block->complete.error)
		rq->done_bytes += bytes;
	else if (!rq->error)
		rq->error = block->complete.error;

	if (rq->ended_bytes < rq->size_bytes) {
		file_by_position(b, rq);
		return;
	}
	rq->stage_ns[STAGE_COMPLETE] = b->core->now_ns;
	if (rq->ends_twice && !was_waiting) {
		file_by_position(b, rq);
		await_second_completion(b, rq);
	} else {
		finish(b, rq);
	}
}

/* Old requests have left the cache. Fetches the next one's bios, and the request after it. */
static void prefetch_oldest(const struct list *all)
{
	if (list_empty(all))
		return;

	const struct request *rq = container_of(all->next, struct request, age);

	if (rq->age.next != all)
		prefetch_object(container_of(rq->age.next, struct request, age), sizeof(*rq));
	__builtin_prefetch(rq->node.link, 1);
	for (uint32_t i = 0; i < rq->members.count; i++) {
		const struct bio *bio = vec_at(&rq->members, struct member, i)->bio;

		if (bio)
			prefetch_object(bio, sizeof(*bio));
	}
}

static void abandon_oldest(struct block *b)
{
	struct request *rq = container_of(list_pop(&b->requests.all), struct request, age);

	prefetch_oldest(&b->requests.all);
	abandon(b, rq);
}

void requests_trim(struct block *b)
{
	while (b->requests.by_position.count > MAX_REQUESTS) {
		b->core->loss.counts[LOSS_EVICTED_OPERATIONS]++;
		core_cap_hit(b->core, CAP_REQUESTS);
		abandon_oldest(b);
	}
}

void requests_abandon_all(struct block *b)
{
	while (!list_empty(&b->requests.all))
		abandon_oldest(b);
}

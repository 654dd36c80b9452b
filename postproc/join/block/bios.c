/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * bios.c - the life of a bio.
 */
#include "join/state.h"

static uint64_t id_key(const struct device_state *device, uint64_t id)
{
	return map_mix(device->pub.index, id);
}

struct bio *bio_by_id(const struct join *j, const struct device_state *device, uint64_t id)
{
	struct map_node *node = id ? map_find(&j->bios.by_id, id_key(device, id)) : NULL;
	struct bio *bio = node ? container_of(node, struct bio, node) : NULL;

	return bio && bio->device == device ? bio : NULL;
}

struct bio *bio_new(struct join *j, struct device_state *device, const struct event *ev)
{
	struct bio *bio = pool_get(&j->bios.pool, sizeof(*bio));

	bio->count = 1;
	bio->in_flight = true;
	bio->device = device;
	bio->id = ev->block.id;
	bio->sector = ev->block.sector;
	bio->size_bytes = bio->left_bytes = ev->block.size_bytes;
	bio->opf = ev->block.opf;
	bio->tid = ev->tid;
	bio->queue_ns = j->now_ns;
	bio->get_ns = bio->issue_ns = TIME_UNKNOWN;
	bio->shares = vec_over(bio->first_shares);
	bio->ties = vec_over(bio->first_ties);
	list_init(&bio->pieces);
	return bio;
}

void bio_start(struct join *j, struct bio *bio)
{
	struct device_state *device = bio->device;

	list_append(&j->bios.all, &bio->age);
	j->bios.count++;
	list_append(&device->bios, &bio->on_device);
	if (bio->id)
		map_insert(&j->bios.by_id, &bio->node, id_key(device, bio->id));
	if (device->bio_based) {
		stack_expect_children(j, bio);
		return;
	}
	if (bio->size_bytes)
		piece_add(j, bio, bio->id, bio->sector, bio->size_bytes);
	if ((bio->opf & OPF_PREFLUSH) || bio_op(bio) == BLOCK_FLUSH)
		flush_want(j, bio);
}

struct bio *bio_hold(struct bio *bio)
{
	bio->count++;
	return bio;
}

void bio_drop(struct join *j, struct bio *bio)
{
	while (bio && --bio->count == 0) {
		struct bio *parent = bio->parent;

		shares_drop(bio->shares.items, bio->shares.count);
		for (uint32_t i = 0; i < bio->ties.count; i++)
			ref_drop(j, vec_at(&bio->ties, struct tie, i)->ref);
		vec_free(&bio->shares);
		vec_free(&bio->ties);
		commit_drop(bio->commit);
		ref_drop(j, bio->ref);
		process_drop(bio->ahead_process);
		pool_put(&j->bios.pool, bio);
		bio = parent;
	}
}

void bio_tie(struct bio *bio, struct tie tie)
{
	bio->wanted |= tie.causes && tie.ref->call;
	for (uint32_t i = 0; i < bio->ties.count; i++) {
		struct tie *old = vec_at(&bio->ties, struct tie, i);

		if (old->ref == tie.ref) {
			old->causes |= tie.causes;
			old->waits |= tie.waits;
			return;
		}
	}
	if (bio->ties.count < MAX_TIES) {
		ref_hold(tie.ref);
		*vec_push(&bio->ties, struct tie) = tie;
	}
}

void bio_forget(struct join *j, struct bio *bio)
{
	if (!bio->in_flight)
		return;
	bio->in_flight = false;
	while (!list_empty(&bio->pieces))
		piece_remove(j, container_of(list_pop(&bio->pieces), struct piece, sibling));
	map_remove(&j->bios.by_id, &bio->node);
	list_remove(&bio->age);
	list_remove(&bio->on_device);
	list_remove(&bio->on_file);
	list_remove(&bio->flush_node);
	list_remove(&bio->unmapped);
	list_remove(&bio->settled);
	j->bios.count--;
	ref_cancel(j, bio->ref);
	bio_drop(j, bio);
}

void bio_finish(struct join *j, struct bio *bio)
{
	if (!bio->in_flight)
		return;
	if (bio_op(bio) == BLOCK_FLUSH)
		bio->preflush_end_ns = j->now_ns;
	if (bio->parent)
		stack_on_child_end(j, bio);
	if (!join_lost_since(j, bio->queue_ns))
		waits_deliver(j, bio, true);
	bio_forget(j, bio);
}

/* A request with nothing but this bio, or with what of it no other request has taken. */
static void as_request(struct request *rq, struct bio *bio)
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

void bio_complete(struct join *j, struct bio *bio, uint32_t error)
{
	struct request rq;

	bio->error = error;
	as_request(&rq, bio);
	rq.error = error;
	rq.done_bytes = error ? 0 : rq.size_bytes;
	rq.stage_ns[STAGE_COMPLETE] = j->now_ns;
	request_describe(j, &rq, rq.sector, rq.size_bytes, rq.done_bytes);
	request_hand_over(j, &rq);
	bio_finish(j, bio);
	request_drop_members(j, &rq);
}

void bio_abandon(struct join *j, struct bio *bio)
{
	struct request rq;

	as_request(&rq, bio);
	if (list_linked(&bio->settled)) {
		rq.error = bio->error;
		rq.done_bytes = rq.error ? 0 : rq.size_bytes;
		rq.stage_ns[STAGE_COMPLETE] = bio->settled_ns;
	}
	/* What a request or a flush has taken is reported with that. */
	if (rq.members.count && (rq.size_bytes || !bio->flushes))
		request_hand_over(j, &rq);
	bio_forget(j, bio);
	request_drop_members(j, &rq);
}

/* Kernels 4.3 to 4.11 announce what is left after a split as if it were new. */
static bool is_split_rest(const struct join *j, const struct device_state *device,
			  const struct event *ev)
{
	const struct piece *piece = j->blktrace ? piece_at(j, device, &ev->block) : NULL;

	return piece && piece->split_rest && piece->size_bytes == ev->block.size_bytes &&
	       piece->bio->tid == ev->tid;
}

void bio_on_queue(struct join *j, struct device_state *device, const struct event *ev)
{
	struct thread *thread = thread_of(j, ev);
	struct bio *bio = bio_by_id(j, device, ev->block.id);

	if (is_split_rest(j, device, ev))
		return;
	/* Some kernels announce a stacked device's bio again when they come back to its rest. */
	if (bio && bio->ref && !join_lost_since(j, bio->queue_ns) &&
	    bio_op(bio) == block_op_of(ev->block.opf, ev->block.size_bytes) &&
	    bio->mapped_bytes < bio->size_bytes &&
	    ev->block.sector == bio->sector + bio->mapped_bytes / SECTOR_BYTES)
		return;
	if (bio && list_linked(&bio->settled))
		bio_abandon(j, bio);

	bio = bio_new(j, device, ev);
	bio->owner = ev->block.queue.owner;
	if (!stack_adopt(j, bio, thread, ev)) {
		owners_assign(j, bio, thread, ev);
		waits_attach(j, bio, thread);
	}
	bio_start(j, bio);
}

void bio_on_complete(struct join *j, struct device_state *device, const struct event *ev)
{
	struct bio *bio = bio_by_id(j, device, ev->block.id);

	if (device->bio_based || (bio && bio->ref)) {
		device->pub.events[STAGE_COMPLETE]++;
		if (bio)
			bio_complete(j, bio, ev->block.complete.error);
		else
			request_complete_unmatched(j, device, ev);
		return;
	}
	/* Refused before it became a request, as when the caller asked not to wait. */
	if (bio && !list_empty(&bio->pieces))
		bio_forget(j, bio);
	j->completion = (struct completion){
		.device = &device->pub,
		.sector = ev->block.sector,
		.size_bytes = ev->block.size_bytes,
		.opf = ev->block.opf,
	};
}

static void abandon_oldest(struct join *j)
{
	bio_abandon(j, container_of(list_pop(&j->bios.all), struct bio, age));
}

void bios_trim(struct join *j)
{
	/* Splits make pieces without bios, so they are capped too. */
	for (; j->bios.count > MAX_BIOS || j->pieces.by_position.count > 2 * (size_t)MAX_BIOS;
	     j->loss.evicted_operations++)
		abandon_oldest(j);
}

void bios_abandon_all(struct join *j)
{
	while (!list_empty(&j->bios.all))
		abandon_oldest(j);
}

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * queue_ahead.c - add up the oldest bios of a device by process.
 *
 * One look at a long queue serves several bios, so that a bio's cost does not grow with the queue.
 */
#include "join/block/queue_ahead.h"

#define LOOKED_AT 256U /* the oldest, which are the ones that are in the way */
#define LONG_QUEUE 32U
#define REUSES 8U /* a look serves one bio for so many that it saw */

struct load {
	const struct process *process; /* held */
	uint64_t bytes;
	uint32_t count;
};

struct queue {
	struct load loads[8], rest;
	uint32_t used;
	uint32_t uses_left;
	bool has_forgotten; /* a bio whose owner might have been known, and may be any of these */
	uint64_t good_while_ns; /* the look is stale once all that was queued by then has ended */
	uint64_t stuck_until_ns;
};

static struct queue *queue_of(struct vec *queues, const struct bio *bio)
{
	while (queues->count <= bio->device->pub.index)
		*vec_push(queues, struct queue) = (struct queue){ 0 };
	return vec_at(queues, struct queue, bio->device->pub.index);
}

static const struct bio *oldest_beside(const struct bio *bio)
{
	return container_of(bio->device->bios.next, struct bio, on_device);
}

static void forget(struct queue *q)
{
	while (q->used)
		process_drop(q->loads[--q->used].process);
	q->rest = (struct load){ 0 };
	q->has_forgotten = false;
}

static struct load *load_of(struct queue *q, const struct process *process)
{
	for (uint32_t i = 0; i < q->used; i++) {
		if (process_same(q->loads[i].process, process))
			return &q->loads[i];
	}
	if (q->used == ARRAY_SIZE(q->loads))
		return &q->rest;
	q->loads[q->used] = (struct load){ .process = process_hold(process) };
	return &q->loads[q->used++];
}

static bool is_forgotten(const struct bio *bio)
{
	return bio_first_share(bio)->io_class == CLASS_UNKNOWN;
}

static void look(struct queue *q, const struct bio *bio, uint64_t now_ns)
{
	unsigned looked = 0;

	forget(q);
	if (bio_first_share(bio)->process)
		load_of(q, bio_first_share(bio)->process); /* so that it is not among the rest */
	list_each (node, &bio->device->bios) {
		const struct bio *other = container_of(node, struct bio, on_device);
		const struct process *process = bio_first_share(other)->process;

		if (process && !bio_is_held(other) && now_ns - other->queue_ns < STUCK_NS) {
			struct load *load = load_of(q, process);

			load->count++;
			load->bytes += other->left_bytes;
		}
		q->has_forgotten |= !process && is_forgotten(other);
		if (++looked == LONG_QUEUE)
			q->good_while_ns = other->queue_ns;
		if (looked == LOOKED_AT)
			break;
	}
	q->uses_left = looked > LONG_QUEUE ? looked / REUSES : 0;
}

bool ahead_note(struct block *b, struct bio *bio)
{
	struct queue *q = queue_of(&b->queues, bio);
	uint64_t own_bytes = bio->size_bytes;
	struct load most = { 0 };

	if (q->uses_left && oldest_beside(bio)->queue_ns <= q->good_while_ns)
		q->uses_left--;
	else
		look(q, bio, b->core->now_ns);
	if (b->tasks->ranges->forgot_dirty && (q->has_forgotten || is_forgotten(bio)))
		return false;
	bio->ahead_count = q->rest.count;
	bio->ahead_bytes = q->rest.bytes;
	for (const struct load *load = q->loads; load < q->loads + q->used; load++) {
		bool own = process_same(load->process, bio_first_share(bio)->process);

		own_bytes += own ? load->bytes : 0;
		if (own || !load->count)
			continue;
		bio->ahead_count += load->count;
		bio->ahead_bytes += load->bytes;
		if (!most.process || load->bytes > most.bytes)
			most = *load;
	}
	bio->ahead_process = process_hold(most.process);
	bio->ahead_device = &bio->device->pub;
	return bio->ahead_bytes > own_bytes;
}

void ahead_carry_up(const struct block *b, const struct bio *child)
{
	struct bio *parent = child->parent;

	/* A child is in a queue with the pieces of its parent's neighbours, and perhaps others. */
	if (!child->ahead_process || child->ahead_bytes <= parent->ahead_bytes ||
	    ahead_was_stuck(b, child))
		return;
	process_drop(parent->ahead_process);
	parent->ahead_process = process_hold(child->ahead_process);
	parent->ahead_device = child->ahead_device;
	parent->ahead_bytes = child->ahead_bytes;
	parent->ahead_count = child->ahead_count;
}

void ahead_note_stuck(struct block *b, const struct bio *bio)
{
	queue_of(&b->queues, bio)->stuck_until_ns = b->core->now_ns;
}

bool ahead_was_stuck(const struct block *b, const struct bio *bio)
{
	const struct bio *oldest = oldest_beside(bio);

	if (bio->ahead_device != &bio->device->pub || list_empty(&bio->device->bios))
		return false;
	return vec_at(&b->queues, struct queue, bio->device->pub.index)->stuck_until_ns >
		       bio->queue_ns ||
	       (b->core->now_ns - oldest->queue_ns >= STUCK_NS &&
		process_same(bio_first_share(oldest)->process, bio->ahead_process));
}

void ahead_clear(struct block *b)
{
	for (uint32_t i = 0; i < b->queues.count; i++)
		forget(vec_at(&b->queues, struct queue, i));
	vec_free(&b->queues);
}

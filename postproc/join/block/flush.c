/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * flush.c - the bios that wait for a flush.
 */
#include "join/block/flush.h"

#include "join/block/bio_end.h"

/* An empty bio still waiting after this many is from an input that lacks its completion. */
#define MAX_FLUSHES 3

void flush_want(struct block *b, struct bio *bio)
{
	bio->flush = FLUSH_WANTED;
	bio_rare(bio)->flush_since_ns = b->core->now_ns;
	list_move_last(&bio->device->flush_waiters, &bio_rare(bio)->flush_node);
}

void flush_stop_wanting(struct bio *bio)
{
	bio->flush = FLUSH_NONE;
	list_remove(&bio_rare(bio)->flush_node);
}

static void take(struct block *b, struct request *rq, bool running)
{
	unsigned looked = 0;

	list_each (node, &rq->device->flush_waiters) {
		struct bio *bio = bio_by_rare(node, flush_node);

		if (!search_may_go_on(b->core, &looked))
			break;
		if ((bio->flush == FLUSH_RUNNING) != running)
			continue;
		request_add_member(rq, bio, 0, 0, LINK_INFERRED);
		bio->flush = FLUSH_RUNNING;
		if (!bio->size_bytes) {
			bio->issue_ns = rq->stage_ns[STAGE_ISSUE];
			rq->stage_ns[STAGE_GET] = MIN(rq->stage_ns[STAGE_GET], bio->get_ns);
		}
	}
}

/*
 * A bio that a flush seemed to serve and that still waits came too late for that flush. One whose
 * flush is running is taken only if nothing else explains this one: each hardware queue has its
 * own.
 */
void flush_gather(struct block *b, struct request *rq)
{
	rq->device->has_flushes = true;
	take(b, rq, false);
	if (!rq->members.count)
		take(b, rq, true);

	rq->stage_ns[STAGE_QUEUE] = TIME_UNKNOWN;
	for (uint32_t i = 0; i < rq->members.count; i++) {
		const struct bio *bio = vec_at(&rq->members, struct member, i)->bio;

		rq->stage_ns[STAGE_QUEUE] =
			MIN(rq->stage_ns[STAGE_QUEUE], bio->rare->flush_since_ns);
	}
}

void flush_done(struct block *b, struct request *rq)
{
	for (uint32_t i = 0; i < rq->members.count; i++) {
		struct bio *bio = vec_at(&rq->members, struct member, i)->bio;

		if (bio->flush == FLUSH_NONE || !bio->in_flight)
			continue;
		bio->flush = FLUSH_SERVED;
		bio->flushes++;
		bio->error = bio->error ? bio->error : rq->error;
		if (bio->size_bytes && bio->issue_ns == TIME_UNKNOWN) {
			bio_rare(bio)->preflush_end_ns = b->core->now_ns;
			flush_stop_wanting(bio);
		} else if (!bio->size_bytes && bio->clone) {
			bio_finish(b, bio);
		} else if (bio->flushes >= MAX_FLUSHES) {
			flush_stop_wanting(bio);
			if (!bio->size_bytes)
				bio_finish(b, bio);
		}
	}
}

bool flush_complete_empty(struct block *b, struct device_state *device, uint32_t error)
{
	struct bio *best = NULL;
	unsigned looked = 0;

	list_each (node, &device->flush_waiters) {
		struct bio *bio = bio_by_rare(node, flush_node);

		if (!search_may_go_on(b->core, &looked))
			return false;
		if (!bio->size_bytes && (!best || bio->flush > best->flush))
			best = bio;
		if (best && (best->flush == FLUSH_SERVED || !device->has_flushes))
			break;
	}
	if (!best)
		return false;
	/*
	 * blktrace shows a flush as just these two events on a device without a queue, and on
	 * RHEL 7's multi-queue devices, where it takes flush requests for out of range.
	 */
	if (!device->has_requests ||
	    ((b->core->lacks & LACKS_FLUSH_REQUESTS) && !device->has_flushes)) {
		bio_complete(b, best, error);
		return true;
	}
	best->error = best->error ? best->error : error;
	bio_finish(b, best);
	return true;
}

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * release.c - see when a cgroup's limit lets a held bio go.
 */
#include "join/block/release.h"

#include "join/block/bio_waits.h"
#include "join/block/flush.h"
#include "join/block/pieces.h"

/* A worker queues it now. It keeps the owners and waiters that its submitter gave it. */
static void release(struct block *b, struct bio *bio, uint32_t tid)
{
	bio_set_held(bio, b->core->now_ns, false);
	bio->unreleased = false;
	bio->tid = tid;
	bio->queue_ns = b->core->now_ns;
	list_move_last(&b->bios.all, &bio->age);
	list_remove(&bio->on_device);
	waits_look_ahead(b, bio, NULL);
	list_append(&bio->device->bios, &bio->on_device);
	flush_want_if_asked(b, bio);
}

static void release_silently(struct block *b, struct bio *bio, uint32_t tid)
{
	release(b, bio, tid);
	bio->released_silently = true;
}

/*
 * The step of an empty flush does not say whose it is. It is the oldest held one's, unless a
 * queued one has yet to take it. All of a flush's remaps come before its first child.
 */
static void release_flush(struct block *b, struct device_state *device, uint32_t tid)
{
	struct bio *oldest = NULL;
	unsigned looked = 0;

	list_each (node, &device->bios) {
		struct bio *bio = container_of(node, struct bio, on_device);

		if (!search_may_go_on(b->core, &looked))
			return;
		if (!(bio->opf & OPF_PREFLUSH))
			continue;
		if (bio->unreleased)
			oldest = oldest ? oldest : bio;
		else if (bio->get_ns == TIME_UNKNOWN && !bio->rare->children &&
			 !list_linked(&bio->rare->settled))
			return;
	}
	if (oldest)
		release_silently(b, oldest, tid);
}

void release_on_queue(struct block *b, struct bio *bio, uint32_t tid)
{
	b->bios.queued_on_release = true;
	release(b, bio, tid);
}

void release_on_child(struct block *b, const struct bio *child)
{
	release_silently(b, child->parent, child->tid);
}

void release_on_remap(struct block *b, const struct event *ev)
{
	struct device_state *upper;

	if (!ev->block.size_bytes && ev->block.from.dev != ev->block.dev &&
	    (upper = device_find(&b->devices, ev->block.from.dev)))
		release_flush(b, upper, ev->tid);
}

/* The event names no thread. */
void release_on_get(struct block *b, struct device_state *device, const struct block_event *block)
{
	const struct piece *piece = block->size_bytes ? piece_at(b, device, block) : NULL;

	if (piece && piece->bio->unreleased)
		release_silently(b, piece->bio, 0);
	else if (!block->size_bytes)
		release_flush(b, device, 0);
}

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * bios.c - make, find, hold and tie bios.
 */
#include "join/block/bios.h"

#include "join/core/shares.h"

static const struct bio_rare nothing_rare;

static uint64_t id_key(const struct device_state *device, uint64_t id)
{
	return map_mix(device->pub.index, id);
}

struct bio *bio_by_id(const struct block *b, const struct device_state *device, uint64_t id)
{
	struct map_node *node = id ? map_find(&b->bios.by_id, id_key(device, id)) : NULL;
	struct bio *bio = node ? container_of(node, struct bio, node) : NULL;

	return bio && bio->device == device ? bio : NULL;
}

struct bio *bio_new(struct block *b, struct device_state *device, const struct event *ev)
{
	struct bio *bio = pool_get(&b->bios.pool, sizeof(*bio));

	bio->count = 1;
	bio->in_flight = true;
	bio->device = device;
	bio->id = ev->block.id;
	bio->sector = ev->block.sector;
	bio->size_bytes = bio->left_bytes = ev->block.size_bytes;
	bio->opf = ev->block.opf;
	bio->tid = ev->tid;
	bio->queue_ns = b->core->now_ns;
	bio->get_ns = bio->issue_ns = bio->disk_ns = TIME_UNKNOWN;
	bio->shares = vec_over(bio->first_shares);
	bio->ties = vec_over(bio->first_ties);
	bio->rare = &nothing_rare;
	list_init(&bio->pieces);
	return bio;
}

struct bio_rare *bio_rare(struct bio *bio)
{
	if (!bio->rare->bio) {
		struct bio_rare *rare = xmalloc(sizeof(*rare));

		*rare = (struct bio_rare){ .bio = bio };
		bio->rare = rare;
	}
	return (struct bio_rare *)bio->rare;
}

void bio_insert(struct block *b, struct bio *bio)
{
	struct device_state *device = bio->device;

	list_append(&b->bios.all, &bio->age);
	b->bios.count++;
	list_append(&device->bios, &bio->on_device);
	if (bio->id)
		map_insert(&b->bios.by_id, &bio->node, id_key(device, bio->id));
}

struct bio *bio_hold(struct bio *bio)
{
	bio->count++;
	return bio;
}

static inline void drop_owners(struct block *b, struct bio *bio)
{
	shares_drop(bio->shares.items, bio->shares.count);
	for (uint32_t i = 0; i < bio->ties.count; i++)
		ref_drop(&b->core->handover, vec_at(&bio->ties, struct tie, i)->ref);
	vec_free(&bio->shares);
	vec_free(&bio->ties);
	wait_queue_drop(bio->commit);
}

void bio_drop(struct block *b, struct bio *bio)
{
	while (bio && --bio->count == 0) {
		struct bio *parent = bio->parent;

		drop_owners(b, bio);
		ref_drop(&b->core->handover, bio->ref);
		process_drop(bio->ahead_process);
		if (bio->rare->bio)
			free(bio_rare(bio));
		pool_put(&b->bios.pool, bio);
		bio = parent;
	}
}

void bio_keep(struct block *b, struct bio **place, struct bio *bio)
{
	if (bio)
		bio_hold(bio);
	bio_drop(b, *place);
	*place = bio;
}

void bio_disown(struct block *b, struct bio *bio)
{
	bio->file_bytes = (struct extent){ 0 };
	drop_owners(b, bio);
	bio->shares = vec_over(bio->first_shares);
	bio->ties = vec_over(bio->first_ties);
	bio->commit = NULL;
	bio->wanted = 0;
	bio_keep(b, &bio->parent, NULL);
}

void bio_set_held(struct bio *bio, uint64_t now_ns, bool held)
{
	for (; bio; bio = bio->is_part ? bio->parent : NULL) {
		if (!bio->held.end)
			bio->held.start = now_ns;
		bio->held.end = held ? TIME_UNKNOWN : now_ns;
	}
}

void bio_tie(struct bio *bio, struct tie tie)
{
	if (tie.causes && tie.ref->call)
		bio->wanted |= call_is_fault(tie.ref->call) ? WANTED_BY_FAULT : WANTED_BY_CALL;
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

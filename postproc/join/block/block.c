/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * block.c - pass each block event to the module that follows it.
 */
#include "join/block/block.h"

#include "join/block/bio_end.h"
#include "join/block/bio_events.h"
#include "join/block/btrfs.h"
#include "join/block/loop.h"
#include "join/block/queue_ahead.h"
#include "join/block/request_result.h"
#include "join/block/requests.h"
#include "join/block/stack.h"

void block_init(struct block *b, struct tasks *tasks, struct journals *journals)
{
	b->core = tasks->core;
	b->tasks = tasks;
	b->journals = journals;
	list_init(&b->bios.all);
	list_init(&b->requests.all);
	list_init(&b->stack.remap_age);
	list_init(&b->stack.unmapped);
	list_init(&b->stack.settled);
	list_init(&b->loops.cached);
}

/* Returns NULL, and counts the event as ignored, past the limit of devices. */
static struct device_state *device_of(struct block *b, uint32_t dev)
{
	struct device_state *device = device_get(&b->devices, dev);

	if (!device) {
		b->core->loss.counts[LOSS_IGNORED_EVENTS]++;
		core_cap_hit(b->core, CAP_DEVICES);
	}
	return device;
}

void block_on_disk_name(struct block *b, const struct event *ev)
{
	struct device_state *device = device_of(b, ev->disk.dev);

	if (device)
		device_name(&b->devices, device, ev, b->core->capture_flags);
}

typedef void handler(struct block *b, struct device_state *device, const struct event *ev);

/* stage is the one that the device counts the event towards, or STAGE_COUNT for none. */
static inline void handle(struct block *b, const struct event *ev, handler *take, enum stage stage)
{
	struct device_state *device = device_of(b, ev->block.dev);

	if (!device) {
		b->completion.device = NULL;
		return;
	}
	if (stage != STAGE_COUNT)
		device->pub.events[stage]++;
	take(b, device, ev);
}

void block_on_queue(struct block *b, const struct event *ev)
{
	handle(b, ev, bio_on_queue, STAGE_QUEUE);
	bios_trim(b);
}

void block_on_hold(struct block *b, const struct event *ev)
{
	handle(b, ev, bio_on_hold, STAGE_COUNT);
	bios_trim(b);
}

void block_on_split(struct block *b, const struct event *ev)
{
	handle(b, ev, piece_on_split, STAGE_COUNT);
	bios_trim(b);
}

void block_on_get(struct block *b, const struct event *ev)
{
	handle(b, ev, bio_on_get, STAGE_GET);
}

void block_on_insert(struct block *b, const struct event *ev)
{
	handle(b, ev, piece_on_insert, STAGE_INSERT);
}

void block_on_issue(struct block *b, const struct event *ev)
{
	if (!list_empty(&b->stack.unmapped))
		handle(b, ev, bio_on_issue, STAGE_COUNT);
	handle(b, ev, request_on_issue, STAGE_ISSUE);
	requests_trim(b);
}

void block_on_requeue(struct block *b, const struct event *ev)
{
	handle(b, ev, request_on_requeue, STAGE_COUNT);
}

void block_on_command(struct block *b, const struct event *ev)
{
	request_on_command(b, ev);
}

void block_on_request_remap(struct block *b, const struct event *ev)
{
	handle(b, ev, bio_on_request_remap, STAGE_COUNT);
	bios_trim(b);
}

void block_on_complete(struct block *b, const struct event *ev)
{
	handle(b, ev, request_on_complete, STAGE_COMPLETE);
}

void block_on_bio_complete(struct block *b, const struct event *ev)
{
	handle(b, ev, bio_on_complete, STAGE_COUNT);
}

void block_on_remap(struct block *b, const struct event *ev)
{
	bio_on_remap(b, ev);
	bios_trim(b);
}

void block_on_loop_page(struct block *b, const struct event *ev)
{
	loop_on_page(b, ev);
}

void block_trim(struct block *b)
{
	stack_trim(b, MAX_REMAPS);
	bios_end_settled(b);
	loops_trim(b);
}

uint64_t block_oldest_ns(const struct block *b)
{
	uint64_t ns = TIME_UNKNOWN;

	if (!list_empty(&b->bios.all))
		ns = container_of(b->bios.all.next, struct bio, age)->queue_ns;
	if (!list_empty(&b->requests.all))
		ns = MIN(ns, container_of(b->requests.all.next, struct request, age)
				     ->stage_ns[STAGE_ISSUE]);
	if (!list_empty(&b->loops.cached))
		ns = MIN(ns, container_of(b->loops.cached.next, struct bio, age)->queue_ns);
	return ns;
}

void block_abandon(struct block *b)
{
	requests_abandon_all(b);
	bios_abandon_all(b);
	stack_abandon(b);
	loops_abandon(b);
	btrfs_abandon(b);
}

void block_clear(struct block *b)
{
	ahead_clear(b);
	devices_clear(&b->devices);
	map_clear(&b->bios.by_id);
	map_clear(&b->pieces.by_position);
	map_clear(&b->requests.by_position);
	map_clear(&b->stack.remaps);
	map_clear(&b->stack.rows);
	vec_free(&b->loops.devices);
	pool_clear(&b->bios.pool);
	pool_clear(&b->pieces.pool);
	pool_clear(&b->requests.pool);
	pool_clear(&b->stack.pool);
	vec_free(&b->requests.shares);
	vec_free(&b->requests.divided);
}

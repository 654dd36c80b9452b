/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * block.c - pass each block event to the module that follows it.
 */
#include "join/block/block.h"

#include "join/block/bio_end.h"
#include "join/block/bio_events.h"
#include "join/block/bio_waits.h"
#include "join/block/requests.h"
#include "join/block/stack.h"
#include "join/core/caps.h"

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
}

static void watching(void *b, struct call_state *call)
{
	waits_watch(b, call);
}

struct watch_listener block_listener(struct block *b)
{
	return (struct watch_listener){ watching, b };
}

/* Returns NULL, and counts the event as ignored, past the limit of devices. */
static struct device_state *device_of(struct block *b, uint32_t dev)
{
	struct device_state *device = device_get(&b->devices, dev);

	b->core->loss.counts[LOSS_IGNORED_EVENTS] += !device;
	return device;
}

void block_on_disk_name(struct block *b, const struct event *ev)
{
	struct device_state *device = device_of(b, ev->disk.dev);

	if (device)
		device_name(device, ev, b->core->capture_flags);
}

static void on_device_event(struct block *b, struct device_state *device, const struct event *ev)
{
	enum event_kind kind = ev->kind;

	if (kind == EVENT_BIO_QUEUE) {
		device->pub.events[STAGE_QUEUE]++;
		bio_on_queue(b, device, ev);
		bios_trim(b);
	} else if (kind == EVENT_RQ_GET) {
		device->pub.events[STAGE_GET]++;
		piece_on_get(b, device, ev);
	} else if (kind == EVENT_RQ_INSERT) {
		device->pub.events[STAGE_INSERT]++;
		piece_on_insert(b, device, ev);
	} else if (kind == EVENT_RQ_ISSUE) {
		device->pub.events[STAGE_ISSUE]++;
		request_on_issue(b, device, ev);
		requests_trim(b);
	} else if (kind == EVENT_RQ_COMPLETE) {
		device->pub.events[STAGE_COMPLETE]++;
		request_on_complete(b, device, ev);
	} else if (kind == EVENT_BIO_COMPLETE) {
		bio_on_complete(b, device, ev);
	} else if (kind == EVENT_BIO_SPLIT) {
		piece_on_split(b, device, ev);
		bios_trim(b);
	} else if (kind == EVENT_RQ_REQUEUE) {
		request_on_requeue(b, device, ev);
	} else if (kind == EVENT_RQ_REMAP) {
		bio_on_request_remap(b, device, ev);
		bios_trim(b);
	}
}

void block_on_event(struct block *b, const struct event *ev)
{
	struct device_state *device;

	if (ev->kind == EVENT_BIO_REMAP) {
		stack_on_remap(b, ev);
		return;
	}
	b->completion.device = NULL;
	device = device_of(b, ev->block.dev);
	if (device)
		on_device_event(b, device, ev);
}

void block_trim(struct block *b)
{
	stack_trim(b, MAX_REMAPS);
	bios_end_settled(b);
}

void block_abandon(struct block *b)
{
	requests_abandon_all(b);
	bios_abandon_all(b);
	stack_trim(b, 0);
}

void block_clear(struct block *b)
{
	devices_clear(&b->devices);
	map_clear(&b->bios.by_id);
	map_clear(&b->pieces.by_position);
	map_clear(&b->requests.by_position);
	map_clear(&b->stack.remaps);
	pool_clear(&b->bios.pool);
	pool_clear(&b->pieces.pool);
	pool_clear(&b->requests.pool);
	pool_clear(&b->stack.pool);
	vec_free(&b->requests.shares);
	vec_free(&b->requests.divided);
}

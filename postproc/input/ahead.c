/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * ahead.c - send empty batches off on a conveyor, and get them back full.
 */
#include "input/ahead.h"

#include <stdalign.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/conveyor.h"

#define BATCH_EVENTS 4096U
#define BATCH_BYTES ((size_t)256 << 10)    /* for what the events point to */
#define EVENT_BYTES sizeof(struct decoded) /* more than any one does */
#define PREFETCH_EVENTS 8U

struct batch {
	size_t count, used_bytes;
	bool is_last;
	double progress;
	struct event events[BATCH_EVENTS + PREFETCH_EVENTS];
	alignas(uint64_t) char bytes[BATCH_BYTES];
};

struct ahead {
	const struct event *at, *end;
	const struct batch *batch;
	struct conveyor *conveyor;

	/* The other thread's, until the last batch. */
	struct input *input;
	int status;
	struct error err;
};

static const void *keep(struct batch *batch, const void *bytes, size_t size)
{
	void *copy = memcpy(batch->bytes + batch->used_bytes, bytes, size);

	batch->used_bytes += (size + 7) / 8 * 8;
	return copy;
}

static const char *keep_text(struct batch *batch, const char *text)
{
	return text ? keep(batch, text, strlen(text) + 1) : NULL;
}

static void keep_event(struct batch *batch, const struct event *ev)
{
	struct event *copy = &batch->events[batch->count++];
	const struct block_event *block = &ev->block;

	*copy = *ev;
	copy->text = keep_text(batch, ev->text);
	if (ev->kind == EVENT_HEADER)
		copy->header = keep(batch, ev->header, sizeof(*ev->header));
	else if (ev->kind == EVENT_THREAD)
		copy->thread.title = keep_text(batch, ev->thread.title);
	else if (ev->kind == EVENT_MOUNT)
		copy->mount.source = keep_text(batch, ev->mount.source);
	else if (ev->kind == EVENT_RQ_ISSUE && block->issue.bio_count)
		copy->block.issue.bios =
			keep(batch, block->issue.bios, block->issue.bio_count * sizeof(uint64_t));
	else if ((ev->kind == EVENT_BIO_QUEUE || ev->kind == EVENT_BIO_HOLD) &&
		 block->queue.range_count)
		copy->block.queue.ranges =
			keep(batch, block->queue.ranges,
			     block->queue.range_count * sizeof(struct bio_range));
}

static void fill(void *context, void *slot)
{
	struct ahead *a = context;
	struct batch *batch = slot;
	struct input *input = a->input;
	const struct event *ev;
	int status = a->status;

	batch->count = batch->used_bytes = 0;
	if (status <= 0)
		return;
	while (batch->count < BATCH_EVENTS && batch->used_bytes + EVENT_BYTES <= BATCH_BYTES &&
	       (status = input_next(input, &ev, &a->err)) > 0)
		keep_event(batch, ev);
	a->status = status;
	batch->is_last = status <= 0;
	batch->progress = input_progress(input);
}

struct ahead *ahead_new(struct input *input)
{
	struct ahead *a = xcalloc(1, sizeof(*a));

	a->input = input;
	a->status = 1;
	a->conveyor = conveyor_new(
		(struct conveyor_plan){ a, sizeof(struct batch), .threads = 1, .finish = fill });
	a->batch = conveyor_slot(a->conveyor);
	return a;
}

int ahead_next(struct ahead *a, const struct event **ev, struct error *err)
{
	while (a->at == a->end) {
		if (a->batch->is_last)
			return a->status < 0 ? error_set(err, "%s", a->err.text) : 0;
		a->batch = conveyor_send(a->conveyor);
		a->at = a->batch->events;
		a->end = a->at + a->batch->count;
	}
	/* It is in the other core's cache. */
	__builtin_prefetch(a->at + PREFETCH_EVENTS);
	__builtin_prefetch((const char *)(a->at + PREFETCH_EVENTS) + sizeof(struct event) / 2);
	*ev = a->at++;
	return 1;
}

double ahead_progress(const struct ahead *a)
{
	return a->batch->progress;
}

void ahead_free(struct ahead *a)
{
	if (!a)
		return;
	conveyor_free(a->conveyor);
	free(a);
}

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * bio_waits.c - tie calls to the bios that they wait for.
 */
#include "join/state.h"

/* sync_file_range's SYNC_FILE_RANGE_WAIT_BEFORE and _AFTER */
#define RANGE_WAIT_FLAGS 5U

static bool is_wide(const struct call_state *call)
{
	return call->op.call.call == CALL_SYNC || call->op.call.call == CALL_SYNCFS;
}

static bool covers_device(const struct call_state *call, uint32_t dev)
{
	return call->op.call.call == CALL_SYNC || (call->op.file && call->op.file->id.dev == dev);
}

bool waits_syncing(const struct join *j, const struct file *file)
{
	unsigned looked = 0;

	list_each (node, &j->calls.wide_syncs) {
		if (covers_device(container_of(node, struct call_state, watch), file->id.dev))
			return true;
		if (++looked == MAX_SCAN)
			break;
	}
	return false;
}

/* Whether the call, which watches the bio's file, needs its pages. */
static bool needs(const struct join *j, const struct call_state *call, const struct bio *bio)
{
	if (bio_op(bio) == BLOCK_READ)
		return call->op.call.op != IO_SYNC &&
		       extent_overlaps(extent_round(call_bytes(call), j->page_size),
				       bio->file_bytes);
	return call->syncs && extent_overlaps(call->sync_bytes, bio->file_bytes);
}

static void tie_if_needed(const struct join *j, const struct call_state *call, struct bio *bio)
{
	if (needs(j, call, bio))
		bio_tie(bio, (struct tie){ .ref = call->ref, .waits = true });
}

/* Kernel threads do the writing for sync and syncfs, and nothing says on whose behalf. */
static void tie_wide(const struct call_state *call, struct bio *bio, bool causes)
{
	if (list_linked(&bio->on_file) && bio_op(bio) == BLOCK_WRITE &&
	    covers_device(call, bio_first_share(bio)->file->id.dev))
		bio_tie(bio, (struct tie){ call->ref, LINK_INFERRED, causes, true });
}

static void watch_file_systems(struct join *j, struct call_state *call)
{
	unsigned looked = 0;

	if (list_linked(&call->watch))
		return;
	list_append(&j->calls.wide_syncs, &call->watch);
	for (struct list *node = j->bios.all.prev; node != &j->bios.all && looked++ < MAX_SCAN;
	     node = node->prev)
		tie_wide(call, container_of(node, struct bio, age), false);
}

void waits_watch(struct join *j, struct call_state *call, const struct file *file)
{
	const struct list *bios;
	unsigned looked = 0;

	if (is_wide(call))
		watch_file_systems(j, call);
	if (is_wide(call) || !file)
		return;
	file_hold(file);
	list_move_last(&file_state(file)->calls, &call->watch);
	file_drop(call->watched);
	call->watched = file;

	/* The newest end last, so they are the ones that bound the wait. */
	bios = &file_state(file)->bios[call->syncs];
	for (struct list *node = bios->prev; node != bios && looked++ < MAX_SCAN; node = node->prev)
		tie_if_needed(j, call, container_of(node, struct bio, on_file));
}

static void attach_to_file(struct join *j, struct bio *bio, const struct thread *thread)
{
	const struct op_share *first = bio_first_share(bio);
	struct file_state *file = file_state(first->file);
	unsigned looked = 0;

	bio->file_bytes = extent_of(first->file_offset, first->size_bytes);
	for (uint32_t i = 1; i < bio->shares.count; i++) {
		const struct op_share *share = vec_at(&bio->shares, struct op_share, i);

		if (share->file != first->file || share->file_offset == OFFSET_UNKNOWN)
			continue;
		bio->file_bytes.start = MIN(bio->file_bytes.start, share->file_offset);
		bio->file_bytes.end =
			MAX(bio->file_bytes.end, share->file_offset + share->size_bytes);
	}
	list_append(&file->bios[bio_op(bio) == BLOCK_WRITE], &bio->on_file);

	list_each (node, &file->calls) {
		tie_if_needed(j, container_of(node, struct call_state, watch), bio);
		if (++looked == MAX_SCAN)
			break;
	}
	list_each (node, &j->calls.wide_syncs) {
		tie_wide(container_of(node, struct call_state, watch), bio,
			 thread->flags & THREAD_KERNEL);
		if (++looked >= 2 * MAX_SCAN)
			break;
	}
}

/* Notes who else has I/O in flight on the device. The oldest are the ones that are in the way. */
static void look_ahead(struct bio *bio)
{
	struct {
		const struct process *process;
		uint64_t bytes;
	} others[8] = { 0 };
	const struct process *own = bio_first_share(bio)->process;
	size_t most = 0;
	unsigned looked = 0;

	list_each (node, &bio->device->bios) {
		const struct bio *other = container_of(node, struct bio, on_device);
		const struct process *process = bio_first_share(other)->process;
		size_t i = 0;

		if (++looked > MAX_AHEAD)
			break;
		if (!process || process == own)
			continue;
		bio->ahead_count++;
		bio->ahead_bytes += other->left_bytes;
		while (i < ARRAY_SIZE(others) && others[i].process && others[i].process != process)
			i++;
		if (i == ARRAY_SIZE(others))
			continue;
		others[i].process = process;
		others[i].bytes += other->left_bytes;
		if (others[i].bytes > others[most].bytes)
			most = i;
	}
	bio->ahead_process = process_hold(others[most].process);
}

void waits_attach(struct join *j, struct bio *bio, const struct thread *thread)
{
	const struct op_share *first = bio_first_share(bio);

	if (first->file && first->file_offset != OFFSET_UNKNOWN)
		attach_to_file(j, bio, thread);
	if ((bio->wanted || bio->commit) && !list_empty(&bio->device->bios))
		look_ahead(bio);
}

void waits_note_allocation(struct join *j, const struct bio *bio)
{
	const struct tie *tie = bio->ties.items;
	struct call_state *call = tie->ref->call;

	if (call && tie->causes && call->op.tid == bio->tid && !join_lost_since(j, bio->queue_ns))
		call_add_span(j, call, PART_QUEUED, (struct extent){ bio->queue_ns, j->now_ns });
}

static struct op_wait describe(const struct join *j, const struct bio *bio)
{
	const struct op_share *share = bio_first_share(bio);
	struct op_wait wait = {
		.part = share->io_class == CLASS_JOURNAL ? PART_JOURNAL : PART_DATA,
		.op = bio_op(bio),
		.io_class = share->io_class,
		.device = &bio->device->pub,
		.process = share->process,
		.sector = bio->size_bytes ? bio->sector : 0,
		.size_bytes = bio->size_bytes,
		.error = bio->error,
		.queue_ns = bio->queue_ns,
		.issue_ns = bio->issue_ns == TIME_UNKNOWN ? bio->queue_ns : bio->issue_ns,
		.complete_ns = j->now_ns,
		.ahead_bytes = bio->ahead_bytes,
		.ahead_count = bio->ahead_count,
		.ahead_process = bio->ahead_process,
	};

	if (wait.op == BLOCK_FLUSH)
		wait.part = PART_FLUSH;
	return wait;
}

static void deliver(struct join *j, const struct bio *bio, struct call_state *call, enum link link,
		    bool caused, bool ended)
{
	struct op_wait wait = describe(j, bio);
	struct extent time = { wait.queue_ns, wait.complete_ns };

	wait.link = link;
	wait.caused = caused;
	if (wait.ahead_process == call->op.process) {
		wait.ahead_process = NULL;
		wait.ahead_bytes = wait.ahead_count = 0;
	}
	if (ended)
		call_add_wait(call, &wait);

	call_add_span(j, call, PART_FLUSH, (struct extent){ wait.queue_ns, bio->preflush_end_ns });
	call_add_span(j, call, PART_FLUSH, bio->postflush);
	if (wait.part == PART_DATA) {
		call_add_span(j, call, PART_QUEUED,
			      (struct extent){ wait.queue_ns, wait.issue_ns });
		call_add_span(j, call, PART_DATA,
			      (struct extent){ wait.issue_ns, wait.complete_ns });
	} else {
		call_add_span(j, call, wait.part, time);
	}
	if (!caused)
		call_add_span(j, call, SPAN_FOREIGN, time);
}

static void deliver_to_tie(struct join *j, const struct bio *bio, const struct tie *tie, bool ended)
{
	struct call_state *call = tie->ref->call;
	const struct op_call *c = &call->op.call;

	if (c->call == CALL_SYNC_FILE_RANGE && !(c->flags & RANGE_WAIT_FLAGS))
		return;
	/* A call does not wait for its own readahead, and its offset may have been corrected. */
	if (bio_op(bio) == BLOCK_READ && list_linked(&bio->on_file) &&
	    bio_first_share(bio)->file == call->op.file) {
		if (!needs(j, call, bio))
			return;
		call_add_miss(j, call, bio->file_bytes);
	}
	deliver(j, bio, call, tie->link, tie->causes, ended);
}

void waits_deliver(struct join *j, const struct bio *bio, bool ended)
{
	for (uint32_t i = 0; i < bio->ties.count; i++) {
		const struct tie *tie = vec_at(&bio->ties, struct tie, i);

		if (tie->waits && tie->ref->call)
			deliver_to_tie(j, bio, tie, ended);
	}
	if (!bio->commit || bio->parent || bio->clone)
		return;
	for (uint32_t i = 0; i < bio->commit->waiters.count; i++) {
		const struct waiter *waiter = vec_at(&bio->commit->waiters, struct waiter, i);

		if (!waiter->call)
			continue;
		deliver(j, bio, waiter->call, bio->commit->link, true, ended);
		/* A log force has no end event. It has lasted at least until this write's end. */
		if (bio->commit->link == LINK_INFERRED)
			call_add_span(j, waiter->call, PART_JOURNAL,
				      (struct extent){ waiter->call->commit_since_ns, j->now_ns });
	}
}

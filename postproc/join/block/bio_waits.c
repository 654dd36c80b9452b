/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * bio_waits.c - tie calls to the bios that they wait for.
 */
#include "join/block/bio_waits.h"

#include "join/core/caps.h"

/* Whether the call, which watches the bio's file, needs its pages. */
static bool needs(const struct block *b, const struct call_state *call, const struct bio *bio)
{
	if (bio_op(bio) == BLOCK_READ)
		return call->op.call.op != IO_SYNC &&
		       extent_overlaps(extent_round(call_bytes(call), b->core->page_size),
				       bio->file_bytes);
	return call->syncs && extent_overlaps(call->sync_bytes, bio->file_bytes);
}

static void tie_if_needed(const struct block *b, const struct call_state *call, struct bio *bio)
{
	if (needs(b, call, bio))
		bio_tie(bio, (struct tie){ .ref = call->ref, .waits = true });
}

/* Kernel threads do the writing for sync and syncfs, and nothing says on whose behalf. */
static void tie_wide(const struct call_state *call, struct bio *bio, bool causes)
{
	if (list_linked(&bio->on_file) && bio_op(bio) == BLOCK_WRITE &&
	    call_syncs_device(call, bio_first_share(bio)->file->id.dev))
		bio_tie(bio, (struct tie){ call->ref, LINK_INFERRED, causes, true });
}

void waits_watch(struct block *b, struct call_state *call)
{
	const struct list *bios = &b->bios.all;
	unsigned looked = 0;

	if (call->watched)
		bios = &cached_file(call->watched)
				->bios[call->syncs ? DIRECTION_WRITE : DIRECTION_READ];
	/* The newest end last, so they are the ones that bound the wait. */
	for (struct list *node = bios->prev; node != bios && looked++ < MAX_SCAN;
	     node = node->prev) {
		if (call->watched)
			tie_if_needed(b, call, container_of(node, struct bio, on_file));
		else
			tie_wide(call, container_of(node, struct bio, age), false);
	}
}

static void attach_to_file(struct block *b, struct bio *bio, const struct task *task)
{
	const struct op_share *first = bio_first_share(bio);
	struct cached_file *file = cached_file(first->file);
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
	list_append(&file->bios[bio_op(bio) == BLOCK_WRITE ? DIRECTION_WRITE : DIRECTION_READ],
		    &bio->on_file);

	list_each (node, &file->calls) {
		tie_if_needed(b, container_of(node, struct call_state, watch), bio);
		if (++looked == MAX_SCAN)
			break;
	}
	list_each (node, &b->tasks->wide_syncs) {
		tie_wide(container_of(node, struct call_state, watch), bio,
			 task->thread.flags & THREAD_KERNEL);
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

void waits_attach(struct block *b, struct bio *bio, const struct task *task)
{
	const struct op_share *first = bio_first_share(bio);

	if (first->file && first->file_offset != OFFSET_UNKNOWN)
		attach_to_file(b, bio, task);
	if ((bio->wanted || bio->commit) && !list_empty(&bio->device->bios))
		look_ahead(bio);
}

void waits_note_allocation(struct block *b, const struct bio *bio)
{
	const struct tie *tie = bio->ties.items;
	struct call_state *call = tie->ref->call;

	if (call && tie->causes && call->op.tid == bio->tid &&
	    !core_lost_since(b->core, bio->queue_ns))
		call_add_wait(call, &(struct wait){ .time = { bio->queue_ns, b->core->now_ns },
						    .reason = REASON_QUEUED });
}

static struct wait describe(const struct block *b, const struct bio *bio)
{
	const struct op_share *share = bio_first_share(bio);
	struct wait wait = {
		.time = { bio->queue_ns, b->core->now_ns },
		.reason = share->io_class == CLASS_JOURNAL ? REASON_JOURNAL : REASON_DATA,
		.holder = bio->ahead_process,
		.kind = WAIT_BIO,
		.bio = {
		.op = bio_op(bio),
		.io_class = share->io_class,
		.device = &bio->device->pub,
		.owner = share->process,
		.sector = bio->size_bytes ? bio->sector : 0,
		.size_bytes = bio->size_bytes,
		.error = bio->error,
		.issue_ns = bio->issue_ns == TIME_UNKNOWN ? bio->queue_ns : bio->issue_ns,
		.ahead_bytes = bio->ahead_bytes,
		.ahead_count = bio->ahead_count,
		},
	};

	if (wait.bio.op == BLOCK_FLUSH)
		wait.reason = REASON_FLUSH;
	return wait;
}

static void add_flush(struct call_state *call, struct extent time)
{
	if (extent_size(time))
		call_add_wait(call, &(struct wait){ .time = time, .reason = REASON_FLUSH });
}

static inline struct wait wait_of(const struct block *b, const struct bio *bio,
				  const struct call_state *call, const struct tie *tie, bool ended)
{
	struct wait wait = describe(b, bio);

	wait.link = tie->link;
	wait.foreign = !tie->causes;
	wait.unfinished = !ended;
	if (wait.holder == call->op.process) {
		wait.holder = NULL;
		wait.bio.ahead_bytes = wait.bio.ahead_count = 0;
	}
	return wait;
}

static void deliver(struct block *b, const struct bio *bio, struct call_state *call,
		    const struct tie *tie, bool ended)
{
	struct wait wait = wait_of(b, bio, call, tie, ended);

	add_flush(call, (struct extent){ bio->queue_ns, bio->preflush_end_ns });
	call_add_wait(call, &wait);
	add_flush(call, bio->postflush);
}

static inline bool fills_file_of(const struct bio *bio, const struct call_state *call)
{
	return bio_op(bio) == BLOCK_READ && list_linked(&bio->on_file) &&
	       bio_first_share(bio)->file == call->op.file;
}

/* The call that waits for the bio by this tie, or NULL. */
static inline struct call_state *waiting_call(const struct block *b, const struct bio *bio,
					      const struct tie *tie)
{
	struct call_state *call = tie->waits ? tie->ref->call : NULL;
	uint32_t wait_flags = call ? call_infos[call->op.call.call].wait_flags : 0;

	if (!call || (wait_flags && !(call->op.call.flags & wait_flags)))
		return NULL;
	/* A call does not wait for its own readahead, and its offset may have been corrected. */
	return fills_file_of(bio, call) && !needs(b, call, bio) ? NULL : call;
}

/* How many wait for the commit that the bio is part of. They wait on the top device only. */
static uint32_t commit_waiters(const struct bio *bio)
{
	return bio->commit && !bio->parent && !bio->clone ? bio->commit->waiters.count : 0;
}

void waits_deliver(struct block *b, const struct bio *bio, bool ended)
{
	for (uint32_t i = 0; i < bio->ties.count; i++) {
		const struct tie *tie = vec_at(&bio->ties, struct tie, i);
		struct call_state *call = waiting_call(b, bio, tie);

		if (!call)
			continue;
		if (fills_file_of(bio, call))
			call_add_miss(call, bio->file_bytes);
		deliver(b, bio, call, tie, ended);
	}
	for (uint32_t i = 0; i < commit_waiters(bio); i++) {
		struct call_state *call = vec_at(&bio->commit->waiters, struct waiter, i)->call;
		struct tie tie = { .link = bio->commit->link, .causes = true };

		if (!call)
			continue;
		deliver(b, bio, call, &tie, ended);
		/* A log force has no end event. It has lasted at least until this write's end. */
		if (tie.link == LINK_INFERRED)
			wait_queue_charge(call, b->core->now_ns);
	}
}

void waits_visit(const struct block *b, const struct bio *bio, wait_visitor *visit, void *context)
{
	struct wait wait;

	for (uint32_t i = 0; i < bio->ties.count; i++) {
		const struct tie *tie = vec_at(&bio->ties, struct tie, i);
		struct call_state *call = waiting_call(b, bio, tie);

		if (!call)
			continue;
		wait = wait_of(b, bio, call, tie, false);
		visit(context, call, &wait);
	}
	for (uint32_t i = 0; i < commit_waiters(bio); i++) {
		struct call_state *call = vec_at(&bio->commit->waiters, struct waiter, i)->call;
		struct tie tie = { .link = bio->commit->link, .causes = true };

		if (!call)
			continue;
		wait = wait_of(b, bio, call, &tie, false);
		visit(context, call, &wait);
	}
}

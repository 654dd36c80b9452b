/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * bio_waits.c - a bio's waiters are those that caused it, and those that watch its pages when it
 * ends.
 */
#include "join/block/bio_waits.h"

#include "join/block/queue_ahead.h"
#include "join/task/page_reads.h"
#include "join/task/watchers.h"

/* Whether the call, which watches the bio's file, needs its pages. */
static bool needs(const struct block *b, const struct call_state *call, const struct bio *bio)
{
	if (bio_op(bio) == BLOCK_READ)
		return call->op.call.op != IO_SYNC &&
		       extent_overlaps(extent_round(call_bytes(call), b->core->page_size),
				       bio->file_bytes);
	return call->syncs && extent_overlaps(call->sync_bytes, bio->file_bytes);
}

/* NULL unless the bio moves pages of a file's cache. */
static const struct file *cached_file_of(const struct bio *bio)
{
	return extent_size(bio->file_bytes) ? bio_first_share(bio)->file : NULL;
}

static void note_file_bytes(struct bio *bio)
{
	const struct op_share *first = bio_first_share(bio);

	bio->file_bytes = extent_of(first->file_offset, first->size_bytes);
	for (uint32_t i = 1; i < bio->shares.count; i++) {
		const struct op_share *share = vec_at(&bio->shares, struct op_share, i);

		if (share->file != first->file || share->file_offset == OFFSET_UNKNOWN)
			continue;
		bio->file_bytes.start = MIN(bio->file_bytes.start, share->file_offset);
		bio->file_bytes.end =
			MAX(bio->file_bytes.end, share->file_offset + share->size_bytes);
	}
}

static bool wide_sync_covers(const struct call_state *call, const struct bio *bio)
{
	return cached_file_of(bio) && bio_op(bio) == BLOCK_WRITE &&
	       call_syncs_device(call, cached_file_of(bio)->id.dev);
}

/* Kernel threads do the writing for sync and syncfs, and nothing says on whose behalf. */
static void tie_wide_syncs(const struct block *b, struct bio *bio)
{
	list_each (node, &b->tasks->wide_syncs) {
		const struct call_state *call = container_of(node, struct call_state, watch);

		if (bio->ties.count < MAX_TIES && wide_sync_covers(call, bio))
			bio_tie(bio, (struct tie){ call->ref, LINK_INFERRED, true, true });
	}
}

void waits_attach(struct block *b, struct bio *bio, const struct task *task)
{
	const struct op_share *first = bio_first_share(bio);

	if (first->file && first->file_offset != OFFSET_UNKNOWN) {
		note_file_bytes(bio);
		if (task->thread.flags & THREAD_KERNEL)
			tie_wide_syncs(b, bio);
	}
}

void waits_look_ahead(struct block *b, struct bio *bio, struct call_state *call)
{
	bool outweighed = false;

	if (bio->unreleased || (bio->parent && !bio->is_part))
		return;
	if ((bio->wanted || bio->commit) && !list_empty(&bio->device->bios))
		outweighed = ahead_note(b, bio);
	if (call && (call->ahead || outweighed)) {
		process_drop(call->ahead);
		call->ahead = outweighed ? process_hold(bio->ahead_process) : NULL;
	}
}

/* A thread takes its bio down through most stacked devices itself. */
void waits_note_allocation(struct block *b, const struct bio *bio)
{
	const struct bio *top = bio;

	while (top->is_part && top->parent->tid == bio->tid)
		top = top->parent;
	if (!top->ties.count || core_lost_since(b->core, bio->queue_ns))
		return;

	const struct tie *tie = top->ties.items;
	struct call_state *call = tie->ref->call;

	if (call && tie->causes && call->op.tid == bio->tid)
		call_add_wait(call, &(struct wait){ .time = { bio->queue_ns, b->core->now_ns },
						    .reason = REASON_QUEUED,
						    .no_part = top != bio });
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
		.disk_ns = bio_disk_ns(bio),
		.held = { bio->held.start, MIN(bio->held.end, b->core->now_ns) },
		.ahead_device = bio->ahead_device ? bio->ahead_device : &bio->device->pub,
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
	if (wait.holder &&
	    (process_same(wait.holder, call->op.process) || ahead_was_stuck(b, bio))) {
		wait.holder = NULL;
		wait.bio.ahead_bytes = wait.bio.ahead_count = 0;
	}
	return wait;
}

static inline bool fills_file_of(const struct bio *bio, const struct call_state *call)
{
	return bio_op(bio) == BLOCK_READ && cached_file_of(bio) &&
	       cached_file_of(bio) == call->op.file;
}

/* A search for the calls that wait for a bio. */
struct search {
	const struct block *b;
	const struct bio *bio;
	uint64_t stamp;
	bool ended;
	wait_visitor *visit; /* NULL to tell the calls */
	void *context;
};

static void found(const struct search *s, struct call_state *call, const struct tie *tie)
{
	struct wait wait = wait_of(s->b, s->bio, call, tie, s->ended);

	if (s->visit) {
		s->visit(s->context, call, &wait);
		return;
	}
	if (fills_file_of(s->bio, call))
		call_add_miss(call, s->bio->file_bytes);
	add_flush(call, (struct extent){ s->bio->queue_ns, s->bio->rare->preflush_end_ns });
	call_add_wait(call, &wait);
	add_flush(call, s->bio->rare->postflush);
}

/* Takes a call that is tied to the bio, or may watch for it. */
static void consider(const struct search *s, struct call_state *call, const struct tie *tie)
{
	const struct bio *bio = s->bio;
	uint32_t wait_flags = call_infos[call->op.call.call].wait_flags;
	bool waits = tie->waits;

	if (call->stamp == s->stamp || (wait_flags && !(call->op.call.flags & wait_flags)))
		return;
	call->stamp = s->stamp;
	/* A call does not wait for its own readahead. */
	if (waits ? fills_file_of(bio, call)
		  : call->watched && call->watched == cached_file_of(bio))
		waits = needs(s->b, call, bio);
	if (waits || (call->syncs && !call->watched && wide_sync_covers(call, bio)))
		found(s, call, tie);
}

static void consider_watcher(void *search, struct call_state *call)
{
	consider(search, call, &(struct tie){ .link = LINK_EXACT });
}

/* How many wait for the commit that the bio is part of. They wait on the top device only. */
static uint32_t commit_waiters(const struct bio *bio)
{
	return bio->commit && !bio->parent && !bio->clone ? bio->commit->waiters.count : 0;
}

static void search(struct search *s)
{
	const struct bio *bio = s->bio;
	const struct file *file = cached_file_of(bio);
	struct tasks *tasks = s->b->tasks;

	s->stamp = ++tasks->stamp;
	for (uint32_t i = 0; i < bio->ties.count; i++) {
		const struct tie *tie = vec_at(&bio->ties, struct tie, i);

		if (tie->ref->call)
			consider(s, page_read_waiter(tie->ref->call, file), tie);
	}
	if (file) {
		watchers_visit(tasks, file, bio->file_bytes, consider_watcher, s);
		list_each (node, &tasks->wide_syncs)
			consider(s, container_of(node, struct call_state, watch),
				 &(struct tie){ .link = LINK_INFERRED });
	}
	for (uint32_t i = 0; i < commit_waiters(bio); i++) {
		struct call_state *call = vec_at(&bio->commit->waiters, struct waiter, i)->call;

		if (!call)
			continue;
		found(s, call, &(struct tie){ .link = bio->commit->link, .causes = true });
		/* A log force has no end event. It has lasted at least until this write's end. */
		if (bio->commit->link == LINK_INFERRED && !s->visit)
			wait_queue_charge(call, s->b->core->now_ns);
	}
}

void waits_deliver(struct block *b, const struct bio *bio, bool ended)
{
	if (b->core->now_ns - bio->queue_ns >= STUCK_NS)
		ahead_note_stuck(b, bio);
	if (b->tasks->call_count)
		search(&(struct search){ .b = b, .bio = bio, .ended = ended });
}

void waits_visit(const struct block *b, const struct bio *bio, wait_visitor *visit, void *context)
{
	search(&(struct search){ .b = b, .bio = bio, .visit = visit, .context = context });
}

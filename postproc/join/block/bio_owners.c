/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * bio_owners.c - classify bios.
 */
#include "join/block/bio_owners.h"

#include "join/core/shares.h"
#include "join/task/page_reads.h"

/* A bio as it is queued, and the circumstances. */
struct origin {
	struct block *b;
	struct bio *bio;
	struct task *task;
	bool write;
};

static void tie_cause(struct origin *o, struct ref *cause, enum link link, bool waits)
{
	bio_tie(o->bio, (struct tie){ cause, link, true, waits });
	if (cause->run)
		run_close(o->b->core, cause->run);
}

static void add_file_share(struct origin *o, struct op_share share, const struct bio_range *range,
			   struct extent bytes, bool ahead)
{
	if (!extent_size(bytes))
		return;
	share.file_offset = bytes.start;
	share.request_offset = range->bio_offset + (uint32_t)(bytes.start - range->file_offset);
	share.size_bytes = (uint32_t)extent_size(bytes);
	share.readahead_bytes = ahead ? share.size_bytes : 0;
	shares_append(&o->bio->shares, &share);
}

static void tie_runs(struct origin *o, struct runs *runs, const struct file *file,
		     struct extent bytes)
{
	const struct run *readahead = &runs->of[RUN_READAHEAD];
	const struct run *added = &runs->of[RUN_ADD];

	if (readahead->ref && readahead->file == file &&
	    (o->bio->opf & OPF_RAHEAD || extent_overlaps(readahead->bytes, bytes)))
		tie_cause(o, readahead->ref, LINK_EXACT, false);
	if (added->ref && added->file == file && extent_overlaps(added->bytes, bytes))
		tie_cause(o, added->ref, LINK_EXACT, false);
}

static void assign_read(struct origin *o, const struct file *file, const struct bio_range *range,
			struct extent bytes)
{
	struct page_read read = page_read_begin(o->b->tasks, o->task, file, bytes);
	struct op_share share = { .io_class = read.io_class,
				  .file = file,
				  .process = read.process };

	if (read.call)
		tie_cause(o, read.call->ref, LINK_EXACT, true);
	tie_runs(o, read.runs, file, bytes);
	add_file_share(o, share, range, (struct extent){ bytes.start, read.asked.start }, true);
	add_file_share(o, share, range, read.asked, false);
	add_file_share(o, share, range, (struct extent){ read.asked.end, bytes.end }, true);
}

static enum io_class write_class(const struct origin *o, const struct call_state *call,
				 const struct file *file, const struct process *dirtier)
{
	if (dirtier && (dirtier->flags & THREAD_TRACER))
		return CLASS_TRACER;
	if (call || tasks_syncing(o->b->tasks, file))
		return CLASS_SYSCALL;
	/* A user's thread writes pages out only in a call, even if that call is not traced. */
	return o->task->thread.flags & THREAD_KERNEL ? CLASS_WRITEBACK : CLASS_SYSCALL;
}

/* Pages that were dirtied before the capture, in a gap, or without the page layer. */
static struct op_share guess_dirtier(const struct origin *o, const struct call_state *call,
				     const struct file *file)
{
	struct op_share share = { .file = file, .process = cached_file(file)->last_dirtier };

	/* The true dirtier may be among those that were forgotten. */
	if (o->b->tasks->ranges->forgot_dirty)
		return (struct op_share){ .io_class = CLASS_UNKNOWN,
					  .link = LINK_INFERRED,
					  .file = file };
	if (!share.process && call)
		share.process = call->op.process;
	if (!share.process && !(o->task->thread.flags & THREAD_KERNEL))
		share.process = o->task->thread.process;
	share.link = share.process ? LINK_INFERRED : LINK_EXACT;
	share.io_class = write_class(o, call, file, share.process);
	return share;
}

static void assign_write(struct origin *o, const struct file *file, const struct bio_range *range,
			 struct extent bytes)
{
	struct call_state *call = call_using(o->task, file, true);
	struct op_share guess = guess_dirtier(o, call, file);
	const struct range_owner *owner;
	struct extent left = bytes;
	struct extent part;

	cached_file_note_writer(file, o->task->thread.process);
	if (call)
		tie_cause(o, call->ref, LINK_EXACT,
			  call->syncs || (call->op.call.mode & MODE_DIRECT));
	while ((owner = ranges_first(cached_file(file)->dirty, left, &part))) {
		struct op_share share = {
			.io_class = write_class(o, call, file, owner->process),
			.link = core_lost_since(o->b->core, owner->since_ns) ? LINK_INFERRED
									     : LINK_EXACT,
			.file = file,
			.process = owner->process,
		};

		add_file_share(o, guess, range, (struct extent){ left.start, part.start }, false);
		add_file_share(o, share, range, part, false);
		tie_cause(o, owner->run, share.link, false);
		left.start = part.end;
	}
	add_file_share(o, guess, range, left, false);
}

static bool is_direct(const struct origin *o, const struct call_state *call)
{
	const struct bio *bio = o->bio;
	const struct op_call *c = &call->op.call;

	if (!call->op.file || !io_op_transfers(c->op) ||
	    block_op_direction(bio_op(bio)) != io_op_direction(c->op))
		return false;
	if (c->async && call->direct_bytes + bio->size_bytes > c->size_bytes)
		return false;
	/* A pipe's pages, in sendfile and splice, are the kernel's. */
	return bio->owner == OWNER_USER ||
	       ((c->mode & MODE_DIRECT) && bio->owner != OWNER_CACHE && !(bio->opf & OPF_META));
}

static struct op_share journal_share(struct origin *o, struct op_share share,
				     struct wait_queue *commit, bool xfs_log)
{
	if (!o->bio->commit)
		o->bio->commit = wait_queue_hold(commit);
	share.io_class = CLASS_JOURNAL;
	share.xfs_log = xfs_log;
	share.link = o->task->commit ? LINK_EXACT : LINK_INFERRED;
	share.process = NULL;
	return share;
}

/* What a call does beside moving its file's data: metadata, flushes and discards. */
static void tie_side_effect(struct origin *o, struct call_state *call, struct op_share *share)
{
	bool sure = !call->op.call.async || call->op.call.op == IO_SYNC;

	share->link = sure ? LINK_EXACT : LINK_INFERRED;
	share->io_class = CLASS_METADATA;
	share->file = call->op.file;
	share->process = call->op.process;
	tie_cause(o, call->ref, share->link, !(o->bio->opf & OPF_RAHEAD));
}

/* For bytes that are in no file's page cache. */
static inline __attribute__((always_inline)) struct op_share
assign_by_thread(struct origin *o, bool in_metadata_cache)
{
	struct bio *bio = o->bio;
	struct call_state *call = call_using(o->task, NULL, o->write);
	struct op_share share = share_unknown(0, 0);

	share.process = o->task->thread.tid ? o->task->thread.process : NULL;
	if (bio->owner == OWNER_LOG) {
		struct wait_queue *log = journal_log_on(o->b->journals, bio->device->pub.dev,
							bio->device->holds_files);

		return journal_share(o, share, log, true);
	}
	if (o->task->commit || o->task->is_jbd2)
		return journal_share(o, share, o->task->commit, false);
	if (bio->owner == OWNER_SWAP) {
		share.io_class = CLASS_SWAP;
		share.link = LINK_EXACT;
	} else if (call && is_direct(o, call)) {
		share.io_class = CLASS_SYSCALL;
		share.link = LINK_EXACT;
		share.file = call->op.file;
		share.process = call->op.process;
		call->direct_bytes += bio->size_bytes;
		bio->device->holds_files |= call->op.file->type == FILE_REGULAR;
		tie_cause(o, call->ref, LINK_EXACT, true);
	} else if (bio->owner == OWNER_USER) {
		share.io_class =
			o->task->thread.flags & THREAD_KERNEL ? CLASS_UNKNOWN : CLASS_SYSCALL;
	} else if (bio->owner == OWNER_CACHE && !in_metadata_cache) {
		share.process = NULL; /* past the end of the tracer's walk */
	} else if (call) {
		tie_side_effect(o, call, &share);
	} else if (in_metadata_cache || (bio->opf & OPF_META)) {
		share.io_class = CLASS_METADATA;
		share.link = bio->opf & OPF_META ? LINK_EXACT : LINK_INFERRED;
	} else if (bio_op(bio) == BLOCK_FLUSH && (o->task->thread.flags & THREAD_KERNEL)) {
		/* RHEL 9.2's XFS flushes the data device from the worker that a force waits for. */
		struct wait_queue *log = journal_forced_on(o->b->journals, bio->device->pub.dev);

		if (log)
			return journal_share(o, share, log, true);
	}
	return share;
}

static void add_by_thread(struct origin *o, uint32_t offset, uint32_t size_bytes,
			  bool in_metadata_cache)
{
	struct op_share share = assign_by_thread(o, in_metadata_cache);

	share.request_offset = offset;
	share.size_bytes = size_bytes;
	shares_append_one(&o->bio->shares, share);
}

/* A block device's cache holds data only where a call on the device itself put it there. */
static bool is_data(const struct origin *o, const struct file *file, struct extent bytes)
{
	struct extent part;

	if (file->type == FILE_BLOCK_DEVICE && o->write)
		return !o->task->commit && ranges_first(cached_file(file)->dirty, bytes, &part);
	return !file_is_metadata(file, call_using(o->task, file, false));
}

static void assign_range(struct origin *o, const struct bio_range *range)
{
	const struct file *file = file_get(&o->b->core->files, range->file_type, &range->file);
	struct extent bytes = extent_of(range->file_offset, range->size_bytes);

	if (!file || extent_size(bytes) != range->size_bytes || !is_data(o, file, bytes)) {
		add_by_thread(o, range->bio_offset, range->size_bytes,
			      file && file->type != FILE_REGULAR);
		return;
	}
	o->bio->device->holds_files |= file->type == FILE_REGULAR;
	if (o->write)
		assign_write(o, file, range, bytes);
	else
		assign_read(o, file, range, bytes);
}

static void assign_all(struct origin *o, const struct event *ev)
{
	struct bio *bio = o->bio;
	uint32_t done = 0;

	for (uint32_t i = 0; block_op_transfers(bio_op(bio)) && i < ev->block.queue.range_count;
	     i++) {
		struct bio_range range = ev->block.queue.ranges[i];

		if (range.bio_offset < done || range.bio_offset >= bio->size_bytes ||
		    !range.size_bytes)
			continue;
		if (range.bio_offset > done)
			add_by_thread(o, done, range.bio_offset - done, false);
		range.size_bytes = MIN(range.size_bytes, bio->size_bytes - range.bio_offset);
		assign_range(o, &range);
		done = range.bio_offset + range.size_bytes;
	}
	if (done < bio->size_bytes || !bio->size_bytes)
		add_by_thread(o, done, bio->size_bytes - done,
			      bio->owner == OWNER_CACHE && (bio->opf & OPF_META));
}

void owners_assign(struct block *b, struct bio *bio, struct task *task, const struct event *ev)
{
	struct origin origin = { b, bio, task, bio_op(bio) != BLOCK_READ };

	assign_all(&origin, ev);
	shares_hold(bio->shares.items, bio->shares.count);

	/* Only now, since a dirty range may have been the last thing to hold its process. */
	for (uint32_t i = 0; origin.write && i < bio->shares.count; i++) {
		const struct op_share *share = vec_at(&bio->shares, struct op_share, i);

		if (share->file && share->file_offset != OFFSET_UNKNOWN)
			ranges_remove(b->tasks->ranges, &cached_file(share->file)->dirty,
				      extent_of(share->file_offset, share->size_bytes));
	}
}

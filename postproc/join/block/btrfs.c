/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * btrfs.c - a file's sync pays for its own log, and a transaction's writers share its commit.
 */
#include "join/block/btrfs.h"

#include "join/core/shares.h"

#define SUPERBLOCK_BYTES 4096

struct btrfs_writer {
	const struct process *process; /* held */
	enum io_class io_class;
	uint64_t data_bytes, added_bytes;
};

static void forget_writers(struct btrfs *fs)
{
	for (uint32_t i = 0; i < fs->writers.count; i++)
		process_drop(vec_at(&fs->writers, struct btrfs_writer, i)->process);
	vec_free(&fs->writers);
	fs->committed = false;
}

/* Past the cap, further writers are one that is unknown. */
static struct btrfs_writer *writer_of(struct block *b, struct btrfs *fs, struct op_share share)
{
	struct btrfs_writer *writer = fs->writers.items;

	for (uint32_t i = 0; i < fs->writers.count; i++)
		if (writer[i].process == share.process && writer[i].io_class == share.io_class)
			return &writer[i];
	if (fs->writers.count >= MAX_BTRFS_WRITERS)
		core_cap_hit(b->core, CAP_BTRFS_WRITERS);
	if (fs->writers.count > MAX_BTRFS_WRITERS)
		return &writer[MAX_BTRFS_WRITERS];
	if (fs->writers.count == MAX_BTRFS_WRITERS)
		share = share_unknown(0, 0);
	writer = vec_push(&fs->writers, struct btrfs_writer);
	*writer = (struct btrfs_writer){ process_hold(share.process), share.io_class, 0, 0 };
	return writer;
}

void btrfs_note_data(struct block *b, const struct bio *bio)
{
	struct device_state *device = bio->device;

	if (!b->btrfs)
		b->btrfs = device_add_imaginary(&b->devices, "btrfs");
	if (!device->btrfs)
		device->btrfs = xcalloc(1, sizeof(*device->btrfs));
	if (device->btrfs->committed)
		forget_writers(device->btrfs);
	for (uint32_t i = 0; i < bio->shares.count; i++) {
		const struct op_share *share = vec_at(&bio->shares, struct op_share, i);

		writer_of(b, device->btrfs, *share)->data_bytes += share->size_bytes;
	}
}

static bool syncs_btrfs_file(const struct call_state *call)
{
	return call && call->syncs && !call_syncs_file_systems(call->op.call.call) &&
	       call->op.file && btrfs_may_hold(call->op.file);
}

/* Where checksums are slow, workers submit the trees for the thread that syncs. */
static const struct call_state *find_syncer(const struct block *b)
{
	unsigned looked = 0;

	list_each (node, &b->tasks->calls) {
		const struct call_state *call = container_of(node, struct call_state, age);

		if (syncs_btrfs_file(call))
			return call;
		if (!search_may_go_on(b->core, &looked))
			break;
	}
	return NULL;
}

/* The one that has so far had least, for the data that it wrote. */
static struct btrfs_writer *next_payer(struct btrfs *fs, uint32_t size_bytes)
{
	struct btrfs_writer *best = NULL;
	double least = 0;

	for (uint32_t i = 0; i < fs->writers.count; i++) {
		struct btrfs_writer *writer = vec_at(&fs->writers, struct btrfs_writer, i);
		double part = ((double)writer->added_bytes + size_bytes / 2.0) /
			      (double)MAX(writer->data_bytes, 1);

		if (!best || part < least) {
			best = writer;
			least = part;
		}
	}
	return best;
}

/* Another file system may share the disk, but its metadata is in a device's cache or the kernel's.
 */
static bool is_btrfs_metadata(const struct bio *bio)
{
	return bio->owner == OWNER_CACHE && (bio->opf & OPF_META) && bio->shares.count == 1 &&
	       (!bio->first_page || (bio->size_bytes == SUPERBLOCK_BYTES && (bio->opf & OPF_PRIO) &&
				     bio->device->btrfs->in_commit));
}

void btrfs_reassign(struct block *b, struct bio *bio, const struct task *task)
{
	struct btrfs *fs = bio->device->btrfs;
	const struct call_state *call = call_using(task, NULL, true);
	struct op_share *share = bio->shares.items;
	struct op_share added = share_unknown(0, bio->size_bytes);
	struct btrfs_writer *writer;

	if (!b->btrfs || !is_btrfs_metadata(bio))
		return;
	if (task->thread.flags & THREAD_KERNEL)
		call = bio->first_page ? NULL : find_syncer(b);
	fs->in_commit = !bio->first_page || (bio->opf & OPF_FUA);
	if (syncs_btrfs_file(call)) {
		added.io_class = CLASS_SYSCALL;
		added.process = call->op.process;
	} else if ((writer = next_payer(fs, bio->size_bytes)) &&
		   !(fs->committed && !bio->first_page)) {
		writer->added_bytes += bio->size_bytes;
		added.io_class = writer->io_class;
		added.process = writer->process;
		fs->committed |= bio->first_page != 0;
	} else {
		forget_writers(fs);
		return;
	}
	added.added_by = b->btrfs;
	shares_hold(&added, 1);
	shares_drop(share, 1);
	*share = added;
	bio->added = true;
}

void btrfs_abandon(struct block *b)
{
	for (uint32_t i = 0; i < b->devices.by_index.count; i++) {
		struct device_state *device =
			*vec_at(&b->devices.by_index, struct device_state *, i);

		if (device->btrfs)
			forget_writers(device->btrfs);
	}
}

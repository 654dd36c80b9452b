/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * file_sync.c - follow one file's writes, renames and syncs.
 */
#include "training/file_sync.h"

#include <errno.h>

#define MSYNC_WAITS 4U /* MS_SYNC */
#define SMALLEST_PAGE_BYTES 4096U

static enum store store_of(const struct file *file)
{
	if (file->type == FILE_BLOCK_DEVICE)
		return STORE_DISK;
	switch (file->fs) {
	case FS_DISK:
	case FS_BTRFS:
	case FS_POOLED:
		return STORE_DISK;
	case FS_MEMORY:
	case FS_PSEUDO:
		return STORE_MEMORY;
	case FS_NETWORK:
		return g_str_has_prefix(file->fs_type, "nfs") ? STORE_NFS : STORE_SERVER;
	case FS_FUSE:
	case FS_UNKNOWN:
		break;
	}
	return STORE_UNKNOWN;
}

/* NFS tells the next write that the server refused an earlier one, and then not the close. */
static bool reports_lost_write(const struct file_sync *s, int64_t result)
{
	return s->store == STORE_NFS && s->dirty &&
	       (result == -ENOSPC || result == -EDQUOT || result == -EFBIG || result == -EIO);
}

void file_sync_write(struct file_sync *s, const struct op *op)
{
	if (s->store == STORE_UNKNOWN)
		s->store = store_of(op->file);
	s->failed |= reports_lost_write(s, op->call.result);
	if (op->call.result <= 0 && !op->incomplete)
		return;

	uint32_t promises = MODE_SYNC | (s->store == STORE_NFS ? MODE_DIRECT : 0);

	if (!s->written || op->start_ns < s->first_write_ns)
		s->first_write_ns = op->start_ns;
	s->written = true;
	if (op->call.mode & promises && !op->incomplete) {
		s->durable_ns = MAX(s->durable_ns, op->end_ns);
	} else {
		struct extent bytes =
			op->call.offset == OFFSET_UNKNOWN
				? EXTENT_ALL
				: extent_of(op->call.offset, op_call_bytes(&op->call));

		s->dirty_bytes.start =
			s->dirty ? MIN(s->dirty_bytes.start, bytes.start) : bytes.start;
		s->dirty_bytes.end = s->dirty ? MAX(s->dirty_bytes.end, bytes.end) : bytes.end;
		s->dirty = true;
		s->closed = false;
		s->dirtied_ns = MAX(s->dirtied_ns, op->end_ns);
		s->writer = op->process ? op->process->serial : 0;
		s->writer_fd = op->call.fd;
	}
}

/* A close does not say how its descriptor was opened, so only the last writer's counts. */
void file_sync_close(struct file_sync *s, const struct op *op)
{
	if (s->store == STORE_NFS && !op->incomplete && op->process &&
	    op->process->serial == s->writer && op->call.fd == s->writer_fd &&
	    file_sync_data(s, op))
		s->closed = !s->dirty;
}

void file_sync_on_device(struct file_sync *s)
{
	if (s->store == STORE_UNKNOWN)
		s->store = STORE_DISK;
}

void file_sync_rename(struct file_sync *s, unsigned level, uint64_t time_ns)
{
	uint64_t bit = 1ULL << MIN(level, 63);

	/* The names above this one are no longer on the file's path. */
	if (s->store == STORE_NFS)
		s->durable_ns = MAX(s->durable_ns, time_ns);
	else
		s->unsynced_names = (s->unsynced_names & (bit - 1)) | bit;
	s->renamed = true;
	s->top_rename = level;
	s->renamed_ns = time_ns;
}

bool call_promises_durability(const struct op *op)
{
	enum sync_scope scope = call_infos[op->call.call].syncs;

	return op->call.op == IO_SYNC && !op->incomplete && scope != SYNCS_RANGE &&
	       scope != SYNCS_MAPPING;
}

bool file_sync_covers(const struct file_sync *s, const struct op *op)
{
	const struct op_call *call = &op->call;

	return call_infos[call->call].syncs == SYNCS_MAPPING && !op->incomplete &&
	       (call->flags & MSYNC_WAITS) && call->offset <= s->dirty_bytes.start &&
	       extent_round(extent_of(call->offset, call->size_bytes), SMALLEST_PAGE_BYTES).end >=
		       s->dirty_bytes.end;
}

bool file_sync_data(struct file_sync *s, const struct op *op)
{
	if (!s->dirty)
		return false;
	s->failed |= op_call_failed(&op->call);
	if (s->failed || op->call.result < 0 || s->dirtied_ns > op->start_ns)
		return true;
	s->dirty = false;
	s->durable_ns = MAX(s->durable_ns, op->end_ns);
	return true;
}

bool file_sync_names(struct file_sync *s, const struct op *op, uint64_t names)
{
	if (!(s->unsynced_names & names) || op->call.result < 0 || s->renamed_ns > op->start_ns)
		return false;
	s->unsynced_names &= ~names;
	s->durable_ns = MAX(s->durable_ns, op->end_ns);
	return true;
}

/* On NFS, an exit, a dup2 and a close_range commit as a close does, and are not seen. */
static enum answer judge(const struct file_sync *s, bool synced)
{
	switch (s->store) {
	case STORE_DISK:
		return synced ? ANSWER_YES : ANSWER_NO;
	case STORE_MEMORY:
		return ANSWER_NO;
	case STORE_NFS:
	case STORE_SERVER:
		return synced ? ANSWER_YES : ANSWER_NONE;
	case STORE_UNKNOWN:
		break;
	}
	return ANSWER_NONE;
}

void durability_add(struct durability *d, const struct file_sync *s)
{
	if (!s->written)
		return;
	if (!d->files++ || s->first_write_ns < d->first_write_ns)
		d->first_write_ns = s->first_write_ns;
	d->durable_ns = MAX(d->durable_ns, s->durable_ns);
	d->data[s->failed ? ANSWER_NO : judge(s, !s->dirty)]++;
	if (s->renamed)
		d->renames[judge(s, !s->unsynced_names)]++;
	d->in_memory |= s->store == STORE_MEMORY;
	d->by_close |= s->closed;
}

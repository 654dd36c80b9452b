/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * file_sync.c - follow one file's writes, renames and syncs.
 */
#include "training/file_sync.h"

void file_sync_write(struct file_sync *s, const struct op *op)
{
	if (op->call.result <= 0 && !op->incomplete)
		return;
	if (!s->written || op->start_ns < s->first_write_ns)
		s->first_write_ns = op->start_ns;
	s->written = true;
	if (op->call.mode & MODE_SYNC && !op->incomplete) {
		s->durable_ns = MAX(s->durable_ns, op->end_ns);
	} else {
		s->dirty = true;
		s->dirtied_ns = MAX(s->dirtied_ns, op->end_ns);
	}
}

void file_sync_rename(struct file_sync *s, unsigned level, uint64_t time_ns)
{
	uint64_t bit = 1ULL << MIN(level, 63);

	/* The names above this one are no longer on the file's path. */
	s->unsynced_names = (s->unsynced_names & (bit - 1)) | bit;
	s->renamed = true;
	s->top_rename = level;
	s->renamed_ns = time_ns;
}

bool call_promises_durability(const struct op *op)
{
	enum sync_scope scope = call_infos[op->call.call].syncs;

return op->call.op == IO_SYNC && !op->incomplete && scope != SYNCS_RANGE && scope != SYNCS_MAPPING;
}

bool file_sync_data(struct file_sync *s, const struct op *op)
{
	if (!s->dirty)
		return false;
	s->failed |= op->call.result < 0;
	if (s->failed || s->dirtied_ns > op->start_ns)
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

void durability_add(struct durability *d, const struct file_sync *s)
{
	if (!s->written)
		return;
	if (!d->files++ || s->first_write_ns < d->first_write_ns)
		d->first_write_ns = s->first_write_ns;
	d->durable_ns = MAX(d->durable_ns, s->durable_ns);
	d->unsynced_files += s->dirty;
	d->renamed_files += s->renamed;
	d->unsynced_renames += s->unsynced_names != 0;
}

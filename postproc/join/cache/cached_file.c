/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * cached_file.c - keep a file's ranges from its first page to its leaving the table.
 */
#include "join/cache/cached_file.h"

#define FAULT_AROUND_BYTES 65536U

static void init(struct file_entry *entry)
{
	struct cached_file *file = cached_file(&entry->pub);

	list_init(&file->calls);
	list_init(&file->new_calls);
}

/* A call or bio may still hold the file, but nothing adds ranges to one that has left the table. */
static void forget(void *context, struct file_entry *entry)
{
	struct ranges *ranges = context;

	ranges->forgot_dirty |= cached_file(&entry->pub)->dirty != NULL;
	ranges->forgot_unread |= cached_file(&entry->pub)->unread != NULL;
	cached_file_evict(ranges, &entry->pub, EXTENT_ALL);
	process_drop(g_steal_pointer(&cached_file(&entry->pub)->last_dirtier));
	process_drop(g_steal_pointer(&cached_file(&entry->pub)->last_writer));
}

void cached_files_init(struct core *core, struct ranges *ranges)
{
	ranges->core = core;
	list_init(&ranges->leaves);
	files_init(&core->files,
		   (struct file_user){ sizeof(struct cached_file), init, forget, ranges },
		   &core->mounts);
}

void cached_file_evict(struct ranges *ranges, const struct file *file, struct extent bytes)
{
	struct lookback reach = ranges->core->lookback;

	ranges_remove(ranges, &cached_file(file)->dirty, bytes);
	ranges_remove(ranges, &cached_file(file)->unread, bytes);
	ranges->core->lookback = reach; /* that was no use of them */
	if (extent_overlaps(cached_file(file)->unread_tail, bytes))
		cached_file(file)->unread_tail = (struct extent){ 0 };
}

void cached_file_dirty(struct ranges *ranges, const struct file *file, struct extent bytes,
		       struct range_owner owner)
{
	struct cached_file *cached = cached_file(file);

	ranges_put(ranges, &cached->dirty, bytes, owner);
	process_hold(owner.process);
	process_drop(cached->last_dirtier);
	cached->last_dirtier = owner.process;
}

uint64_t cached_file_touch(struct ranges *ranges, const struct file *file, struct extent page)
{
	GTree **unread = &cached_file(file)->unread;
	uint64_t bytes = *unread ? ranges_remove(ranges, unread, page) : 0, more = bytes;

	for (uint64_t at = page.end; more; at += FAULT_AROUND_BYTES) {
		bytes += more = ranges_remove(ranges, unread, extent_of(at, FAULT_AROUND_BYTES));
		more = more > FAULT_AROUND_BYTES / 4 * 3;
	}
	more = bytes;
	for (uint64_t at = page.start; more && at; at -= MIN(at, FAULT_AROUND_BYTES)) {
		bytes += more = ranges_remove(
			ranges, unread, (struct extent){ at - MIN(at, FAULT_AROUND_BYTES), at });
		more = more > FAULT_AROUND_BYTES / 4 * 3;
	}
	return bytes;
}

void cached_file_note_writer(const struct file *file, const struct process *process)
{
	process_hold(process);
	process_drop(cached_file(file)->last_writer);
	cached_file(file)->last_writer = process;
}

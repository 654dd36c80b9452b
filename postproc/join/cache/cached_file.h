/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * cached_file.h - what is known of a file's pages: who dirtied them, and who waits for them.
 */
#ifndef JOIN_CACHE_CACHED_FILE_H
#define JOIN_CACHE_CACHED_FILE_H

#include "join/cache/ranges.h"
#include "join/core/core.h"

struct cached_file {
	struct file_entry entry;

	GTree *dirty;              /* by first dirtier */
	GTree *unread;             /* read ahead, and not yet asked for */
	struct extent unread_tail; /* of a fetched page, after the last read that ended in it */
	uint64_t mark_ns;          /* the core's, when that or the next was last set */
	bool fills_unseen;         /* the last pages that a read brought in came with no bio */
	bool is_program;           /* it has been mapped to be executed */
	const struct process *last_dirtier;
	const struct process *last_writer; /* whose thread last began to write pages of it out */

	/* The calls that would wait for its bios. See watchers.h. */
	struct list calls, new_calls;
	uint64_t call_levels;
	uint32_t call_count; /* of those that are not new */
};

static inline struct cached_file *cached_file(const struct file *file)
{
	return container_of(file, struct cached_file, entry.pub);
}

/* Sets up the zeroed ranges, and the core's table of files to hold cached files. */
void cached_files_init(struct core *core, struct ranges *ranges);

/* Forgets who dirtied these bytes and that they were read ahead, since they left the cache. */
void cached_file_evict(struct ranges *ranges, const struct file *file, struct extent bytes);

/* Notes who dirtied these bytes, which were clean. */
void cached_file_dirty(struct ranges *ranges, const struct file *file, struct extent bytes,
		       struct range_owner owner);

/*
 * Takes a fault's page. If that was read ahead, so much around it is taken to be used as was read
 * along with it, since touches of its neighbours are not seen. Returns how many bytes that is.
 */
uint64_t cached_file_touch(struct ranges *ranges, const struct file *file, struct extent page);

void cached_file_note_writer(const struct file *file, const struct process *process);

#endif

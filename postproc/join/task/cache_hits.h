/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * cache_hits.h - work out where the bytes of a read came from.
 */
#ifndef JOIN_TASK_CACHE_HITS_H
#define JOIN_TASK_CACHE_HITS_H

#include "join/task/task.h"

/* Notes that a call brought these pages of a file into the cache. */
void cache_hits_note_added(struct tasks *t, struct call_state *call, const struct file *file,
			   struct extent bytes);

/* Sets the hits, prefetched bytes and used readahead of a read of a file that returned bytes. */
void cache_hits_count(struct tasks *t, struct call_state *call);

#endif

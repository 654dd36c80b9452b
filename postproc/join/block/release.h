/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * release.h - see when a cgroup's limit lets a held bio go.
 *
 * Most kernels queue it then. RHEL 8 and 9.2 pass it on with no queue event, so that only its next
 * step shows its release: a child, a remap or a request.
 */
#ifndef JOIN_BLOCK_RELEASE_H
#define JOIN_BLOCK_RELEASE_H

#include "join/block/block_tables.h"

/* The bio, or the child's parent, must be unreleased. */
void release_on_queue(struct block *b, struct bio *bio, uint32_t tid);
void release_on_child(struct block *b, const struct bio *child);

/* Whether the two below have anything to look for. */
static inline bool release_may_be_silent(const struct block *b)
{
	return b->bios.were_held && !b->bios.queued_on_release;
}

void release_on_remap(struct block *b, const struct event *ev);
void release_on_get(struct block *b, struct device_state *device, const struct block_event *block);

#endif

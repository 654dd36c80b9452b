/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * block.h - follow bios and requests, and find whose they are and who waits for them.
 */
#ifndef JOIN_BLOCK_BLOCK_H
#define JOIN_BLOCK_BLOCK_H

#include "join/block/in_flight.h"

/* Takes a zeroed block. */
void block_init(struct block *b, struct tasks *tasks, struct journals *journals);

/* Each takes the event of its name. */
void block_on_disk_name(struct block *b, const struct event *ev);
void block_on_queue(struct block *b, const struct event *ev);
void block_on_hold(struct block *b, const struct event *ev);
void block_on_split(struct block *b, const struct event *ev);
void block_on_get(struct block *b, const struct event *ev);
void block_on_insert(struct block *b, const struct event *ev);
void block_on_issue(struct block *b, const struct event *ev);
void block_on_command(struct block *b, const struct event *ev);
void block_on_requeue(struct block *b, const struct event *ev);
void block_on_request_remap(struct block *b, const struct event *ev);
void block_on_complete(struct block *b, const struct event *ev);
void block_on_bio_complete(struct block *b, const struct event *ev);
void block_on_remap(struct block *b, const struct event *ev);

void block_on_loop_page(struct block *b, const struct event *ev);

/* Page events show a loop device's backing file, and are of no other use here. */
static inline void block_on_page(struct block *b, const struct event *ev)
{
	if (b->loops.devices.count)
		block_on_loop_page(b, ev);
}

/* Does what need not be done at every event: applies caps, and ends what has waited too long. */
void block_trim(struct block *b);

/* When the oldest bio or request began that is in flight, or may yet cause one; or TIME_UNKNOWN. */
uint64_t block_oldest_ns(const struct block *b);

/* Hands over all that is in flight, as incomplete. */
void block_abandon(struct block *b);

/* Frees the tables, which must have been abandoned. */
void block_clear(struct block *b);

#endif

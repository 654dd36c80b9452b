/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * stack.h - link the I/O of a device to that of the dm or md device above it.
 *
 * Most targets announce each bio that they pass on with a remap event. Those that pass it on later
 * from another thread, such as dm-crypt and dm-delay, do not on every kernel. Then the parent is
 * found by its pages, or failing that by its size and position.
 */
#ifndef JOIN_BLOCK_STACK_H
#define JOIN_BLOCK_STACK_H

#include "join/block/bios.h"
#include "join/core/threads.h"

struct stack {
	struct map remaps; /* announced and not yet queued, by destination */
	struct list remap_age;
	struct list unmapped; /* bios, oldest first */
	struct list settled;  /* likewise */
	struct pool pool;
};

void stack_on_remap(struct join *j, const struct event *ev);
void stack_on_request_remap(struct join *j, struct device_state *device, const struct event *ev);

/* For a new bio on a device without a queue. */
void stack_expect_children(struct join *j, struct bio *bio);

/* Gives a new bio its parent's shares, if it has a parent. */
bool stack_adopt(struct join *j, struct bio *bio, const struct thread *thread,
		 const struct event *ev);

/*
 * On older kernels a bio that is chained to another, as XFS's writeback is, has no completion
 * event. So a parent settles when its last child ends, and if nothing more is heard of it, that was
 * its completion.
 */
void stack_on_child_end(struct join *j, const struct bio *child);
void stack_end_settled(struct join *j);

/* Forgets the oldest remaps until `keep` are left. */
void stack_trim(struct join *j, size_t keep);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * stack.h - link the I/O of a device to that of the device above it.
 *
 * Most drivers announce each bio that they pass on with a remap event, and a queue event follows.
 * Those that pass on the very bio that they were given, as NVMe multipath and md linear do, make no
 * queue event below and no completion above.
 */
#ifndef JOIN_BLOCK_STACK_H
#define JOIN_BLOCK_STACK_H

#include "join/block/bios.h"

/*
 * Each returns a bio that its event shows to have arrived with no queue event, with its shares, for
 * the caller to start; or NULL. The second is for a request's allocation for no known bio.
 */
struct bio *stack_on_remap(struct block *b, const struct event *ev);
struct bio *stack_on_stray_get(struct block *b, struct device_state *device,
			       const struct event *ev);

/*
 * The same for one of a request's bios that its device does not know, which RHEL 7's md linear
 * hands down with no event. The event has its id and sector, and what is left of the request.
 */
struct bio *stack_on_stray_id(struct block *b, struct device_state *device, const struct event *ev);

/* Lets the bios below find this new one, whose device has no queue or is a loop device. */
void stack_expect_children(struct block *b, struct bio *bio);

/* Gives a new bio its shares, if it comes from a device above. */
bool stack_adopt(struct block *b, struct bio *bio, const struct task *task, const struct event *ev);

/* Forgets the oldest remaps until `keep` are left. */
void stack_trim(struct block *b, size_t keep);

/* Lets go of every bio that it remembers. */
void stack_abandon(struct block *b);

#endif

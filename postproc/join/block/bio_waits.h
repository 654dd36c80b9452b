/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * bio_waits.h - find which calls wait for which bios, and tell the calls when the bios end.
 *
 * A call is told only of bios that end while it runs, so one that returned first did not wait.
 */
#ifndef JOIN_BLOCK_BIO_WAITS_H
#define JOIN_BLOCK_BIO_WAITS_H

#include "join/block/bios.h"

/* Tells the call that queued the bio that it was blocked until now, when the bio got a request. */
void waits_note_allocation(struct block *b, const struct bio *bio);

/* Notes what a new bio, which has its shares, covers of its file. */
void waits_attach(struct block *b, struct bio *bio, const struct task *task);

/* Notes who is ahead of a bio that is about to join its device's, in a call or else NULL. */
void waits_look_ahead(struct block *b, struct bio *bio, struct call_state *call);

/* Tells its calls that they have waited until now; and with `ended`, lists it among their waits. */
void waits_deliver(struct block *b, const struct bio *bio, bool ended);

typedef void wait_visitor(void *context, struct call_state *call, const struct wait *wait);

/* Shows the unfinished wait of each of its calls, and tells the calls nothing. */
void waits_visit(const struct block *b, const struct bio *bio, wait_visitor *visit, void *context);

#endif

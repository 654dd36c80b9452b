/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * bio_waits.h - find which calls wait for which bios, and tell the calls when the bios end.
 *
 * A call is told only of bios that end while it runs, so one that returned first did not wait.
 */
#ifndef JOIN_BLOCK_BIO_WAITS_H
#define JOIN_BLOCK_BIO_WAITS_H

#include "join/block/bios.h"
#include "join/task/call_events.h"

/* Ties a call to the file's bios that are in flight, and to those that come. file may be NULL. */
void waits_watch(struct join *j, struct call_state *call, const struct file *file);

/* Ties a new bio, which has its shares, to the calls that watch for it. */
void waits_attach(struct join *j, struct bio *bio, const struct thread *thread);

/* Whether a sync or syncfs that covers the file is running. */
bool waits_syncing(const struct join *j, const struct file *file);

/* The bio has got its request. Its submitter was blocked until now, whether or not it goes on to
 * wait. */
void waits_note_allocation(struct join *j, const struct bio *bio);

/* Tells its calls that they have waited until now; and with `ended`, lists it among their waits. */
void waits_deliver(struct join *j, const struct bio *bio, bool ended);

#endif

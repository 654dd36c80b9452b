/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * bio_owners.h - decide whose a bio's bytes are: by who owns its pages before who queued it.
 */
#ifndef JOIN_BLOCK_BIO_OWNERS_H
#define JOIN_BLOCK_BIO_OWNERS_H

#include "join/block/bios.h"
#include "join/core/threads.h"

/* Gives shares and causes to a bio that has none above it. */
void owners_assign(struct join *j, struct bio *bio, struct thread *thread, const struct event *ev);

#endif

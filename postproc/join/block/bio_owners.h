/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * bio_owners.h - decide whose a bio's bytes are: by who owns its pages before who queued it.
 */
#ifndef JOIN_BLOCK_BIO_OWNERS_H
#define JOIN_BLOCK_BIO_OWNERS_H

#include "join/block/bios.h"

/* Gives shares and causes to a bio that has none above it. */
void owners_assign(struct block *b, struct bio *bio, struct task *task, const struct event *ev);

#endif

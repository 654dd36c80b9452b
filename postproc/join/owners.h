/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * owners.h - decide whose a bio's bytes are: by who owns its pages before who queued it.
 */
#ifndef JOIN_OWNERS_H
#define JOIN_OWNERS_H

#include "join/bios.h"
#include "join/threads.h"

/* Gives shares and causes to a bio that has none above it. */
void owners_assign(struct join *j, struct bio *bio, struct thread *thread, const struct event *ev);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * flush.h - match a device's flush requests, which carry no bio, to the bios that asked for them.
 *
 * The kernel gathers every bio that wants a flush before or after its data, sends one request for
 * them all, and then completes each empty one with 0 bytes. Only the order tells which belong
 * together, so these links are inferred.
 */
#ifndef JOIN_BLOCK_FLUSH_H
#define JOIN_BLOCK_FLUSH_H

#include "join/block/request_result.h"

void flush_want(struct block *b, struct bio *bio);
void flush_stop_wanting(struct bio *bio);

/* For a bio that has just been queued. */
static inline void flush_want_if_asked(struct block *b, struct bio *bio)
{
	if ((bio->opf & OPF_PREFLUSH) || bio_op(bio) == BLOCK_FLUSH)
		flush_want(b, bio);
}

/* Makes the waiting bios members of a new flush request. */
void flush_gather(struct block *b, struct request *rq);

void flush_done(struct block *b, struct request *rq);

/* Takes a completion of 0 bytes as the end of an empty bio. Returns false if none waits. */
bool flush_complete_empty(struct block *b, struct device_state *device, uint32_t error);

#endif

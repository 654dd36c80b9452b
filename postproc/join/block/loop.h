/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * loop.h - put the I/O of a loop device's backing file down to those who use the device.
 *
 * No event names the file. It is the one whose pages a kernel thread reads or dirties at the places
 * that the device has in flight. A write stays known after its end, until its pages are written
 * back. With direct I/O the device passes on its bios' own pages, which is unannounced.h's case.
 */
#ifndef JOIN_BLOCK_LOOP_H
#define JOIN_BLOCK_LOOP_H

#include "join/block/request_result.h"

/* For each new bio of a loop device, its requests, and a bio's end. */
void loop_on_queue(struct block *b, struct bio *bio);
void loop_on_issue(struct block *b, struct request *rq);
void loop_on_end(struct block *b, struct bio *bio);

void loop_on_page(struct block *b, const struct event *ev);

/* Takes a new bio that has its owners. Changes them where they only work for a loop device. */
void loop_reassign(struct block *b, struct bio *bio, const struct task *task);

/* Applies the cap, and stops waiting for backing files that have not shown for long. */
void loops_trim(struct block *b);
void loops_abandon(struct block *b);

#endif

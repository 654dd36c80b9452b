/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * bio_events.h - start a bio when it is queued, and end one whose own completion is announced.
 */
#ifndef JOIN_BLOCK_BIO_EVENTS_H
#define JOIN_BLOCK_BIO_EVENTS_H

#include "join/block/block_tables.h"

/* Each takes the event of its name, and the device that the event is on. */
void bio_on_queue(struct block *b, struct device_state *device, const struct event *ev);
void bio_on_request_remap(struct block *b, struct device_state *device, const struct event *ev);
void bio_on_hold(struct block *b, struct device_state *device, const struct event *ev);
void bio_on_remap(struct block *b, const struct event *ev);
void bio_on_get(struct block *b, struct device_state *device, const struct event *ev);
void bio_on_issue(struct block *b, struct device_state *device, const struct event *ev);
void bio_on_complete(struct block *b, struct device_state *device, const struct event *ev);

#endif

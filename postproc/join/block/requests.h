/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * requests.h - a request from issue to final completion.
 */
#ifndef JOIN_BLOCK_REQUESTS_H
#define JOIN_BLOCK_REQUESTS_H

#include "join/block/request_result.h"

/* The newest one in flight at this position, or NULL. */
struct request *request_at(const struct block *b, const struct device_state *device,
			   enum block_op op, uint64_t sector);

void request_on_issue(struct block *b, struct device_state *device, const struct event *ev);
void request_on_requeue(struct block *b, struct device_state *device, const struct event *ev);
void request_on_command(struct block *b, const struct event *ev);
void request_on_complete(struct block *b, struct device_state *device, const struct event *ev);

/* For a completion whose issue, or on a device without a queue whose bio, was not seen. */
void request_complete_unmatched(struct block *b, struct device_state *device,
				const struct event *ev);

void requests_trim(struct block *b);
void requests_abandon_all(struct block *b);

#endif

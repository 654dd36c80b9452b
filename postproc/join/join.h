/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * join.h - turn events in time order into operations with their causes.
 *
 * Memory follows the I/O in flight and capped tables, never the capture's length. Any sequence of
 * events is safe to feed.
 */
#ifndef JOIN_JOIN_H
#define JOIN_JOIN_H

#include "model/op.h"

/* Running totals of what the join could not put together. */
struct join_loss {
	/* These three are usual at a capture's edges. */
	uint64_t unmatched_completions; /* of calls and requests whose start was not seen */
	uint64_t incomplete_calls;
	uint64_t incomplete_requests;

	uint64_t evicted_operations; /* given up on because too many were in flight or held */
	uint64_t evicted_files;
	uint64_t evicted_threads;
	uint64_t evicted_ranges;
	uint64_t ignored_events; /* of devices past the limit */
};

/* The true values for a completion event, which by itself lacks some of them. */
struct completion {
	const struct device *device;
	uint64_t sector;
	uint32_t size_bytes;
	uint32_t done_bytes;
	uint32_t opf;
	bool has_ino; /* not where the file is unknown, or the request spans files */
	uint64_t ino;
};

typedef void join_consumer(void *context, const struct op *op);

struct join;

struct join *join_new(join_consumer *consume, void *context);

/* Calls the consumer for each operation that the event finishes. */
void join_event(struct join *j, const struct event *ev);

/* Hands over what is still in flight, as incomplete. */
void join_finish(struct join *j);

const struct join_loss *join_loss(const struct join *j);

/* Returns the device with this index, or NULL past the last. */
const struct device *join_device(const struct join *j, uint32_t index);

/* Describes the latest EVENT_RQ_COMPLETE or EVENT_BIO_COMPLETE; device is NULL if it was ignored.
 */
const struct completion *join_completion(const struct join *j);

/* Hands over nothing more. */
void join_free(struct join *j);

#endif

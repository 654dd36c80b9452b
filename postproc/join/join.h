/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * join.h - turn events in time order into operations with their causes.
 *
 * Memory follows the I/O in flight and capped tables, never the capture's length. Any sequence of
 * events is safe to feed.
 */
#ifndef JOIN_JOIN_H
#define JOIN_JOIN_H

#include "model/lookback.h"
#include "model/loss.h"
#include "model/op.h"

typedef void join_consumer(void *context, const struct op *op);

struct join;

struct join *join_new(join_consumer *consume, void *context);

/* Calls the consumer for each operation that the event finishes. */
void join_event(struct join *j, const struct event *ev);

/* Hands over what is still in flight, as incomplete. */
void join_finish(struct join *j);

/*
 * Shows each operation that is in flight and stuck at now_ns, as incomplete and without self.
 * now_ns is no later than the next event.
 */
void join_visit_stuck(struct join *j, uint64_t now_ns, join_consumer *visit, void *context);

/* What may go on for ever with no harm done, and so is left out unless it is asked for. */
enum pending {
	PENDING_LOCKS = 1 << 0, /* waits for file locks */
	PENDING_RUNS = 1 << 1,  /* pages outside any call, whose thread has not moved on */
};

/*
 * When the oldest thing began that has yet to be handed over, or that others may yet wait for; or
 * else the present. Calls on pseudo files never count. also is of enum pending.
 */
uint64_t join_oldest_ns(const struct join *j, unsigned also);

/* Whether any of these bytes are still to be written for the run of pages with this id. */
bool join_is_dirty(const struct join *j, const struct file_id *id, struct extent bytes,
		   uint64_t run_id);

/* Marks a time, and returns how far back the stretch since the last mark reaches. */
struct lookback join_mark(struct join *j, uint64_t time_ns);

uint64_t join_last_id(const struct join *j);
uint64_t join_event_count(const struct join *j); /* by which some are handed over */

/*
 * For a pass that began in the middle. Goes on with the counts of a whole one, and no longer names
 * any operation so far as a cause. unseen_ids ascend, end with 0, and are borrowed.
 */
void join_renumber(struct join *j, uint64_t last_id, uint64_t event_count,
		   const uint64_t *unseen_ids);

/* Running totals of what the join could not put together. */
const struct loss *join_loss(const struct join *j);

/* Whether the capture has named any so far. */
bool join_knows_mounts(const struct join *j);

/* Likewise for threads' users, and with them their cgroups. */
bool join_knows_users(const struct join *j);

/* Returns the device with this index, or NULL past the last. */
const struct device *join_device(const struct join *j, uint32_t index);

/* Switches the next function on. It costs a walk over each request. */
void join_describe_completions(struct join *j);

/* Describes the latest completion event. Its device is NULL if the event was ignored. */
const struct completion *join_completion(const struct join *j);

/* Hands over nothing more. */
void join_free(struct join *j);

#endif

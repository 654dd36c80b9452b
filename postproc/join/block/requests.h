/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * requests.h - a request from issue to final completion, with the bios that it carries.
 */
#ifndef JOIN_BLOCK_REQUESTS_H
#define JOIN_BLOCK_REQUESTS_H

#include "join/block/pieces.h"

/* Some of a bio's bytes, in the request's order. bio is NULL for bytes whose bio was not seen. */
struct member {
	struct bio *bio;
	uint32_t bio_offset;
	uint32_t size_bytes;
	enum link link;
};

struct request {
	struct map_node node; /* by position */
	struct list age;
	struct device_state *device;
	struct ref *ref; /* made for its first clone */
	uint64_t id;
	uint64_t sector;
	enum block_op op;
	uint32_t opf;
	uint32_t size_bytes;
	uint32_t ended_bytes; /* completed so far, with or without an error */
	uint32_t done_bytes;
	uint32_t error;
	uint32_t requeues;
	bool bio_based;
	bool requeued;
	bool ends_twice; /* it has a flush before or after, and then completes again with 0 bytes */
	uint64_t stage_ns[STAGE_COUNT];
	struct vec members;
	struct member first_members[2];
};

struct requests {
	struct map by_position;
	struct list all; /* oldest first */
	struct pool pool;
	struct vec shares, divided; /* of the operation being built */
};

/* Makes it empty, at the event's position. */
void request_init(struct request *rq, struct device_state *device, const struct block_event *block);
void request_add_member(struct request *rq, struct bio *bio, uint32_t bio_offset,
			uint32_t size_bytes, enum link link);
void request_add_piece(struct request *rq, const struct piece *piece, enum link link);
void request_drop_members(struct join *j, struct request *rq);

/* Appends its shares, not held. */
void request_shares(const struct request *rq, struct vec *shares);

/* Sets what join_completion returns. */
void request_describe(struct join *j, const struct request *rq, uint64_t sector,
		      uint32_t size_bytes, uint32_t done_bytes);

/* As incomplete, if it has no completion time. */
void request_hand_over(struct join *j, const struct request *rq);

/* The newest one in flight at this position, or NULL. */
struct request *request_at(const struct join *j, const struct device_state *device,
			   enum block_op op, uint64_t sector);

void request_on_issue(struct join *j, struct device_state *device, const struct event *ev);
void request_on_requeue(struct join *j, struct device_state *device, const struct event *ev);
void request_on_complete(struct join *j, struct device_state *device, const struct event *ev);

/* For a completion whose issue, or on a device without a queue whose bio, was not seen. */
void request_complete_unmatched(struct join *j, struct device_state *device,
				const struct event *ev);

void requests_trim(struct join *j);
void requests_abandon_all(struct join *j);

#endif

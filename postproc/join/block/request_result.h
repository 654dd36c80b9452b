/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * request_result.h - a request with the bios that it carries, and the operation that it becomes.
 */
#ifndef JOIN_BLOCK_REQUEST_RESULT_H
#define JOIN_BLOCK_REQUEST_RESULT_H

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
	struct vec commands;
	struct vec members;
	struct member first_members[2];
};

/* Starts a request with no members, at the event's position. */
void request_init(struct request *rq, struct device_state *device, const struct block_event *block);
void request_add_member(struct request *rq, struct bio *bio, uint32_t bio_offset,
			uint32_t size_bytes, enum link link);
void request_add_piece(struct request *rq, const struct piece *piece, enum link link);
void request_drop_members(struct block *b, struct request *rq);

/* Makes a request of nothing but this bio, or of what of it no other request has taken. */
void request_of_bio(struct request *rq, struct bio *bio);

/* Appends the request's shares to the vector. They last only as long as its bios do. */
void request_shares(const struct request *rq, struct vec *shares);

/* Fills in b->completion for these bytes of the request, if b->describes_completions. */
void request_describe(struct block *b, const struct request *rq, uint64_t sector,
		      uint32_t size_bytes, uint32_t done_bytes);

/*
 * Fills in op for a request that is still in flight. Its shares cover all the bytes, and last until
 * the next request is peeked at, described or handed over.
 */
void request_peek(struct block *b, const struct request *rq, struct op *op);

/* Hands the request over as an operation, which is incomplete if it has no completion time. */
void request_hand_over(struct block *b, const struct request *rq);

#endif

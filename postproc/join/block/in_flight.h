/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * in_flight.h - look at the I/O that has not ended, and at how far down its stack it has come.
 *
 * Nothing here changes the join. Each function takes time in proportion to all that is in flight,
 * and what it shows is borrowed until the visitor returns.
 */
#ifndef JOIN_BLOCK_IN_FLIGHT_H
#define JOIN_BLOCK_IN_FLIGHT_H

#include "join/block/block_tables.h"

/* Where the unfinished part of some I/O is. */
struct block_place {
	const struct device *lowest; /* of the devices that hold a piece of it */
	bool issued;                 /* to that device's driver; or else it is only queued there */
};

typedef void block_wait_visitor(void *context, struct call_state *call, const struct wait *wait,
				struct block_place place);
typedef void block_op_visitor(void *context, const struct op *op, struct block_place place);

/* Visits an unfinished WAIT_BIO, which ends now, for each bio and each call that waits for it. */
void block_visit_waits(const struct block *b, block_wait_visitor *visit, void *context);

/*
 * Visits each issued request, and then each bio with what no request has taken of it, oldest first,
 * as the incomplete operation that it would be if it were given up now, without self or causes.
 * I/O that a stacked device has passed on is visited on every level.
 */
void block_visit_requests(struct block *b, block_op_visitor *visit, void *context);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * data_order.h - the calls of other threads that a call's names and bytes need before it.
 *
 * Calls must come in the order of their starts.
 */
#ifndef CHAKRA_DATA_ORDER_H
#define CHAKRA_DATA_ORDER_H

#include "base/vec.h"
#include "model/op.h"

/* A node that has been written, or none if node is 0. */
struct mark {
	uint64_t node, thread;
	uint64_t end_ns;
};

struct data_order;

struct data_order *data_order_new(void);

/* Adds to a vec of marks those that the call must follow. They may end after it starts. */
void data_order_find(struct data_order *d, const struct op *op, uint64_t thread,
		     struct vec *needed);

/* Then takes the call's own node, for later calls to follow. */
void data_order_note(struct data_order *d, const struct op *op, struct mark mark);

/* How often it forgot all calls, in order to stay within its memory. */
uint64_t data_order_forgotten(const struct data_order *d);

void data_order_free(struct data_order *d);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * handover.h - give operations to the consumer, each after all its causes.
 */
#ifndef JOIN_CORE_HANDOVER_H
#define JOIN_CORE_HANDOVER_H

#include "base/list.h"
#include "base/pool.h"
#include "base/vec.h"
#include "model/op.h"

typedef void op_consumer(void *context, const struct op *op);

/* Stands for an operation from its start until nothing points to it any more. */
struct ref {
	struct op_ref pub; /* id is 0 until the operation is handed over */
	uint32_t count;
	bool finished; /* it has been handed over, or is held */
	bool cancelled;
	uint64_t stamp;
	struct list held;        /* finished operations that wait for this one */
	struct call_state *call; /* the call, while it runs */
	struct run *run;         /* the page run, while it may grow and no call will end it */
};

struct handover {
	op_consumer *consume;
	void *context;
	uint64_t last_id;
	const uint64_t *unseen_ids; /* that are passed over; ascending, and ending with 0 */
	uint64_t trusted_id;        /* causes up to this one are not shown */
	uint64_t stamp;
	struct list held; /* oldest first */
	uint32_t held_count;
	struct list ready;
	struct vec causes; /* struct op_cause, of the operation being built */
	struct pool refs;
};

struct ref *ref_new(struct handover *h);
struct ref *ref_hold(struct ref *ref); /* this and ref_drop accept NULL */
void ref_drop(struct handover *h, struct ref *ref);

/* Says that the operation will never be handed over. Does nothing if it has finished. */
void ref_cancel(struct handover *h, struct ref *ref);

void handover_init(struct handover *h, op_consumer *consume, void *context);

/* Names a cause of the next operation. Named twice, it counts once, with its first link. */
void handover_cause(struct handover *h, struct ref *cause, enum link link);

/* Hands it over now, or a copy once its causes have been. self is NULL if nothing points to it. */
void handover_op(struct handover *h, struct op *op, struct ref *self);

/*
 * Hands over the oldest held operations, as unsure and without their unfinished causes, until
 * `keep` are left. Returns how many that were.
 */
uint64_t handover_force(struct handover *h, uint32_t keep);

/* When the oldest held operation began, or TIME_UNKNOWN. */
uint64_t handover_oldest_ns(const struct handover *h);

void handover_clear(struct handover *h);

#endif

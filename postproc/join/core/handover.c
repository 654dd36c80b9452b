/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * handover.c - hold operations back until their causes have gone.
 */
#include "join/core/handover.h"

#include "join/core/files.h"
#include "join/core/shares.h"
#include "join/core/threads.h"

/* A page run, request or RPC, which are all that have causes, with holds on what it points to. */
struct held {
	struct op op;
	struct ref *self;
	struct list age;
	struct list queue; /* on a cause, or ready */
	uint32_t gone;     /* this many of its first causes have been handed over */
	struct op_cause causes[];
	/* A request's shares follow, and then its commands. */
};

static struct ref *ref_of(const struct op_cause *cause)
{
	return container_of(cause->op, struct ref, pub);
}

struct ref *ref_new(struct handover *h)
{
	struct ref *ref = pool_get(&h->refs, sizeof(*ref));

	ref->count = 1;
	list_init(&ref->held);
	return ref;
}

struct ref *ref_hold(struct ref *ref)
{
	if (ref)
		ref->count++;
	return ref;
}

void ref_drop(struct handover *h, struct ref *ref)
{
	if (ref && --ref->count == 0)
		pool_put(&h->refs, ref);
}

void handover_init(struct handover *h, op_consumer *consume, void *context)
{
	static const uint64_t none;

	h->unseen_ids = &none;
	h->consume = consume;
	h->context = context;
	h->stamp = 1;
	list_init(&h->held);
	list_init(&h->ready);
}

static bool is_pending(const struct ref *ref)
{
	return !ref->pub.id && !ref->cancelled;
}

static void wake(struct handover *h, struct ref *ref)
{
	list_each (node, &ref->held)
		list_move_last(&h->ready, node);
}

/* Moves the causes that have been handed over to the front of the array, and shows only them. */
static void consume(struct handover *h, struct op *op, struct op_cause *causes, struct ref *self)
{
	struct op_ref unnamed = { 0 };
	uint32_t shown = 0;

	for (uint32_t i = 0; i < op->cause_count; i++) {
		struct op_cause cause = causes[i];

		if (cause.op->id > h->trusted_id) {
			causes[i] = causes[shown];
			causes[shown++] = cause;
		}
	}
	op->causes = causes;
	op->cause_count = shown;
	op->self = self ? &self->pub : &unnamed;
	for (; *h->unseen_ids == h->last_id + 1; h->unseen_ids++)
		h->last_id++;
	op->self->id = ++h->last_id;
	if (h->consume)
		h->consume(h->context, op);
	op->self = NULL;
	if (self)
		wake(h, self);
}

static void release(struct handover *h, struct held *held)
{
	uint32_t cause_count = held->op.cause_count;

	list_remove(&held->age);
	list_remove(&held->queue);
	h->held_count--;
	/* Its device may have turned out to be stacked meanwhile. */
	if (held->op.kind == OP_BLOCK)
		held->op.block.bottom = !held->op.block.device->stacked;
	consume(h, &held->op, held->causes, held->self);

	for (uint32_t i = 0; i < cause_count; i++)
		ref_drop(h, ref_of(&held->causes[i]));
	if (held->op.kind == OP_BLOCK)
		shares_drop(held->op.block.shares, held->op.block.share_count);
	process_drop(held->op.process);
	file_drop(held->op.file);
	ref_drop(h, held->self);
	free(held);
}

/* Queues it on its next unfinished cause, if it has one. */
static bool wait_for_cause(struct held *held)
{
	for (; held->gone < held->op.cause_count; held->gone++) {
		struct ref *cause = ref_of(&held->causes[held->gone]);

		if (is_pending(cause)) {
			list_move_last(&cause->held, &held->queue);
			return true;
		}
	}
	return false;
}

static void drain(struct handover *h)
{
	while (!list_empty(&h->ready)) {
		struct held *held = container_of(list_pop(&h->ready), struct held, queue);

		if (!wait_for_cause(held))
			release(h, held);
	}
}

void ref_cancel(struct handover *h, struct ref *ref)
{
	if (!ref || ref->finished)
		return;
	ref->cancelled = true;
	wake(h, ref);
	drain(h);
}

void handover_cause(struct handover *h, struct ref *cause, enum link link)
{
	if (cause->stamp == h->stamp)
		return;
	cause->stamp = h->stamp;
	*vec_push(&h->causes, struct op_cause) = (struct op_cause){ &cause->pub, link };
}

static void hold(struct handover *h, const struct op *op, const struct op_cause *causes,
		 struct ref *self)
{
	uint32_t share_count = op->kind == OP_BLOCK ? op->block.share_count : 0;
	size_t command_bytes =
		op->kind == OP_BLOCK ? op->block.command_count * sizeof(struct device_command) : 0;
	size_t size = sizeof(struct held) + op->cause_count * sizeof(*causes) +
		      share_count * sizeof(struct op_share);
	struct held *held = xmalloc(size + command_bytes);

	*held = (struct held){ .op = *op, .self = ref_hold(self) };
	for (uint32_t i = 0; i < op->cause_count; i++) {
		held->causes[i] = causes[i];
		ref_hold(ref_of(&causes[i]));
	}
	if (share_count) {
		held->op.block.shares = memcpy(held->causes + op->cause_count, op->block.shares,
					       share_count * sizeof(struct op_share));
		shares_hold(held->op.block.shares, share_count);
	}
	if (command_bytes)
		held->op.block.commands =
			memcpy((char *)held + size, op->block.commands, command_bytes);
	process_hold(op->process);
	file_hold(op->file);
	list_append(&h->held, &held->age);
	h->held_count++;
	list_append(&h->ready, &held->queue);
}

void handover_op(struct handover *h, struct op *op, struct ref *self)
{
	struct op_cause *causes = h->causes.items;
	bool pending = false;

	op->cause_count = h->causes.count;
	h->causes.count = 0;
	h->stamp++;
	if (self)
		self->finished = true;
	for (uint32_t i = 0; i < op->cause_count; i++)
		pending |= is_pending(ref_of(&causes[i]));
	if (pending)
		hold(h, op, causes, self);
	else
		consume(h, op, causes, self);
	if (!list_empty(&h->ready))
		drain(h);
}

uint64_t handover_force(struct handover *h, uint32_t keep)
{
	uint64_t forced = 0;

	for (; h->held_count > keep; forced++) {
		struct held *held = container_of(list_pop(&h->held), struct held, age);

		held->op.unsure = true;
		release(h, held);
		drain(h);
	}
	return forced;
}

uint64_t handover_oldest_ns(const struct handover *h)
{
	uint64_t oldest_ns = TIME_UNKNOWN;

	list_each (node, &h->held)
		oldest_ns = MIN(oldest_ns, container_of(node, struct held, age)->op.start_ns);
	return oldest_ns;
}

void handover_clear(struct handover *h)
{
	vec_free(&h->causes);
	pool_clear(&h->refs);
}

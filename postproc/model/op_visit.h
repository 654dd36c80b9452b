/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * op_visit.h - the one walk over everything that an operation points to.
 *
 * Holding, copying and anonymizing all go through it, so that none of them can forget a name.
 * Devices and stacks last as long as the join, and an op_ref holds no name, so none is visited.
 */
#ifndef MODEL_OP_VISIT_H
#define MODEL_OP_VISIT_H

#include "model/op.h"

/* Each function returns what is to stand in the place of its argument, which may be NULL. */
struct op_visitor {
	/* Returns items that may be written to. They are visited next. size_bytes is not 0. */
	void *(*array)(void *context, const void *items, size_t size_bytes);
	const struct process *(*process)(void *context, const struct process *process);
	const struct file *(*file)(void *context, const struct file *file);
	const char *(*path)(void *context, const char *path);
	const struct mount *(*mount)(void *context, const struct mount *mount); /* for op_visit */
};

/* Inline, since the join walks most requests with visitors that the compiler can see through. */
#define VISIT static inline __attribute__((always_inline))

VISIT void *op_visit_array(const void *items, size_t size_bytes, const struct op_visitor *v,
			   void *context)
{
	return size_bytes ? v->array(context, items, size_bytes) : NULL;
}

VISIT void sleep_visit(struct sleep_wait *sleep, const struct op_visitor *v, void *context)
{
	struct holder *holders =
		op_visit_array(sleep->holders, sleep->holder_count * sizeof(*holders), v, context);

	sleep->holders = holders;
	for (uint32_t i = 0; holders && i < sleep->holder_count; i++) {
		holders[i].process = v->process(context, holders[i].process);
		holders[i].path = v->path(context, holders[i].path);
	}
}

VISIT void wait_visit(struct wait *wait, const struct op_visitor *v, void *context)
{
	wait->holder = v->process(context, wait->holder);
	switch (wait->kind) {
	case WAIT_PLAIN:
		break;
	case WAIT_BIO:
		wait->bio.owner = v->process(context, wait->bio.owner);
		break;
	case WAIT_SLEEP:
		sleep_visit(&wait->sleep, v, context);
		break;
	}
}

VISIT const struct wait *waits_visit_all(const struct wait *items, uint32_t count,
					 const struct op_visitor *v, void *context)
{
	struct wait *waits = op_visit_array(items, count * sizeof(*waits), v, context);

	for (uint32_t i = 0; waits && i < count; i++)
		wait_visit(&waits[i], v, context);
	return waits;
}

VISIT void timing_visit(struct timing *timing, const struct op_visitor *v, void *context)
{
	timing->waits = waits_visit_all(timing->waits, timing->wait_count, v, context);
	timing->sleeps = waits_visit_all(timing->sleeps, timing->sleep_count, v, context);
}

VISIT void block_visit(struct op_block *block, const struct op_visitor *v, void *context)
{
	struct op_share *shares =
		op_visit_array(block->shares, block->share_count * sizeof(*shares), v, context);

	block->shares = shares;
	block->commands = op_visit_array(
		block->commands, block->command_count * sizeof(*block->commands), v, context);
	for (uint32_t i = 0; shares && i < block->share_count; i++) {
		shares[i].process = v->process(context, shares[i].process);
		shares[i].file = v->file(context, shares[i].file);
	}
}

VISIT void op_visit(struct op *op, const struct op_visitor *v, void *context)
{
	op->process = v->process(context, op->process);
	op->file = v->file(context, op->file);
	switch (op->kind) {
	case OP_CALL:
		op->call.path = v->path(context, op->call.path);
		op->call.second_path = v->path(context, op->call.second_path);
		op->call.mount = v->mount(context, op->call.mount);
		timing_visit(&op->call.timing, v, context);
		break;
	case OP_BLOCK:
		block_visit(&op->block, v, context);
		break;
	case OP_RENAME:
		op->old_path = v->path(context, op->old_path);
		break;
	case OP_RPC:
		op->rpc.mount = v->mount(context, op->rpc.mount);
		break;
	case OP_PAGE:
	case OP_FAULT:
		break;
	}
}

#undef VISIT

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * op.c - the names and properties of the values of op.h's enums.
 */
#include "model/op.h"

const char *link_name(enum link link)
{
	return link == LINK_EXACT ? "exact" : "inferred";
}

#define CLASS_INFO(id, ...) [CLASS_##id] = { __VA_ARGS__ },
static const struct {
	const char *name;
	bool follows_calls;
} classes[] = { CLASS_TABLE(CLASS_INFO) };

#define BLOCK_OP_INFO(id, ...) [BLOCK_##id] = { __VA_ARGS__ },
static const struct {
	const char *name;
	enum direction direction;
} block_ops[] = { BLOCK_OP_TABLE(BLOCK_OP_INFO) };

const char *io_class_name(enum io_class io_class)
{
	return classes[io_class].name;
}

bool io_class_follows_calls(enum io_class io_class)
{
	return classes[io_class].follows_calls;
}

const char *block_op_name(enum block_op op)
{
	return block_ops[op].name;
}

enum direction block_op_direction(enum block_op op)
{
	return block_ops[op].direction;
}

const struct wait *timing_longest_sleep(const struct timing *timing, enum reason reason)
{
	const struct wait *longest = NULL;

	for (uint32_t i = 0; i < timing->sleep_count; i++) {
		const struct wait *wait = &timing->sleeps[i];

		if (wait->reason == reason && (!longest || wait->sleep.ns > longest->sleep.ns))
			longest = wait;
	}
	return longest;
}

const struct process *sleep_culprit(const struct sleep_wait *sleep)
{
	for (uint32_t i = 0; i < sleep->holder_count; i++) {
		if (!(sleep->holders[i].process->flags & THREAD_KERNEL))
			return sleep->holders[i].process;
	}
	return NULL;
}

const struct command_result *op_block_trouble(const struct op_block *block)
{
	const struct command_result *routine = NULL;

	for (uint32_t i = 0; i < block->command_count; i++) {
		const struct command_result *command = &block->commands[i].result;

		if (command_is_routine(command))
			routine = command;
		else if (command_failed(command))
			return command;
	}
	return routine;
}

const char *op_verb(const struct op *op)
{
	if (op->kind == OP_RPC)
		return op->rpc.request.procedure;
	return op->kind == OP_CALL ? io_op_name(op->call.op) : block_op_name(op->block.op);
}

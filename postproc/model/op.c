/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * op.c - what outputs call the values of op.h's enums.
 */
#include "model/op.h"

const char *link_name(enum link link)
{
	return link == LINK_EXACT ? "exact" : "inferred";
}

const char *io_class_name(enum io_class io_class)
{
	static const char *const names[CLASS_COUNT] = { "syscall",  "writeback", "journal",
							"metadata", "mmap",      "swap",
							"tracer",   "unknown" };

	return names[io_class];
}

const char *part_name(enum part part)
{
	static const char *const names[PART_COUNT] = { "throttled", "flush",  "journal",
						       "data",      "queued", "other" };

	return names[part];
}

const char *block_op_name(enum block_op op)
{
	static const char *const names[BLOCK_OP_COUNT] = { "read", "write", "flush", "discard",
							   "other" };

	return names[op];
}

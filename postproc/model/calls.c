/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * calls.c - the rows of the table of calls.
 */
#include "model/calls.h"

/* A number that is used twice, or that leaves a hole, does not compile. */
#pragma GCC diagnostic error "-Woverride-init"

#define IO_OP_INFO(id, number, ...) [IO_##id] = { __VA_ARGS__ },
const struct io_op_info io_op_infos[IO_OP_COUNT] = { IO_OP_TABLE(IO_OP_INFO) };

#define CALL_INFO(id, number, text, kind, fs_op, ...)                                              \
	[CALL_##id] = { .name = (text), .op = (kind), __VA_ARGS__ },
const struct call_info call_infos[CALL_COUNT] = { CALL_TABLE(CALL_INFO) };

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * operators.h - what a profiled process's threads were doing: its operators, nested by their times.
 */
#ifndef TRAINING_OPERATORS_H
#define TRAINING_OPERATORS_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define OPERATOR_LIMIT (1U << 24)

/* Any event of a thread that has a duration: an annotation, or a Python frame, is one too. */
struct torch_op {
	uint64_t start_ns, end_ns; /* wall time */
	uint64_t rf_id;            /* the rf_id of its node in a graph; 0 if unknown */
	const struct torch_op *parent;
	uint32_t pid, tid;
	uint32_t name_hash;
	bool waits_for_workers;
};

/* Keeps those of one process, sorts them by thread and start, and finds their parents. */
void operators_arrange(GArray *operators, uint32_t pid);

/* The thread's last that had begun by then, or NULL. */
const struct torch_op *operators_latest(const GArray *operators, uint32_t tid, uint64_t wall_ns);

/* The innermost that the thread was in, or NULL. */
const struct torch_op *operators_at(const GArray *operators, uint32_t tid, uint64_t wall_ns);

/* Whether one of the thread's begins or ends inside this time, as none can during a call. */
bool operators_cross(const GArray *operators, uint32_t tid, uint64_t start_ns, uint64_t end_ns);

#endif

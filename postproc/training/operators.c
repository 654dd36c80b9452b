/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * operators.c - sort operators, and search them by thread and time.
 */
#include "training/operators.h"

static int compare_operators(const void *a, const void *b)
{
	const struct torch_op *x = a, *y = b;

	if (x->tid != y->tid)
		return x->tid < y->tid ? -1 : 1;
	if (x->start_ns != y->start_ns)
		return x->start_ns < y->start_ns ? -1 : 1;
	if (x->end_ns != y->end_ns)
		return x->end_ns > y->end_ns ? -1 : 1;
	return (x->rf_id > y->rf_id) - (x->rf_id < y->rf_id);
}

static const struct torch_op *still_running(const struct torch_op *op, uint64_t wall_ns)
{
	while (op && op->end_ns <= wall_ns)
		op = op->parent;
	return op;
}

void operators_arrange(GArray *operators, uint32_t pid)
{
	struct torch_op *all = (struct torch_op *)(void *)operators->data;
	guint kept = 0;

	for (guint i = 0; i < operators->len; i++)
		if (all[i].pid == pid)
			all[kept++] = all[i];
	g_array_set_size(operators, kept);
	g_array_sort(operators, compare_operators);
	for (guint i = 1; i < kept; i++)
		if (all[i - 1].tid == all[i].tid)
			all[i].parent = still_running(&all[i - 1], all[i].start_ns);
}

const struct torch_op *operators_latest(const GArray *operators, uint32_t tid, uint64_t wall_ns)
{
	const struct torch_op *all = (const struct torch_op *)(void *)operators->data;
	size_t low = 0, high = operators->len;

	while (low < high) {
		size_t middle = low + (high - low) / 2;
		const struct torch_op *op = &all[middle];

		if (op->tid < tid || (op->tid == tid && op->start_ns <= wall_ns))
			low = middle + 1;
		else
			high = middle;
	}
	return low && all[low - 1].tid == tid ? &all[low - 1] : NULL;
}

const struct torch_op *operators_at(const GArray *operators, uint32_t tid, uint64_t wall_ns)
{
	return still_running(operators_latest(operators, tid, wall_ns), wall_ns);
}

bool operators_cross(const GArray *operators, uint32_t tid, uint64_t start_ns, uint64_t end_ns)
{
	const struct torch_op *latest = operators_latest(operators, tid, MAX(end_ns, 1) - 1);
	const struct torch_op *around = still_running(latest, start_ns);

	return around && (around->start_ns > start_ns || around->end_ns < end_ns);
}

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * mount_rows.c - the totals' rows of mounts, each with its RPCs by kind.
 */
#include "summary/mount_rows.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "model/cap_table.h"

static void free_rpcs(void *pointer)
{
	struct rpc_totals *sum = pointer;

	histogram_clear(&sum->backlog_ns);
	histogram_clear(&sum->round_trip_ns);
	histogram_clear(&sum->total_ns);
	free(sum);
}

static void free_row(void *pointer)
{
	struct mount_totals *row = pointer;

	if (!row)
		return;
	g_ptr_array_unref(row->rpcs);
	g_free(row->path);
	g_free(row->source);
	free(row);
}

GPtrArray *mount_rows_new(void)
{
	return g_ptr_array_new_with_free_func(free_row);
}

struct mount_totals *mount_rows_find(GPtrArray *rows, const struct mount *mount)
{
	uint32_t slot = mount ? mount->index + 1 : 0;
	struct mount_totals *row;

	if (slot >= rows->len)
		g_ptr_array_set_size(rows, slot + 1);
	row = rows->pdata[slot];
	if (!row) {
		row = rows->pdata[slot] = xcalloc(1, sizeof(*row));
		row->slot = slot;
		row->rpcs = g_ptr_array_new_with_free_func(free_rpcs);
	}
	if (mount && (!row->path || strcmp(row->path, mount->path) != 0)) {
		g_free(row->path);
		g_free(row->source);
		row->path = g_strdup(mount->path);
		row->source = g_strdup(mount->source);
		memcpy(row->fs_type, mount->fs_type, sizeof(row->fs_type));
	}
	return row;
}

static struct rpc_totals *find_rpcs(struct mount_totals *row, const char *procedure)
{
	struct rpc_totals *sum;

	for (size_t i = 0; i < row->rpcs->len; i++) {
		sum = row->rpcs->pdata[i];
		if (strcmp(sum->procedure, procedure) == 0)
			return sum;
	}
	if (row->rpcs->len == MAX_PROCEDURES)
		return NULL;
	sum = xcalloc(1, sizeof(*sum));
	g_strlcpy(sum->procedure, procedure, sizeof(sum->procedure));
	g_ptr_array_add(row->rpcs, sum);
	return sum;
}

bool mount_rows_add_rpc(struct mount_totals *row, const struct op *op)
{
	const struct rpc_reply *reply = &op->rpc.reply;
	struct rpc_totals *sum = find_rpcs(row, op->rpc.request.procedure);

	if (!sum)
		return false;
	if (op->incomplete) {
		sum->incomplete++;
		return true;
	}
	sum->count++;
	sum->bytes += reply->done_bytes;
	sum->errors += reply->status != 0;
	sum->retransmissions += op_rpc_retransmissions(&op->rpc);
	histogram_add(&sum->backlog_ns, MIN(reply->backlog_ns, op->end_ns - op->start_ns));
	histogram_add(&sum->round_trip_ns, MIN(reply->round_trip_ns, op->end_ns - op->start_ns));
	histogram_add(&sum->total_ns, op->end_ns - op->start_ns);
	return true;
}

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

static int compare_rpcs(const void *left, const void *right)
{
	const struct rpc_totals *a = *(void *const *)left, *b = *(void *const *)right;
	int order = ORDER(b->total_ns.sum, a->total_ns.sum);

	return order ? order : strcmp(a->procedure, b->procedure);
}

/* The row of no mount comes after all others, and empty slots after that. */
static int compare_rows(const void *left, const void *right)
{
	const struct mount_totals *a = *(void *const *)left, *b = *(void *const *)right;
	int order;

	if (!a || !b)
		return ORDER(!a, !b);
	order = ORDER(!a->slot, !b->slot);
	order = order ? order : ORDER(io_totals_weight(&b->io), io_totals_weight(&a->io));
	return order ? order : ORDER(a->slot, b->slot);
}

void mount_rows_sort(GPtrArray *rows)
{
	size_t count = 0;

	g_ptr_array_sort(rows, compare_rows);
	for (; count < rows->len && rows->pdata[count]; count++)
		g_ptr_array_sort(((struct mount_totals *)rows->pdata[count])->rpcs, compare_rpcs);
	g_ptr_array_set_size(rows, count);
}

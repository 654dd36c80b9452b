/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * watchers.c - a grid for each size of call, in which a call is filed under the cell of its start.
 *
 * Most calls end before any bio does. So a call is only put on a list, and filed when a search
 * meets many.
 */
#include "join/task/watchers.h"

#define FEW 8U

static uint64_t cell_key(const struct file *file, unsigned level, uint64_t cell)
{
	return map_mix(map_mix((uintptr_t)file, level), cell);
}

void watchers_remove(struct tasks *t, struct call_state *call)
{
	list_remove(&call->watch);
	if (call->cell.link) {
		struct cached_file *file = cached_file(call->watched);

		map_remove(&t->cells, &call->cell);
		if (--file->call_count == 0)
			file->call_levels = 0;
	}
	file_drop(g_steal_pointer(&call->watched));
}

void watchers_add(struct tasks *t, struct call_state *call, const struct file *file)
{
	file_hold(file);
	if (call->watched)
		watchers_remove(t, call);
	call->watched = file;
	list_append(&cached_file(file)->new_calls, &call->watch);
}

/* A cell of its level is as large as the call, so the call ends in that cell or the next. */
static void file_call(struct tasks *t, struct cached_file *file, struct call_state *call)
{
	struct extent bytes = call->sync_bytes;
	unsigned level;

	if (call->op.call.op != IO_SYNC) {
		struct extent own = extent_round(call_bytes(call), t->core->page_size);

		bytes.start = call->syncs ? MIN(bytes.start, own.start) : own.start;
		bytes.end = MAX(bytes.end, own.end);
	}
	level = MIN(64 - __builtin_clzll(extent_size(bytes) | 0x7fff), 63);
	map_insert(&t->cells, &call->cell, cell_key(call->watched, level, bytes.start >> level));
	list_move_last(&file->calls, &call->watch);
	file->call_levels |= 1ULL << level;
	file->call_count++;
}

static void visit_all(const struct list *calls, watcher_visitor *visit, void *context)
{
	list_each (node, calls)
		visit(context, container_of(node, struct call_state, watch));
}

static bool is_short(const struct list *list)
{
	unsigned count = 0;

	list_each (node, list) {
		if (++count > FEW)
			return false;
	}
	return true;
}

void watchers_visit(struct tasks *t, const struct file *file, struct extent bytes,
		    watcher_visitor *visit, void *context)
{
	struct cached_file *cached = cached_file(file);

	if (is_short(&cached->new_calls)) {
		visit_all(&cached->new_calls, visit, context);
	} else {
		list_each (node, &cached->new_calls)
			file_call(t, cached, container_of(node, struct call_state, watch));
	}
	if (!cached->call_count)
		return;
	if (extent_size(bytes) >> __builtin_ctzll(cached->call_levels) > cached->call_count) {
		visit_all(&cached->calls, visit, context);
		return;
	}
	for (uint64_t levels = cached->call_levels; levels; levels &= levels - 1) {
		unsigned level = __builtin_ctzll(levels);

		for (uint64_t cell = MAX(bytes.start >> level, 1) - 1;
		     cell <= (bytes.end - 1) >> level; cell++) {
			struct map_node *node = map_find(&t->cells, cell_key(file, level, cell));

			for (; node; node = map_find_next(node))
				visit(context, container_of(node, struct call_state, cell));
		}
	}
}

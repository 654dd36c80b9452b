/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * call_result.c - work out a call's time and cache hits at its end.
 */
#include "join/task/call_result.h"

static void account_for_read(struct tasks *t, struct call_state *call)
{
	struct op_call *c = &call->op.call;
	struct extent got = extent_of(c->offset, (uint64_t)c->result);

	if (c->mode & MODE_DIRECT)
		return;
	if (call->op.unsure || c->offset == OFFSET_UNKNOWN ||
	    !(core_sees_reads_of(t->core, call->op.file) || (t->core->layers & LAYER_PAGE))) {
		c->cache_hit_bytes = BYTES_UNKNOWN;
	} else {
		stretches_sort(&call->misses);
		c->cache_hit_bytes = (uint64_t)c->result - stretches_cover(&call->misses, ~0U, got);
	}
	if (cached_file(call->op.file)->unread)
		c->readahead_used_bytes =
			ranges_remove(t->ranges, &cached_file(call->op.file)->unread,
				      extent_round(got, t->core->page_size));
}

static void account_for_time(struct tasks *t, struct call_state *call)
{
	call->op.end_ns = t->core->now_ns;
	call_end_pause(call, t->core->now_ns);
	wait_queue_leave(call, t->core->now_ns);
	call->op.unsure |= call->waits.overflowed;
	wait_log_divide(&call->waits, (struct extent){ call->op.start_ns, call->op.end_ns },
			&call->op.call.timing);
}

static void hand_over_second(struct tasks *t, struct call_state *second)
{
	const struct call_state *first = second->first;
	struct timing *timing = &second->op.call.timing;

	second->op.end_ns = first->op.end_ns;
	second->op.incomplete = first->op.incomplete;
	second->op.unsure = first->op.unsure;
	second->op.call.result = first->op.call.result;
	second->op.call.previous = &ref_hold(first->ref)->pub;
	*timing = first->op.call.timing;
	timing->foreign_wait_ns = timing->wait_count = timing->waits_omitted = 0;
	handover_op(&t->core->handover, &second->op, second->ref);
}

static void free_half(struct tasks *t, struct call_state *call)
{
	call->ref->call = NULL;
	ref_cancel(&t->core->handover, call->ref);
	runs_end(t->core, &call->runs);
	wait_queue_leave(call, t->core->now_ns);
	list_remove(&call->watch);
	file_drop(call->watched);
	stretches_free(&call->misses, call->waits.room);
	wait_log_clear(&call->waits);
	if (call->op.call.previous)
		ref_drop(&t->core->handover, container_of(call->op.call.previous, struct ref, pub));
	path_drop(call->op.call.path);
	file_drop(call->op.file);
	process_drop(call->op.process);
	ref_drop(&t->core->handover, call->ref);
	pool_put(&t->pool, call);
}

void call_discard(struct tasks *t, struct call_state *call)
{
	if (call->task)
		call->task->call = NULL;
	list_remove(&call->age);
	map_remove(&t->async, &call->node);
	t->call_count--;
	if (call->second)
		free_half(t, call->second);
	free_half(t, call);
}

void call_finish(struct tasks *t, struct call_state *call, int64_t result)
{
	struct op_call *c = &call->op.call;

	c->result = result;
	if (call->second)
		wait_queue_leave(call->second, t->core->now_ns);
	account_for_time(t, call);
	if (c->op == IO_READ && result > 0 && call->op.file)
		account_for_read(t, call);
	if (!c->path && call->op.file)
		c->path = path_hold(call->op.file->path);

	handover_op(&t->core->handover, &call->op, call->ref);
	if (call->second)
		hand_over_second(t, call->second);
	if (call->task) {
		ref_drop(&t->core->handover, call->task->previous);
		call->task->previous = ref_hold(call->second ? call->second->ref : call->ref);
	}
	call_discard(t, call);
}

void call_abandon(struct tasks *t, struct call_state *call)
{
	call->op.incomplete = true;
	t->core->loss.counts[LOSS_INCOMPLETE_CALLS]++;
	call_finish(t, call, 0);
}

uint64_t calls_abandon_oldest(struct tasks *t, uint32_t keep)
{
	uint64_t abandoned = 0;

	for (; t->call_count > keep; abandoned++)
		call_abandon(t, container_of(list_pop(&t->calls), struct call_state, age));
	return abandoned;
}

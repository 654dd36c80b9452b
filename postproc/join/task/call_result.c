/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * call_result.c - collect what a call waits for, and turn it into an operation at its end.
 */
#include "join/state.h"

static void add_span(struct join *j, struct call_state *call, unsigned kind, struct extent extent)
{
	/* A stream of bios adds a few kinds in turn, each mostly touching the last of its kind. */
	uint32_t oldest = call->spans.count > PART_COUNT ? call->spans.count - PART_COUNT : 0;

	if (!extent_size(extent))
		return;
	for (uint32_t i = call->spans.count; i-- > oldest;) {
		struct span *span = vec_at(&call->spans, struct span, i);

		if (span->kind == kind && span->extent.end >= extent.start &&
		    span->extent.start <= extent.end) {
			span->extent.start = MIN(span->extent.start, extent.start);
			span->extent.end = MAX(span->extent.end, extent.end);
			return;
		}
	}
	if (j->calls.span_count == MAX_SPANS) {
		call->op.unsure = true;
		return;
	}
	j->calls.span_count++;
	*vec_push(&call->spans, struct span) = (struct span){ extent, kind };
}

void call_add_span(struct join *j, struct call_state *call, unsigned kind, struct extent time)
{
	add_span(j, call->first, kind, time);
}

void call_add_miss(struct join *j, struct call_state *call, struct extent bytes)
{
	if (call->op.call.op == IO_READ)
		add_span(j, call, SPAN_MISS, bytes);
}

void call_add_wait(struct call_state *call, const struct op_wait *wait)
{
	struct vec *waits = &call->first->waits;
	struct op_wait *slot;

	if (waits->count == MAX_WAITS) {
		call->first->op.call.waits_omitted++;
		return;
	}
	slot = vec_push(waits, struct op_wait);
	for (; slot != waits->items && slot[-1].queue_ns > wait->queue_ns; slot--)
		slot[0] = slot[-1];
	*slot = *wait;
	process_hold(wait->process);
	process_hold(wait->ahead_process);
}

static void account_for_read(struct join *j, struct call_state *call)
{
	struct op_call *c = &call->op.call;
	struct extent got = extent_of(c->offset, (uint64_t)c->result);

	if (c->mode & MODE_DIRECT)
		return;
	if (call->op.unsure || c->offset == OFFSET_UNKNOWN ||
	    !(join_sees_reads_of(j, call->op.file) || (j->layers & LAYER_PAGE))) {
		c->cache_hit_bytes = BYTES_UNKNOWN;
	} else {
		c->cache_hit_bytes =
			(uint64_t)c->result - spans_cover(call->spans.items, call->spans.count,
							  SPAN_MISS, SPAN_MISS, got);
	}
	if (file_state(call->op.file)->unread)
		c->readahead_used_bytes = ranges_remove(j, &file_state(call->op.file)->unread,
							extent_round(got, j->page_size));
}

static void account_for_time(struct join *j, struct call_state *call)
{
	struct op_call *c = &call->op.call;
	struct extent time = { call->op.start_ns, j->now_ns };

	call_end_pause(j, call);
	commit_stop_waiting(j, call);
	spans_sort(call->spans.items, call->spans.count);
	spans_break_down(call->spans.items, call->spans.count, time, c->breakdown_ns);
	c->foreign_wait_ns =
		spans_cover(call->spans.items, call->spans.count, SPAN_FOREIGN, SPAN_FOREIGN, time);
	c->waits = call->waits.items;
	c->wait_count = call->waits.count;
	call->op.end_ns = j->now_ns;
}

static void hand_over_second(struct join *j, struct call_state *second)
{
	const struct call_state *first = second->first;

	second->op.end_ns = first->op.end_ns;
	second->op.incomplete = first->op.incomplete;
	second->op.unsure = first->op.unsure;
	second->op.call.result = first->op.call.result;
	second->op.call.previous = &ref_hold(first->ref)->pub;
	memcpy(second->op.call.breakdown_ns, first->op.call.breakdown_ns,
	       sizeof(first->op.call.breakdown_ns));
	handover_op(j, &second->op, second->ref);
}

static void free_half(struct join *j, struct call_state *call)
{
	call->ref->call = NULL;
	ref_cancel(j, call->ref);
	runs_end(j, &call->runs);
	commit_stop_waiting(j, call);
	list_remove(&call->watch);
	file_drop(call->watched);
	for (uint32_t i = 0; i < call->waits.count; i++) {
		process_drop(vec_at(&call->waits, struct op_wait, i)->process);
		process_drop(vec_at(&call->waits, struct op_wait, i)->ahead_process);
	}
	j->calls.span_count -= call->spans.count;
	vec_free(&call->waits);
	vec_free(&call->spans);
	if (call->op.call.previous)
		ref_drop(j, container_of(call->op.call.previous, struct ref, pub));
	path_drop(call->op.call.path);
	file_drop(call->op.file);
	process_drop(call->op.process);
	ref_drop(j, call->ref);
	pool_put(&j->calls.pool, call);
}

void call_discard(struct join *j, struct call_state *call)
{
	if (call->thread)
		call->thread->call = NULL;
	list_remove(&call->age);
	map_remove(&j->calls.async, &call->node);
	j->calls.count--;
	if (call->second)
		free_half(j, call->second);
	free_half(j, call);
}

void call_finish(struct join *j, struct call_state *call, int64_t result)
{
	struct op_call *c = &call->op.call;

	c->result = result;
	if (call->second)
		commit_stop_waiting(j, call->second);
	account_for_time(j, call);
	if (c->op == IO_READ && result > 0 && call->op.file)
		account_for_read(j, call);
	if (!c->path && call->op.file)
		c->path = path_hold(call->op.file->path);

	handover_op(j, &call->op, call->ref);
	if (call->second)
		hand_over_second(j, call->second);
	if (call->thread) {
		ref_drop(j, call->thread->previous);
		call->thread->previous = ref_hold(call->second ? call->second->ref : call->ref);
	}
	call_discard(j, call);
}

void call_abandon(struct join *j, struct call_state *call)
{
	call->op.incomplete = true;
	j->loss.incomplete_calls++;
	call_finish(j, call, 0);
}

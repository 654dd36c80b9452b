/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * call_result.c - work out a call's time at its end, and hand it over.
 */
#include "join/task/call_result.h"

#include "join/task/cache_hits.h"
#include "join/task/watchers.h"

static void account_for_time(struct tasks *t, struct call_state *call)
{
	bool ran =
		t->core->follows_threads && call->task && !call->op.incomplete && !call->op.unsure;

	if (call->lingers && !call->op.incomplete)
		call->op.end_ns = MAX(call->op.end_ns, call->waits.settled_ns);
	else
		call->op.end_ns = t->core->now_ns;
	call_end_pause(call, t->core->now_ns);
	wait_queue_leave(call, t->core->now_ns);
	if (call->waits.overflowed) {
		call->op.unsure = true;
		core_cap_hit(t->core, CAP_STRETCHES);
	}
	wait_log_divide(&call->waits, (struct extent){ call->op.start_ns, call->op.end_ns }, ran);
}

/* An open that never got a file, and did no I/O, waits for the other end of a FIFO as a rule. */
static bool is_pseudo(const struct op *op)
{
	const struct op_call *c = &op->call;
	const uint64_t *ns = c->timing.reasons_ns;

	if (op->file)
		return op->file->fs == FS_PSEUDO;
	if (c->op != IO_OPEN)
		return c->op == IO_METADATA && fs_path_is_pseudo(c->path);
	return fs_path_is_pseudo(c->path) ||
	       ((op->incomplete || op_call_interrupted(c)) &&
		ns[REASON_UNEXPLAINED] + ns[REASON_CPU] + ns[REASON_CPU_WAIT] ==
			op->end_ns - op->start_ns);
}

static void hand_over_second(struct tasks *t, struct call_state *second)
{
	const struct call_state *first = second->first;
	struct timing *timing = &second->op.call.timing;

	second->op.end_ns = first->op.end_ns;
	second->op.incomplete = first->op.incomplete;
	second->op.unsure = first->op.unsure;
	second->op.call.pseudo = is_pseudo(&second->op);
	second->op.call.result = first->op.call.result;
	second->op.call.previous = &ref_hold(first->ref)->pub;
	*timing = first->op.call.timing;
	timing->foreign_wait_ns = timing->wait_count = timing->waits_omitted = timing->sleep_count =
		0;
	handover_op(&t->core->handover, &second->op, second->ref);
}

static void free_half(struct tasks *t, struct call_state *call)
{
	call->ref->call = NULL;
	ref_cancel(&t->core->handover, call->ref);
	runs_end(t->core, &call->runs);
	wait_queue_leave(call, t->core->now_ns);
	watchers_remove(t, call);
	stretches_free(&call->misses, call->waits.room);
	wait_log_clear(&call->waits);
	if (call->op.call.previous)
		ref_drop(&t->core->handover, container_of(call->op.call.previous, struct ref, pub));
	path_drop(call->op.call.path);
	path_drop(call->op.call.second_path);
	process_drop(call->ahead);
	file_drop(call->op.file);
	process_drop(call->op.process);
	ref_drop(&t->core->handover, call->ref);
	pool_put(&t->pool, call);
}

void call_drop_fault(struct tasks *t, struct call_state *call)
{
	if (call->fault)
		free_half(t, g_steal_pointer(&call->fault));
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
	call_drop_fault(t, call);
	free_half(t, call);
}

static void take_result(struct tasks *t, struct call_state *call, int64_t result)
{
	call->op.call.result = result;
	if (call->second)
		wait_queue_leave(call->second, t->core->now_ns);
	if (call->waits.overflowed)
		call->op.unsure = true;
	if (call->op.call.op == IO_READ && result > 0 && call->op.file)
		cache_hits_count(t, call);
}

void call_linger(struct tasks *t, struct call_state *call, int64_t result)
{
	take_result(t, call, result);
	call_end_pause(call, t->core->now_ns);
	wait_queue_leave(call, t->core->now_ns);
	call_drop_fault(t, call);
	for (struct call_state *half = call; half; half = half->second) {
		runs_end(t->core, &half->runs);
		watchers_remove(t, half);
		half->syncs = false;
	}
	call->op.end_ns = t->core->now_ns;
	call->lingers = true;
}

static void hand_over(struct tasks *t, struct call_state *call)
{
	struct op_call *c = &call->op.call;

	account_for_time(t, call);
	if (!c->path && call->op.file)
		c->path = path_hold(call->op.file->path);
	c->pseudo = is_pseudo(&call->op);

	handover_op(&t->core->handover, &call->op, call->ref);
	if (call->second)
		hand_over_second(t, call->second);
	if (call->task) {
		ref_drop(&t->core->handover, call->task->previous);
		call->task->previous = ref_hold(call->second ? call->second->ref : call->ref);
	}
	call_discard(t, call);
}

void call_finish(struct tasks *t, struct call_state *call, int64_t result)
{
	take_result(t, call, result);
	hand_over(t, call);
}

void call_abandon(struct tasks *t, struct call_state *call)
{
	if (!call_goes_on(call)) {
		/* A fault that never slept took about as long as any touch of memory may. */
		if (call_is_fault(call) && !call->waits.slept)
			call_discard(t, call);
		else
			hand_over(t, call);
		return;
	}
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

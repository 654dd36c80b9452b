/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * wait_queue.c - keep waiters in order of arrival.
 */
#include "join/task/wait_queue.h"

struct wait_queue *wait_queue_hold(struct wait_queue *queue)
{
	if (queue)
		queue->count++;
	return queue;
}

void wait_queue_drop(struct wait_queue *queue)
{
	if (queue && --queue->count == 0)
		free(queue);
}

void wait_queue_charge(struct call_state *call, uint64_t now_ns)
{
	call_add_wait(call, &(struct wait){ .time = { call->queued_ns, now_ns },
					    .reason = call->queue->reason,
					    .link = call->queue->link });
}

static void release(const struct waiter *waiter, uint64_t now_ns)
{
	process_drop(waiter->process);
	if (!waiter->call)
		return;
	if (waiter->call->queue->started)
		wait_queue_charge(waiter->call, now_ns);
	waiter->call->queue = NULL;
}

void wait_queue_release(struct wait_queue *queue, uint64_t now_ns)
{
	for (uint32_t i = 0; i < queue->waiters.count; i++)
		release(vec_at(&queue->waiters, struct waiter, i), now_ns);
	vec_free(&queue->waiters);
}

static void remove_waiter(struct call_state *call, uint64_t now_ns)
{
	struct vec *waiters = &call->queue->waiters;

	for (uint32_t i = 0; i < waiters->count; i++) {
		struct waiter *waiter = vec_at(waiters, struct waiter, i);

		if (waiter->call != call)
			continue;
		release(waiter, now_ns);
		memmove(waiter, waiter + 1, (--waiters->count - i) * sizeof(*waiter));
		return;
	}
}

void wait_queue_leave(struct call_state *call, uint64_t now_ns)
{
	if (call->queue)
		remove_waiter(call, now_ns);
}

bool wait_queue_enter(struct wait_queue *queue, struct waiter waiter, uint64_t now_ns)
{
	if (waiter.call) {
		if (waiter.call->queue == queue)
			return true;
		wait_queue_leave(waiter.call, now_ns);
	}
	if (queue->waiters.count == MAX_WAITERS)
		return false;
	process_hold(waiter.process);
	*vec_push(&queue->waiters, struct waiter) = waiter;
	if (waiter.call) {
		waiter.call->queue = queue;
		waiter.call->queued_ns = now_ns;
	}
	return true;
}

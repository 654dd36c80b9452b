/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * sleep_list.c - fold a sleep into a recent one with the same obstacle and holder.
 */
#include "join/task/sleep_list.h"

#include "join/core/files.h"
#include "join/core/threads.h"
#include "model/op_visit.h"

#define LISTED 48U
#define REMEMBERED 12U
#define RECENT 4U
#define BREAK_NS 20000000U /* between two of a thread's sleeps, that keeps them apart */

static void *copy_array(void *context, const void *items, size_t size_bytes)
{
	(void)context;
	return memcpy(xmalloc(size_bytes), items, size_bytes);
}

static void *same_array(void *context, const void *items, size_t size_bytes)
{
	(void)context;
	(void)size_bytes;
	return (void *)items;
}

static const struct process *hold_process(void *context, const struct process *process)
{
	(void)context;
	return process_hold(process);
}

static const struct process *drop_process(void *context, const struct process *process)
{
	(void)context;
	process_drop(process);
	return NULL;
}

static const char *hold_path(void *context, const char *path)
{
	(void)context;
	return path_hold(path);
}

static const char *drop_path(void *context, const char *path)
{
	(void)context;
	path_drop(path);
	return NULL;
}

void wait_hold(struct wait *wait)
{
	static const struct op_visitor holder = { copy_array, hold_process, NULL, hold_path, NULL };

	wait_visit(wait, &holder, NULL);
}

void wait_drop(struct wait *wait)
{
	static const struct op_visitor dropper = { same_array, drop_process, NULL, drop_path,
						   NULL };

	wait_visit(wait, &dropper, NULL);
	if (wait->kind == WAIT_SLEEP)
		free((void *)wait->sleep.holders);
}

static const struct process *nearest(const struct sleep_wait *sleep)
{
	return sleep->holder_count ? sleep->holders->process : NULL;
}

static bool are_alike(const struct sleep_wait *a, const struct sleep_wait *b)
{
	return a->obstacle == b->obstacle && nearest(a) == nearest(b) &&
	       sleep_culprit(a) == sleep_culprit(b) &&
	       (a->obstacle != OBSTACLE_UNKNOWN || a->stack == b->stack);
}

/* The details are those of a sleep that is longer than all before it together. */
static void fold(struct wait *into, const struct wait *sleep)
{
	struct wait sum = sleep->sleep.ns > into->sleep.ns ? *sleep : *into;

	sum.time = (struct extent){ into->time.start, sleep->time.end };
	sum.sleep.count = into->sleep.count + sleep->sleep.count;
	sum.sleep.ns = into->sleep.ns + sleep->sleep.ns;
	if (sleep->sleep.ns > into->sleep.ns) {
		wait_hold(&sum);
		wait_drop(into);
	}
	*into = sum;
}

static struct wait *find_recent(const struct vec *list, const struct wait *sleep, uint32_t count)
{
	for (uint32_t i = list->count; i-- > list->count - MIN(list->count, count);) {
		struct wait *old = vec_at(list, struct wait, i);

		if (are_alike(&old->sleep, &sleep->sleep))
			return old;
	}
	return NULL;
}

static void push(struct vec *list, const struct wait *sleep)
{
	struct wait *slot = vec_push(list, struct wait);

	*slot = *sleep;
	wait_hold(slot);
}

/* A full list still counts every sleep's time, to one with the same obstacle. */
void sleep_list_add(struct vec *list, const struct wait *sleep)
{
	struct wait *old = find_recent(list, sleep, list->count < LISTED ? RECENT : list->count);

	for (uint32_t i = list->count; !old && list->count >= LISTED && i-- > 0;) {
		if (vec_at(list, struct wait, i)->sleep.obstacle == sleep->sleep.obstacle)
			old = vec_at(list, struct wait, i);
	}
	if (old)
		fold(old, sleep);
	else
		push(list, sleep);
}

void sleep_list_remember(struct vec *list, const struct wait *sleep)
{
	struct wait *old = find_recent(list, sleep, RECENT);

	if (old && sleep->time.start - old->time.end < BREAK_NS) {
		fold(old, sleep);
		return;
	}
	if (list->count == REMEMBERED) {
		wait_drop(list->items);
		memmove(list->items, vec_at(list, struct wait, 1), --list->count * sizeof(*sleep));
	}
	push(list, sleep);
}

void sleep_list_clear(struct vec *list)
{
	for (uint32_t i = 0; i < list->count; i++)
		wait_drop(vec_at(list, struct wait, i));
	vec_free(list);
}

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * conveyor.c - three counts under one lock: the slots sent, begun and finished.
 *
 * It uses pthreads, since ThreadSanitizer cannot see GLib's locks.
 */
#include "base/conveyor.h"

#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

#include "base/alloc.h"

#define SPARE_SLOTS 3U /* the owner's, and two that even out the pace */

struct conveyor {
	struct conveyor_plan plan;
	char *slots;
	size_t slot_count;
	pthread_t *threads;
	unsigned thread_count;

	pthread_mutex_t lock;
	pthread_cond_t changed;
	uint64_t sent, begun, finished;
	bool closing;
};

static void *slot_at(const struct conveyor *c, uint64_t number)
{
	return c->slots + number % c->slot_count * c->plan.slot_bytes;
}

static void wait_for_finished(struct conveyor *c, uint64_t count)
{
	pthread_mutex_lock(&c->lock);
	while (c->finished < count)
		pthread_cond_wait(&c->changed, &c->lock);
	pthread_mutex_unlock(&c->lock);
}

static void count_one(struct conveyor *c, uint64_t *count)
{
	pthread_mutex_lock(&c->lock);
	++*count;
	pthread_mutex_unlock(&c->lock);
	pthread_cond_broadcast(&c->changed);
}

static void process(struct conveyor *c, uint64_t number)
{
	if (c->plan.work)
		c->plan.work(c->plan.context, slot_at(c, number));
	wait_for_finished(c, number);
	if (c->plan.finish)
		c->plan.finish(c->plan.context, slot_at(c, number));
	count_one(c, &c->finished);
}

static bool begin_one(struct conveyor *c, uint64_t *number)
{
	pthread_mutex_lock(&c->lock);
	while (c->begun == c->sent && !c->closing)
		pthread_cond_wait(&c->changed, &c->lock);

	bool found = c->begun < c->sent;

	*number = c->begun;
	c->begun += found;
	pthread_mutex_unlock(&c->lock);
	return found;
}

static void *serve(void *conveyor)
{
	for (uint64_t number; begin_one(conveyor, &number);)
		process(conveyor, number);
	return NULL;
}

struct conveyor *conveyor_new(struct conveyor_plan plan)
{
	struct conveyor *c = xcalloc(1, sizeof(*c));
	sigset_t all, before;

	c->plan = plan;
	c->threads = xcalloc(plan.threads + 1, sizeof(*c->threads));
	pthread_mutex_init(&c->lock, NULL);
	pthread_cond_init(&c->changed, NULL);
	/* Signals are the owner's. */
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &before);
	while (c->thread_count < plan.threads &&
	       pthread_create(&c->threads[c->thread_count], NULL, serve, c) == 0)
		c->thread_count++;
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	c->slot_count = c->thread_count ? c->thread_count + SPARE_SLOTS : 1;
	c->slots = xcalloc(c->slot_count, plan.slot_bytes);
	return c;
}

void *conveyor_slot(const struct conveyor *c)
{
	return slot_at(c, c->sent);
}

void *conveyor_send(struct conveyor *c)
{
	count_one(c, &c->sent);
	if (!c->thread_count)
		process(c, c->sent - 1);
	else if (c->sent >= c->slot_count)
		wait_for_finished(c, c->sent - c->slot_count + 1);
	return conveyor_slot(c);
}

void conveyor_drain(struct conveyor *c)
{
	wait_for_finished(c, c->sent);
}

void conveyor_free(struct conveyor *c)
{
	if (!c)
		return;
	pthread_mutex_lock(&c->lock);
	c->closing = true;
	pthread_mutex_unlock(&c->lock);
	pthread_cond_broadcast(&c->changed);
	for (unsigned i = 0; i < c->thread_count; i++)
		pthread_join(c->threads[i], NULL);
	for (size_t i = 0; c->plan.clear && i < c->slot_count; i++)
		c->plan.clear(slot_at(c, i));
	pthread_cond_destroy(&c->changed);
	pthread_mutex_destroy(&c->lock);
	free(c->slots);
	free(c->threads);
	free(c);
}

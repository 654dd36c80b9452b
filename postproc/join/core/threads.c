/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * threads.c - the tables of threads and processes.
 */
#include "join/core/threads.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "model/cap_table.h"

#define MAX_EXITED_THREADS 4096U /* that are kept for their last events */

/* A task still closes files after its exit event. Past this, its number is someone else's. */
#define EXIT_GRACE_NS 10000000000ULL

struct process_state {
	struct process pub;
	struct map_node node; /* in the table while it has threads and its pid is not reused */
	uint32_t count;
	uint32_t thread_count;
};

static struct process_state *state_of(const struct process *process)
{
	return container_of(process, struct process_state, pub);
}

const struct process *process_hold(const struct process *process)
{
	if (process)
		state_of(process)->count++;
	return process;
}

void process_drop(const struct process *process)
{
	while (process && --state_of(process)->count == 0) {
		struct process_state *state = state_of(process);

		process = process->parent;
		free(state);
	}
}

static struct process_state *find_process(struct threads *t, uint32_t pid)
{
	struct map_node *node = map_find(&t->processes, pid);

	return node ? container_of(node, struct process_state, node) : NULL;
}

static struct process *process_for_new_thread(struct threads *t, uint32_t pid)
{
	struct process_state *state = find_process(t, pid);

	if (!state) {
		state = xcalloc(1, sizeof(*state));
		state->pub.pid = pid;
		state->pub.serial = ++t->last_serial;
		map_insert(&t->processes, &state->node, pid);
	}
	state->count++;
	state->thread_count++;
	return &state->pub;
}

/* The first parent stays: an orphan still descends from whoever started it. */
static void adopt(struct threads *t, struct process *child, const struct process *parent)
{
	uint32_t ancestors = 0;

	if (child->parent)
		return;
	child->parent_pid = parent->pid;
	for (const struct process *p = parent; p; p = p->parent) {
		if (p == child)
			return;
		if (++ancestors > MAX_ANCESTORS) {
			t->lineages_cut++;
			return;
		}
	}
	child->parent = process_hold(parent);
}

void threads_init(struct threads *t, struct thread_user user)
{
	t->user = user;
	list_init(&t->alive);
	list_init(&t->exited);
}

struct thread *thread_find(struct threads *t, uint32_t tid)
{
	struct map_node *node = map_find(&t->by_tid, tid);

	return node ? container_of(node, struct thread, node) : NULL;
}

void thread_remove(struct threads *t, struct thread *thread)
{
	struct process_state *process = state_of(thread->process);

	t->user.forget(t->user.context, thread);
	if (--process->thread_count == 0)
		map_remove(&t->processes, &process->node);
	process_drop(thread->process);
	t->exited_count -= thread->exited;
	map_remove(&t->by_tid, &thread->node);
	list_remove(&thread->age);
	free(thread);
}

static struct thread *get_thread(struct threads *t, uint32_t tid, uint32_t pid, uint64_t now_ns)
{
	struct thread *thread = thread_find(t, tid);

	if (thread && (thread->process->pid != pid ||
		       (thread->exited && now_ns - thread->exit_ns > EXIT_GRACE_NS))) {
		thread_remove(t, thread);
		thread = NULL;
	}
	if (!thread) {
		thread = xcalloc(1, t->user.size);
		thread->tid = tid;
		thread->process = process_for_new_thread(t, pid);
		map_insert(&t->by_tid, &thread->node, tid);
	}
	if (!thread->exited)
		list_move_last(&t->alive, &thread->age);
	return thread;
}

struct thread *thread_of(struct threads *t, const struct event *ev)
{
	return get_thread(t, ev->tid, ev->pid, ev->time_ns);
}

static void set_comm(struct process *process, const char comm[16])
{
	if (comm[0])
		memcpy(process->comm, comm, sizeof(process->comm) - 1);
}

struct thread *thread_name(struct threads *t, const struct event *ev)
{
	struct thread *thread = thread_of(t, ev);
	struct process *process = thread->process;
	uint32_t parent_pid = ev->thread.parent_pid;

	thread->flags = process->flags = ev->thread.flags;
	if (ev->tid == ev->pid)
		set_comm(process, ev->thread.comm);
	set_comm(process, ev->thread.process_comm);
	process->namespace_pid = ev->thread.namespace_pid;

	/* A parent that does no I/O is still the root of a --pid filter, so it gets an entry. */
	if (parent_pid && parent_pid != ev->pid && parent_pid != ev->tid && !process->parent)
		adopt(t, process, get_thread(t, parent_pid, parent_pid, ev->time_ns)->process);
	return thread;
}

struct thread *thread_fork(struct threads *t, const struct thread *parent, const struct event *ev)
{
	struct thread *child = thread_find(t, ev->fork.tid);
	bool new_process = ev->fork.pid != ev->pid;

	if (child == parent)
		return NULL;
	if (child)
		thread_remove(t, child);
	if (new_process && ev->fork.tid == ev->fork.pid) {
		struct process_state *namesake = find_process(t, ev->fork.pid);

		if (namesake)
			map_remove(&t->processes, &namesake->node);
	}
	child = get_thread(t, ev->fork.tid, ev->fork.pid, ev->time_ns);
	child->flags = parent->flags;
	if (new_process) {
		set_comm(child->process, parent->process->comm);
		child->process->flags = parent->process->flags;
		adopt(t, child->process, parent->process);
	}
	return child;
}

void thread_exit(struct threads *t, struct thread *thread, uint64_t time_ns)
{
	thread->exited = true;
	thread->exit_ns = time_ns;
	t->exited_count++;
	list_move_last(&t->exited, &thread->age);
}

void thread_revive(struct threads *t, struct thread *thread)
{
	if (!thread->exited)
		return;
	thread->exited = false;
	t->exited_count--;
	list_move_last(&t->alive, &thread->age);
}

static void remove_first(struct threads *t, struct list *list)
{
	thread_remove(t, container_of(list_pop(list), struct thread, age));
}

uint64_t threads_trim(struct threads *t)
{
	uint64_t evicted = 0;

	while (t->exited_count > MAX_EXITED_THREADS)
		remove_first(t, &t->exited);
	for (; t->by_tid.count - t->exited_count > MAX_THREADS; evicted++)
		remove_first(t, &t->alive);
	return evicted;
}

void threads_clear(struct threads *t)
{

	while (!list_empty(&t->exited))
		remove_first(t, &t->exited);
	while (!list_empty(&t->alive))
		remove_first(t, &t->alive);
	map_clear(&t->by_tid);
	map_clear(&t->processes);
}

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

/*
 * A process's first state is that of all its threads that are alike. A thread with another name,
 * user or cgroup gets a variant, which holds the first, so that what it has done keeps its owner.
 */
struct process_state {
	struct process pub;
	struct process_state *first; /* perhaps itself */
	struct list variants;        /* a ring, with the first in it */
	uint32_t count;

	/* Of the first alone. */
	struct map_node node; /* in the table while it has threads and its pid is not reused */
	uint32_t thread_count, last_version;
	bool named;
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

		process = state->first == state ? process->parent : &state->first->pub;
		list_remove(&state->variants);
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
		state->first = state;
		list_init(&state->variants);
		state->pub.pid = pid;
		state->pub.uid = UID_UNKNOWN;
		state->pub.serial = ++t->last_serial;
		map_insert(&t->processes, &state->node, pid);
	}
	state->count++;
	state->thread_count++;
	return &state->pub;
}

static struct process *whole_of(const struct thread *thread)
{
	return &state_of(thread->process)->first->pub;
}

/* Gives the variants what has changed in the whole process, which was as it is in before. */
static void spread(const struct process *whole, const struct process *before)
{
	const size_t shared_bytes = offsetof(struct process, cgroup);

	if (memcmp(whole, before, shared_bytes) == 0)
		return;
	list_each (node, &state_of(whole)->variants)
		memcpy(&container_of(node, struct process_state, variants)->pub, whole,
		       shared_bytes);
}

static bool is_like(const struct process *a, const struct process *b)
{
	return a->uid == b->uid && a->cgroup == b->cgroup &&
	       strcmp(a->thread_name, b->thread_name) == 0;
}

static void identify(struct threads *t, struct thread *thread, const struct event *ev)
{
	struct process_state *first = state_of(thread->process)->first, *state;
	struct process now = first->pub;

	now.uid = ev->thread.uid_plus_one - 1;
	now.cgroup = identities_cgroup(&t->identities, ev->text);
	memcpy(now.thread_name, ev->thread.comm, sizeof(now.thread_name) - 1);
	t->has_users |= now.uid != UID_UNKNOWN;
	if (!first->named)
		first->pub = now;
	first->named = true;
	if (is_like(thread->process, &now))
		return;
	state = xcalloc(1, sizeof(*state));
	*state = (struct process_state){ .pub = now, .first = first, .count = 1 };
	state->pub.version = ++first->last_version;
	list_append(&first->variants, &state->variants);
	first->count++;
	process_drop(thread->process);
	thread->process = &state->pub;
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
	struct process_state *process = state_of(thread->process)->first;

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

	if (thread &&
	    (thread->pid != pid || (thread->exited && now_ns - thread->exit_ns > EXIT_GRACE_NS))) {
		thread_remove(t, thread);
		thread = NULL;
	}
	if (!thread) {
		thread = xcalloc(1, t->user.size);
		thread->tid = tid;
		thread->pid = pid;
		thread->process = process_for_new_thread(t, pid);
		map_insert(&t->by_tid, &thread->node, tid);
	}
	__builtin_prefetch(&state_of(thread->process)->count, 1); /* most callers will hold it */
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
	struct process *process = whole_of(thread), before = *process;
	uint32_t parent_pid = ev->thread.parent_pid;

	thread->flags = process->flags = ev->thread.flags;
	if (ev->tid == ev->pid)
		set_comm(process, ev->thread.comm);
	set_comm(process, ev->thread.process_comm);
	process->namespace_pid = ev->thread.namespace_pid;
	if (ev->thread.title)
		process->title = identities_title(&t->identities, ev->thread.title);

	/* A parent that does no I/O is still the root of a --pid filter, so it gets an entry. */
	if (parent_pid && parent_pid != ev->pid && parent_pid != ev->tid && !process->parent)
		adopt(t, process, whole_of(get_thread(t, parent_pid, parent_pid, ev->time_ns)));
	spread(process, &before);
	identify(t, thread, ev);
	return thread;
}

void thread_forget_title(struct thread *thread)
{
	struct process *process = whole_of(thread), before = *process;

	process->title = NULL;
	spread(process, &before);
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
		struct process *process = child->process, before = *process;

		set_comm(process, parent->process->comm);
		process->flags = parent->process->flags;
		adopt(t, process, whole_of(parent));
		spread(process, &before);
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

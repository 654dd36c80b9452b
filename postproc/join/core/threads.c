/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * threads.c - the tables of threads and processes.
 */
#include "join/state.h"

/* A task still closes files after its exit event. Past this, its number is someone else's. */
#define AFTERLIFE_NS 10000000000ULL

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
static void adopt(struct process *child, const struct process *parent)
{
	uint32_t ancestors = 0;

	if (child->parent)
		return;
	child->parent_pid = parent->pid;
	for (const struct process *p = parent; p; p = p->parent)
		if (p == child || ++ancestors > MAX_ANCESTORS)
			return;
	child->parent = process_hold(parent);
}

void threads_init(struct threads *t)
{
	list_init(&t->alive);
	list_init(&t->exited);
}

static struct thread *find_thread(struct threads *t, uint32_t tid)
{
	struct map_node *node = map_find(&t->by_tid, tid);

	return node ? container_of(node, struct thread, node) : NULL;
}

void thread_move_on(struct join *j, struct thread *thread)
{
	ref_drop(j, thread->async);
	thread->async = NULL;
	file_drop(thread->fault);
	thread->fault = NULL;
	runs_end(j, &thread->runs);
}

static void remove_thread(struct join *j, struct thread *thread)
{
	struct threads *t = &j->threads;
	struct process_state *process = state_of(thread->process);

	if (thread->call)
		call_abandon(j, thread->call);
	thread_move_on(j, thread);
	ref_drop(j, thread->previous);
	commit_drop(thread->commit);
	if (--process->thread_count == 0)
		map_remove(&t->processes, &process->node);
	process_drop(thread->process);
	t->exited_count -= thread->exited;
	map_remove(&t->by_tid, &thread->node);
	list_remove(&thread->age);
	free(thread);
}

static struct thread *get_thread(struct join *j, uint32_t tid, uint32_t pid)
{
	struct threads *t = &j->threads;
	struct thread *thread = find_thread(t, tid);

	if (thread && (thread->process->pid != pid ||
		       (thread->exited && j->now_ns - thread->exit_ns > AFTERLIFE_NS))) {
		remove_thread(j, thread);
		thread = NULL;
	}
	if (!thread) {
		thread = xcalloc(1, sizeof(*thread));
		thread->tid = tid;
		thread->process = process_for_new_thread(t, pid);
		map_insert(&t->by_tid, &thread->node, tid);
	}
	if (!thread->exited)
		list_move_last(&t->alive, &thread->age);
	return thread;
}

struct thread *thread_of(struct join *j, const struct event *ev)
{
	return get_thread(j, ev->tid, ev->pid);
}

static void set_comm(struct process *process, const char comm[16])
{
	if (comm[0])
		memcpy(process->comm, comm, sizeof(process->comm) - 1);
}

void thread_on_name(struct join *j, const struct event *ev)
{
	struct thread *thread = thread_of(j, ev);
	struct process *process = thread->process;
	uint32_t parent_pid = ev->thread.parent_pid;

	thread->flags = process->flags = ev->thread.flags;
	thread->is_jbd2 = ((thread->flags & THREAD_KERNEL) || j->blktrace) &&
			  strncmp(ev->thread.comm, "jbd2/", strlen("jbd2/")) == 0;
	if (ev->tid == ev->pid)
		set_comm(process, ev->thread.comm);
	set_comm(process, ev->thread.process_comm);
	process->namespace_pid = ev->thread.namespace_pid;

	/* A parent that does no I/O is still the root of a --pid filter, so it gets an entry. */
	if (parent_pid && parent_pid != ev->pid && parent_pid != ev->tid && !process->parent)
		adopt(process, get_thread(j, parent_pid, parent_pid)->process);
}

void thread_on_fork(struct join *j, const struct event *ev)
{
	struct threads *t = &j->threads;
	struct thread *parent = thread_of(j, ev);
	struct thread *child = find_thread(t, ev->fork.tid);
	bool new_process = ev->fork.pid != ev->pid;

	if (child == parent)
		return;
	if (child)
		remove_thread(j, child);
	if (new_process && ev->fork.tid == ev->fork.pid) {
		struct process_state *namesake = find_process(t, ev->fork.pid);

		if (namesake)
			map_remove(&t->processes, &namesake->node);
	}
	child = get_thread(j, ev->fork.tid, ev->fork.pid);
	child->flags = parent->flags;
	child->previous = ref_hold(parent->previous);
	if (new_process) {
		set_comm(child->process, parent->process->comm);
		child->process->flags = parent->process->flags;
		adopt(child->process, parent->process);
	}
}

/* A thread that execs takes over its leader's tid. */
void thread_on_exec(struct join *j, const struct event *ev)
{
	struct thread *thread = thread_of(j, ev);
	struct thread *old = find_thread(&j->threads, ev->exec.old_tid);

	thread_move_on(j, thread);
	if (thread->exited) {
		thread->exited = false;
		j->threads.exited_count--;
		list_move_last(&j->threads.alive, &thread->age);
	}
	if (old && old != thread) {
		ref_drop(j, thread->previous);
		thread->previous = ref_hold(old->previous);
		remove_thread(j, old);
	}
}

void thread_on_exit(struct join *j, const struct event *ev)
{
	struct thread *thread = find_thread(&j->threads, ev->tid);

	if (!thread || thread->exited)
		return;
	if (thread->call)
		call_abandon(j, thread->call);
	thread_move_on(j, thread);
	thread->exited = true;
	thread->exit_ns = j->now_ns;
	j->threads.exited_count++;
	list_move_last(&j->threads.exited, &thread->age);
}

static void remove_first(struct join *j, struct list *list)
{
	remove_thread(j, container_of(list_pop(list), struct thread, age));
}

void threads_trim(struct join *j)
{
	struct threads *t = &j->threads;

	while (t->exited_count > MAX_EXITED_THREADS)
		remove_first(j, &t->exited);
	for (; t->by_tid.count - t->exited_count > MAX_THREADS; j->loss.evicted_threads++)
		remove_first(j, &t->alive);
}

void threads_clear(struct join *j)
{
	struct threads *t = &j->threads;

	while (!list_empty(&t->exited))
		remove_first(j, &t->exited);
	while (!list_empty(&t->alive))
		remove_first(j, &t->alive);
	map_clear(&t->by_tid);
	map_clear(&t->processes);
}

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * threads.h - the tables of threads and processes: who they are, and who started whom.
 *
 * What a thread is doing is for the table's user to keep, in a structure that starts with the
 * thread.
 */
#ifndef JOIN_CORE_THREADS_H
#define JOIN_CORE_THREADS_H

#include "base/list.h"
#include "base/map.h"
#include "join/core/identities.h"

struct thread {
	struct map_node node;
	struct list age;
	uint32_t tid, pid;
	uint32_t flags; /* enum thread_flag */
	bool exited;
	uint64_t exit_ns;
	struct process *process; /* as this thread is now */
};

struct thread_user {
	size_t size; /* of its structure, which is zeroed at first */
	void (*forget)(void *context, struct thread *thread); /* just before the thread is freed */
	void *context;
};

struct threads {
	struct thread_user user;
	struct map by_tid;
	struct map processes;
	struct list alive, exited; /* least recently seen first */
	uint64_t lineages_cut;     /* at MAX_ANCESTORS */
	uint32_t exited_count;
	uint64_t last_serial;
	struct identities identities; /* for the table's owner to clear, last of all */
	bool has_users;
};

/* Both accept NULL. */
const struct process *process_hold(const struct process *process);
void process_drop(const struct process *process);

/* Takes a zeroed table. */
void threads_init(struct threads *t, struct thread_user user);

/* Threads are borrowed until the event has been handled. Returns NULL for one not in the table. */
struct thread *thread_find(struct threads *t, uint32_t tid);

/* The thread that made the event. It is new if its tid has come to stand for another thread. */
struct thread *thread_of(struct threads *t, const struct event *ev);

/* Takes names, flags and parent from an EVENT_THREAD, and returns its thread. */
struct thread *thread_name(struct threads *t, const struct event *ev);

/* For an exec. */
void thread_forget_title(struct thread *thread);

/* Returns the new thread of an EVENT_FORK, or NULL if the event names its own thread as that. */
struct thread *thread_fork(struct threads *t, const struct thread *parent, const struct event *ev);

/* Marks it as exited. It stays in the table for a while, since it may still close files. */
void thread_exit(struct threads *t, struct thread *thread, uint64_t time_ns);

/* Undoes thread_exit, if need be: a thread that execs takes over its exited leader's tid. */
void thread_revive(struct threads *t, struct thread *thread);

void thread_remove(struct threads *t, struct thread *thread);

/* Brings the table within its caps. Returns how many living threads it removed. */
uint64_t threads_trim(struct threads *t);

void threads_clear(struct threads *t);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * journal.c - who waits for which commit.
 */
#include "join/state.h"

struct commit *commit_hold(struct commit *commit)
{
	if (commit)
		commit->count++;
	return commit;
}

void commit_drop(struct commit *commit)
{
	if (commit && --commit->count == 0)
		free(commit);
}

static struct commit *get_commit(struct join *j, uint32_t dev, uint32_t transaction, enum link link)
{
	struct journals *journals = &j->journals;
	uint64_t key = (uint64_t)dev << 32 | transaction;
	struct commit *commit;

	for (struct map_node *node = map_find(&journals->commits, key); node;
	     node = map_find_next(node)) {
		commit = container_of(node, struct commit, node);
		if (commit->link == link)
			return commit;
	}
	commit = xcalloc(1, sizeof(*commit));
	*commit =
		(struct commit){ .count = 1, .dev = dev, .transaction = transaction, .link = link };
	map_insert(&journals->commits, &commit->node, key);
	list_append(link == LINK_EXACT ? &journals->transactions : &journals->logs, &commit->age);
	return commit;
}

static struct commit *transaction_of(struct join *j, const struct event *ev)
{
	return get_commit(j, ev->journal.dev, ev->journal.transaction, LINK_EXACT);
}

/* A wait for a transaction that never starts was for one that had already ended. */
static void release_call(struct join *j, struct call_state *call)
{
	if (call->commit->started)
		call_add_span(j, call, PART_JOURNAL,
			      (struct extent){ call->commit_since_ns, j->now_ns });
	call->commit = NULL;
}

static void retire(struct join *j, struct commit *commit)
{
	for (uint32_t i = 0; i < commit->waiters.count; i++) {
		struct waiter *waiter = vec_at(&commit->waiters, struct waiter, i);

		if (waiter->call)
			release_call(j, waiter->call);
		process_drop(waiter->process);
	}
	vec_free(&commit->waiters);
	map_remove(&j->journals.commits, &commit->node);
	list_remove(&commit->age);
	commit_drop(commit);
}

void commit_stop_waiting(struct join *j, struct call_state *call)
{
	struct vec *waiters = call->commit ? &call->commit->waiters : NULL;

	for (uint32_t i = 0; waiters && i < waiters->count; i++) {
		struct waiter *waiter = vec_at(waiters, struct waiter, i);

		if (waiter->call != call)
			continue;
		process_drop(waiter->process);
		memmove(waiter, waiter + 1, (--waiters->count - i) * sizeof(*waiter));
		release_call(j, call);
		return;
	}
}

static void add_waiter(struct join *j, struct commit *commit, struct call_state *call,
		       const struct process *process)
{
	if (call) {
		if (call->commit == commit)
			return;
		commit_stop_waiting(j, call);
	}
	if (commit->waiters.count == MAX_TIES)
		return;
	*vec_push(&commit->waiters, struct waiter) = (struct waiter){ call, process_hold(process) };
	if (call) {
		call->commit = commit;
		call->commit_since_ns = j->now_ns;
	}
}

void journal_on_start(struct join *j, const struct event *ev)
{
	struct thread *thread = thread_of(j, ev);

	commit_drop(thread->commit);
	thread->commit = commit_hold(transaction_of(j, ev));
	thread->commit->started = true;
	thread->is_jbd2 = true;
}

void journal_on_end(struct join *j, const struct event *ev)
{
	struct thread *thread = thread_of(j, ev);
	struct commit *commit = transaction_of(j, ev);

	commit->started = true;
	retire(j, commit);
	commit_drop(thread->commit);
	thread->commit = NULL;
}

void journal_on_wait(struct join *j, const struct event *ev)
{
	struct thread *thread = thread_of(j, ev);
	struct call_state *call = call_using(thread, NULL, true);

	add_waiter(j, transaction_of(j, ev), call, call ? call->op.process : thread->process);
}

void journal_on_force(struct join *j, const struct event *ev)
{
	struct call_state *call = call_using(thread_of(j, ev), NULL, true);
	struct commit *log = get_commit(j, ev->journal.dev, 0, LINK_INFERRED);

	log->disk = ev->journal.disk;
	list_move_last(&j->journals.logs, &log->age);
	if (call)
		add_waiter(j, log, call, call->op.process);
}

struct commit *commit_of_log(struct join *j, const struct device_state *disk)
{
	struct commit *idle = NULL;
	struct commit *external = NULL;
	unsigned looked = 0;

	/* Partitions of one disk may each have a log. The one that was forced last is the best
	 * guess. */
	for (struct list *node = j->journals.logs.prev;
	     node != &j->journals.logs && looked++ < MAX_SCAN; node = node->prev) {
		struct commit *log = container_of(node, struct commit, age);

		if (log->disk == disk->pub.dev) {
			log->internal = true;
			if (log->waiters.count)
				return log;
			idle = idle ? idle : log;
		} else if (!external && !log->internal && log->waiters.count &&
			   !disk->holds_files) {
			external = log;
		}
	}
	return idle ? idle : external;
}

void journals_trim(struct join *j, size_t keep)
{
	struct journals *journals = &j->journals;

	while (journals->commits.count > keep) {
		struct list *list = list_empty(&journals->transactions) ? &journals->logs
									: &journals->transactions;

		retire(j, container_of(list_pop(list), struct commit, age));
	}
}

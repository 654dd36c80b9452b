/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * journal.c - who waits for which commit.
 */
#include "join/journal/journal.h"

/* One jbd2 transaction, or the whole life of an XFS log, whose writes name no transaction. */
struct commit {
	struct wait_queue queue; /* its link is exact for a transaction, and inferred for a log */
	struct map_node node;
	struct list age;
	uint64_t start_ns; /* if the queue has started */

	/* For a log: the disk of its file system, and whether the log has been written there. */
	uint32_t disk;
	bool internal;
};

void journals_init(struct journals *journals, struct tasks *tasks)
{
	journals->tasks = tasks;
	list_init(&journals->transactions);
	list_init(&journals->logs);
}

static struct commit *get_commit(struct journals *journals, uint32_t dev, uint32_t transaction,
				 enum link link)
{
	uint64_t key = (uint64_t)dev << 32 | transaction;
	struct commit *commit;

	for (struct map_node *node = map_find(&journals->commits, key); node;
	     node = map_find_next(node)) {
		commit = container_of(node, struct commit, node);
		if (commit->queue.link == link)
			return commit;
	}
	commit = xcalloc(1, sizeof(*commit));
	commit->queue = (struct wait_queue){ .count = 1, .reason = REASON_JOURNAL, .link = link };
	map_insert(&journals->commits, &commit->node, key);
	list_append(link == LINK_EXACT ? &journals->transactions : &journals->logs, &commit->age);
	return commit;
}

static struct commit *transaction_of(struct journals *journals, const struct event *ev)
{
	return get_commit(journals, ev->journal.dev, ev->journal.transaction, LINK_EXACT);
}

static void retire(struct journals *journals, struct commit *commit)
{
	wait_queue_release(&commit->queue, journals->tasks->core->now_ns);
	map_remove(&journals->commits, &commit->node);
	list_remove(&commit->age);
	wait_queue_drop(&commit->queue);
}

void journal_on_start(struct journals *journals, const struct event *ev)
{
	struct task *task = task_of(journals->tasks, ev);
	struct commit *commit = transaction_of(journals, ev);

	commit->start_ns = ev->time_ns;
	wait_queue_drop(task->commit);
	task->commit = wait_queue_hold(&commit->queue);
	task->commit->started = true;
	task->is_jbd2 = true;
}

void journal_on_end(struct journals *journals, const struct event *ev)
{
	struct task *task = task_of(journals->tasks, ev);
	struct commit *commit = transaction_of(journals, ev);

	commit->queue.started = true;
	retire(journals, commit);
	wait_queue_drop(task->commit);
	task->commit = NULL;
}

static void enter(struct journals *journals, struct commit *commit, struct waiter waiter)
{
	struct core *core = journals->tasks->core;

	if (!wait_queue_enter(&commit->queue, waiter, core->now_ns))
		core_cap_hit(core, CAP_WAITERS);
}

void journal_on_wait(struct journals *journals, const struct event *ev)
{
	struct task *task = task_of(journals->tasks, ev);
	struct call_state *call = call_using(task, NULL, true);

	enter(journals, transaction_of(journals, ev),
	      (struct waiter){ call, call ? call->op.process : task->thread.process });
}

void journal_on_force(struct journals *journals, const struct event *ev)
{
	struct call_state *call = call_using(task_of(journals->tasks, ev), NULL, true);
	struct commit *log = get_commit(journals, ev->journal.dev, 0, LINK_INFERRED);

	log->disk = ev->journal.disk;
	list_move_last(&journals->logs, &log->age);
	if (call)
		enter(journals, log, (struct waiter){ call, call->op.process });
}

struct wait_queue *journal_log_on(struct journals *journals, uint32_t disk, bool holds_files)
{
	struct wait_queue *idle = NULL, *external = NULL;

	/* Each partition of a disk may have a log. The one forced last is the best guess. */
	for (struct list *node = journals->logs.prev; node != &journals->logs; node = node->prev) {
		struct commit *log = container_of(node, struct commit, age);

		if (log->disk == disk) {
			log->internal = true;
			if (log->queue.waiters.count)
				return &log->queue;
			idle = idle ? idle : &log->queue;
		} else if (!external && !log->internal && log->queue.waiters.count &&
			   !holds_files) {
			external = &log->queue;
		}
	}
	return idle ? idle : external;
}

struct wait_queue *journal_forced_on(struct journals *journals, uint32_t disk)
{
	for (struct list *node = journals->logs.prev; node != &journals->logs; node = node->prev) {
		struct commit *log = container_of(node, struct commit, age);

		if (log->disk == disk && log->queue.waiters.count)
			return &log->queue;
	}
	return NULL;
}

uint64_t journals_oldest_ns(const struct journals *journals)
{
	uint64_t oldest_ns = TIME_UNKNOWN;

	list_each (node, &journals->transactions) {
		const struct commit *commit = container_of(node, struct commit, age);

		if (commit->queue.started)
			oldest_ns = MIN(oldest_ns, commit->start_ns);
	}
	return oldest_ns;
}

void journals_trim(struct journals *journals, size_t keep)
{
	while (journals->commits.count > keep) {
		struct list *list = list_empty(&journals->transactions) ? &journals->logs
									: &journals->transactions;
		struct commit *commit = container_of(list_pop(list), struct commit, age);

		if (keep && commit->queue.waiters.count)
			core_cap_hit(journals->tasks->core, CAP_JOURNALS);
		retire(journals, commit);
	}
}

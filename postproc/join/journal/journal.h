/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * journal.h - jbd2 transactions and XFS logs, and the calls that wait for them.
 */
#ifndef JOIN_JOURNAL_JOURNAL_H
#define JOIN_JOURNAL_JOURNAL_H

#include "join/block/devices.h"
#include "join/task/call_events.h"

struct waiter {
	struct call_state *call; /* NULL for a process whose calls are not traced */
	const struct process *process;
};

/* One jbd2 transaction, or the whole life of an XFS log, whose writes name no transaction. */
struct commit {
	uint32_t count;
	uint32_t dev;
	uint32_t transaction;
	enum link link; /* between its writes and its waiters */
	bool started;
	struct map_node node;
	struct list age;
	struct vec waiters; /* struct waiter */

	/* For a log: the disk that its file system is on, and whether the log has been written
	 * there. */
	uint32_t disk;
	bool internal;
};

struct journals {
	struct map commits;
	struct list transactions, logs; /* oldest first */
};

struct commit *commit_hold(struct commit *commit); /* this and commit_drop accept NULL */
void commit_drop(struct commit *commit);

/* The log that a log buffer on this disk belongs to, borrowed; or NULL. */
struct commit *commit_of_log(struct join *j, const struct device_state *disk);

/* For a call that ends. Does nothing if it waits for no commit. */
void commit_stop_waiting(struct join *j, struct call_state *call);

void journal_on_start(struct join *j, const struct event *ev);
void journal_on_end(struct join *j, const struct event *ev);
void journal_on_wait(struct join *j, const struct event *ev);
void journal_on_force(struct join *j, const struct event *ev);

/* Forgets the oldest until `keep` are left. */
void journals_trim(struct join *j, size_t keep);

#endif

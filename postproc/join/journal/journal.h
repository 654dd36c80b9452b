/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * journal.h - jbd2 transactions and XFS logs, each a queue of the calls that wait for it.
 */
#ifndef JOIN_JOURNAL_JOURNAL_H
#define JOIN_JOURNAL_JOURNAL_H

#include "join/task/task.h"

struct journals {
	struct tasks *tasks;
	struct map commits;
	struct list transactions, logs; /* oldest first */
};

/* Takes zeroed journals. */
void journals_init(struct journals *journals, struct tasks *tasks);

/*
 * The log that a log buffer on this disk belongs to, borrowed; or NULL. A disk that holds files is
 * no other file system's external log.
 */
struct wait_queue *journal_log_on(struct journals *journals, uint32_t disk, bool holds_files);

/* The log of a file system on this disk, if a call is forcing it; borrowed. Else NULL. */
struct wait_queue *journal_forced_on(struct journals *journals, uint32_t disk);

/* Each takes the event of its name. */
void journal_on_start(struct journals *journals, const struct event *ev);
void journal_on_end(struct journals *journals, const struct event *ev);
void journal_on_wait(struct journals *journals, const struct event *ev);
void journal_on_force(struct journals *journals, const struct event *ev);

/* When the oldest commit that is running began, or TIME_UNKNOWN. */
uint64_t journals_oldest_ns(const struct journals *journals);

/* Releases the waiters of the oldest, and forgets them, until `keep` are left. */
void journals_trim(struct journals *journals, size_t keep);

#endif

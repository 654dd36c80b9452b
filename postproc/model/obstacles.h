/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * obstacles.h - the table of what a thread can wait for, which is finer than its reasons.
 */
#ifndef MODEL_OBSTACLES_H
#define MODEL_OBSTACLES_H

#include <stdbool.h>

#include "model/reasons.h"

/* What to believe where a thread's functions say one thing, and the I/O of its call another. */
enum certainty {
	BY_STACK,
	BY_IO,
	ONLY_IO, /* likewise; and the bios tell all about it, so the sleep is not listed */
};

/* clang-format off */
/*
 * Identifier, key, reason, certainty, the words after "waited for", and those before its holder.
 * Without the last it has none: it is a limit, or whoever ends it only passes on the news.
 */
#define OBSTACLE_TABLE(ROW) \
	ROW(UNKNOWN, "unknown", UNEXPLAINED, BY_IO, "something unknown", "woken by") \
	ROW(RUNNING, "running", CPU, ONLY_IO, "nothing", NULL) \
	ROW(BUSY_CPU, "busy_cpu", CPU_WAIT, BY_STACK, "a CPU", "taken by") \
	ROW(CPU_MAX, "cpu_max", CPU_WAIT, BY_STACK, "its cgroup's CPU limit (cpu.max)", NULL) \
	ROW(HOST_MEMORY, "host_memory", RECLAIM, BY_STACK, \
	    "reclaim, as the host was short of memory", NULL) \
	ROW(MEMORY_MAX, "memory_max", RECLAIM, BY_STACK, \
	    "reclaim at its cgroup's memory limit (memory.max)", NULL) \
	ROW(COMPACTION, "compaction", RECLAIM, BY_STACK, "compaction of memory", NULL) \
	ROW(SWAP, "swap", RECLAIM, BY_STACK, "its memory to be swapped in", NULL) \
	ROW(HOST_DIRTY, "host_dirty_limit", DIRTY_LIMIT, BY_STACK, \
	    "the host's limit on dirty pages", NULL) \
	ROW(CGROUP_DIRTY, "cgroup_dirty_limit", DIRTY_LIMIT, BY_STACK, \
	    "its cgroup's limit on dirty pages", NULL) \
	ROW(IO_MAX, "io_max", IO_LIMIT, BY_IO, "its cgroup's I/O limit (io.max)", NULL) \
	ROW(IO_COST, "io_cost", IO_LIMIT, BY_STACK, \
	    "its cgroup's share of the disk (io.latency or io.cost)", NULL) \
	ROW(TAGS, "tags", QUEUED, BY_STACK, "room in the disk's queue", "behind") \
	ROW(WBT, "writeback_throttling", QUEUED, BY_STACK, \
	    "the disk's writeback throttling", "behind") \
	ROW(QUEUE, "queue", QUEUED, ONLY_IO, "its I/O to be given to a disk", NULL) \
	ROW(DISK, "disk", DATA, ONLY_IO, "the disk", NULL) \
	ROW(FILE_DATA, "file_data", DATA, ONLY_IO, "files' data to be written first", NULL) \
	ROW(FLUSHER, "flusher", DATA, BY_IO, "writeback", "done by") \
	ROW(FLUSH, "flush", FLUSH, ONLY_IO, "the disk to empty its cache", NULL) \
	ROW(COMMIT, "commit", JOURNAL, BY_STACK, "a commit of the journal", "done by") \
	ROW(TRANSACTION, "transaction", JOURNAL, BY_STACK, \
	    "the journal's transaction to close", "held up by") \
	ROW(JOURNAL_SPACE, "journal_space", JOURNAL, BY_STACK, "room in the journal", "held up by") \
	ROW(JOURNAL_BUFFER, "journal_buffer", JOURNAL, BY_STACK, \
	    "a buffer that a commit was writing", "held up by") \
	ROW(STABLE_PAGE, "stable_page", PAGE_WRITEBACK, BY_STACK, \
	    "a page that may not change while it is written", "written for") \
	ROW(WRITEBACK, "writeback", PAGE_WRITEBACK, BY_STACK, "writeback of the file", \
	    "started by") \
	ROW(INODE_LOCK, "inode_lock", LOCK, BY_STACK, "the inode lock", "held by") \
	ROW(DIRECTORY_LOCK, "directory_lock", LOCK, BY_STACK, "the directory's lock", "held by") \
	ROW(POSITION_LOCK, "position_lock", LOCK, BY_STACK, \
	    "the lock on a shared descriptor's position", "held by") \
	ROW(MAPPING_LOCK, "mapping_lock", LOCK, BY_STACK, "the lock on its memory map", "held by") \
	ROW(FILE_LOCK, "file_lock", LOCK, BY_STACK, "a file lock", "held by") \
	ROW(KERNEL_LOCK, "kernel_lock", LOCK, BY_STACK, "a lock in the kernel", "held by") \
	ROW(BUFFER_LOCK, "buffer_lock", LOCK, BY_IO, "a locked page or buffer", "held by") \
	ROW(FREEZE, "freeze", FROZEN, BY_STACK, "a frozen file system", "held by") \
	ROW(FROZEN_QUEUE, "frozen_queue", FROZEN, BY_STACK, "the disk's frozen queue", "held by") \
	ROW(SERVER, "server", NETWORK, BY_IO, "the server", NULL) \
	ROW(DAEMON, "daemon", FUSE, BY_IO, "the FUSE daemon", "which is")
/* clang-format on */

#define OBSTACLE_NUMBER(id, ...) OBSTACLE_##id,
enum obstacle {
	OBSTACLE_TABLE(OBSTACLE_NUMBER)
};

#define OBSTACLE_COUNT TABLE_ROWS(OBSTACLE_TABLE)

struct obstacle_info {
	const char *name;
	enum reason reason;
	enum certainty certainty;
	const char *words, *holder_words;
};

extern const struct obstacle_info obstacle_infos[OBSTACLE_COUNT];

static inline enum reason obstacle_reason(enum obstacle obstacle)
{
	return obstacle_infos[obstacle].reason;
}

/* A thread's kernel functions. It lasts as long as the join. */
struct kernel_stack {
	enum obstacle obstacle; /* that a sleep there waits for */
	const char *function;   /* the innermost that is not the scheduler's; or "?" */
	const char *call;       /* the system call that it is in; or NULL */
};

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * step.h - a node of a timed graph, as the replayer will take it.
 *
 * Its paths are plain (chakra/plain_path.h) or ".", and count from the replay's own directory.
 */
#ifndef REPLAY_STEP_H
#define REPLAY_STEP_H

#include <glib.h>

#include "chakra/timed_terms.h"
#include "et_def.pb-c.h"
#include "model/calls.h"

#define TRANSFER_LIMIT 0x7ffff000U /* Linux moves no more in one call */

enum action {
	ACTION_PAUSE, /* also for a call that is left out */
	ACTION_OPEN,
	ACTION_CLOSE,
	ACTION_READ,
	ACTION_WRITE,
	ACTION_FAULT,
	ACTION_FSYNC,
	ACTION_FDATASYNC,
	ACTION_SYNC_RANGE,
	ACTION_SYNC_ALL,
	ACTION_STAT,
	ACTION_ACCESS,
	ACTION_READLINK,
	ACTION_LIST,
	ACTION_MKDIR,
	ACTION_RMDIR,
	ACTION_UNLINK,
	ACTION_RENAME,
	ACTION_LINK,
	ACTION_MAKE_FILE,
	ACTION_TRUNCATE,
	ACTION_ALLOCATE,
	ACTION_CHMOD,
	ACTION_CHOWN,
	ACTION_UTIME,
	ACTION_STATFS,
	ACTION_FLOCK,
	ACTION_FCNTL,
	ACTION_ADVISE,
	ACTION_MAP,
};

/* clang-format off */
/*
 * How a call is not replayed as it was made: identifier, whether it is left out or has a stand-in,
 * and the words for it.
 */
#define DEPARTURE_TABLE(ROW) \
	ROW(NONE,          false, "") \
	ROW(PSEUDO,        true,  "on pseudo files, such as those of /proc") \
	ROW(DEVICE,        true,  "on block devices") \
	ROW(SHARED_MEMORY, true,  "on shared memory") \
	ROW(UNFINISHED,    true,  "whose end was not traced") \
	ROW(FAILED,        true,  "that failed, other than for a name that was missing or taken") \
	ROW(NAMELESS,      true,  "whose path is unknown or too long") \
	ROW(UNSUPPORTED,   true,  "of other kinds, such as ioctl, madvise and extended attributes") \
	ROW(LOCK,          false, "on locks: none was taken, and each lasted its traced time at least") \
	ROW(SYMLINK,       false, "to make symbolic links: each made an empty file") \
	ROW(SYNC,          false, "to sync: each synced only the file system of the replay") \
	ROW(COPY,          false, "that copy in the kernel: each side was a plain read or write") \
	ROW(ASYNC,         false, "that were asynchronous: each was made by a thread that waited for it")
/* clang-format on */

#define DEPARTURE_NUMBER(id, ...) DEPARTURE_##id,
enum departure {
	DEPARTURE_TABLE(DEPARTURE_NUMBER) DEPARTURE_COUNT
};

/* A time in the replay, and how much of the longest way to it was pauses. */
struct clock {
	uint64_t ns, paused_ns;
};

struct handle;

struct step {
	uint64_t start_ns, traced_ns;
	uint64_t offset, size_bytes;
	int64_t result;
	const char *path, *second_path; /* equal paths are one pointer */
	struct handle *handle;          /* NULL for a call on a path, and for an open that failed */
	uint32_t flags;                 /* as traced; of a transfer, those that its open needs */
	uint8_t action, departure, call, op;
	bool positioned : 1; /* at an offset of its own, and not at the descriptor's */
	bool vectored : 1;
	bool added : 1; /* it opens or makes a file, as a call that the graph lacks must have */

	/* Its place in the plan. Steps and edges count from 1. */
	bool has_needs : 1;
	uint32_t chain, next; /* in that chain */
	uint32_t waiting;     /* for this many steps of other chains */
	uint32_t first_edge;  /* to those that wait for it */

	/* Of the replay. */
	struct clock ready;
	uint64_t replayed_ns;
	int64_t replayed_result;
};

/* What only the planning needs of a call's node. */
struct step_facts {
	uint64_t file; /* its key; 0 for a call on a path */
	uint64_t descriptor;
	bool directory, offset_known, cache_hit;
};

/* Fills a zeroed step, but for its handle and its place. Paths go into the chunk. */
void step_read(struct step *step, struct step_facts *facts, const ChakraProtoMsg__Node *node,
	       GStringChunk *paths);

/* Whether a call that was replayed gave what it had given the job. */
bool step_agrees(const struct step *step);

#endif

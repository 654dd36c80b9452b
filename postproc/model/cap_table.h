/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * cap_table.h - the caps that bound the converter's memory, and its time an event.
 *
 * Past a cap the answer is unknown or unsure, never a guess. Whoever meets one counts that in a
 * struct loss, and the report names it. stap2chakra(1) lists them, as a test checks.
 */
#ifndef MODEL_CAP_TABLE_H
#define MODEL_CAP_TABLE_H

#include <stdint.h>

#include "model/table_macros.h"

/* clang-format off */
/* Identifier, key, limit, what it limits, and what follows when it is reached. */
#define CAP_TABLE(ROW) \
	ROW(FILES, "files", 262144, "files", "some I/O may lack its file's name") \
	ROW(THREADS, "threads", 65536, "threads", "some I/O may lack its process's name") \
	ROW(ANCESTORS, "ancestors", 256, "ancestors of a process", "--pid may miss descendants") \
	ROW(CGROUPS, "cgroups", 16384, "cgroups", "some I/O lacks its unit and container") \
	ROW(TITLES, "titles", 65536, "command lines and titles", "some processes lack theirs") \
	ROW(CALLS, "calls", 65536, "calls in flight", "the oldest count as unfinished") \
	ROW(RANGES, "ranges", 18000000, "ranges of pages that are dirty or read ahead", \
	    "the owners of some writes, and some cache hits, are unknown") \
	ROW(STRETCHES, "stretches", 2097152, "waits of all calls in flight", \
	    "some time is unexplained, and its calls are unsure") \
	ROW(STACKS, "stacks", 32768, "kernel stacks", "sleeps in the others may be unexplained") \
	ROW(FILE_ROWS, "file_rows", 262144, "rows of files", "the lighter half became one row") \
	ROW(PROCESS_ROWS, "process_rows", 65536, "rows of processes", \
	    "the lighter half became one row") \
	ROW(GROUP_ROWS, "group_rows", 65536, "rows of groups", "the lighter half became one row") \
	ROW(TALLIES, "tallies", 4096, "files or processes examined for findings", \
	    "those that took least time were examined only together") \
	ROW(DATA_FILES, "data_files", 16384, "written files followed for data operations", \
	    "a checkpoint may be missed or unsure") \
	ROW(DEVICES, "devices", 16384, "devices", "the events of others were ignored") \
	ROW(MOUNTS, "mounts", 16384, "mounts", "the I/O of others counts to no mount") \
	ROW(RPCS, "rpcs", 131072, "RPCs in flight", "the oldest count as unfinished") \
	ROW(PROCEDURES, "procedures", 256, "kinds of RPC of one mount", \
	    "the others are missing from its table") \
	ROW(BIOS, "bios", 131072, "bios in flight", "the oldest count as unfinished") \
	ROW(REQUESTS, "requests", 131072, "requests in flight", "the oldest count as unfinished") \
	ROW(HELD, "held", 524288, "finished operations that wait for a cause", \
	    "some lack their link to it") \
	ROW(SEARCH, "search", 16384, "bios or requests compared with a new one", \
	    "some I/O was not joined") \
	ROW(REMAPS, "remaps", 65536, "bios on their way between two devices", \
	    "some lack their link to the device above") \
	ROW(SHARES, "shares", 4096, "owners of one bio or request", "the rest of it is unknown") \
	ROW(TIES, "ties", 1024, "causes of one bio", "it lacks its links to the others") \
	ROW(WAITERS, "waiters", 16384, "waiters of one commit", "some time is unexplained") \
	ROW(JOURNALS, "journals", 4096, "journal commits in flight", \
	    "some waits for them are unexplained") \
	ROW(LOOP_WRITES, "loop_writes", 262144, "writes of loop devices in the page cache", \
	    "the owners of the oldest are unknown") \
	ROW(BTRFS_WRITERS, "btrfs_writers", 1024, "writers in one Btrfs transaction", \
	    "the others' part of its metadata is unknown") \
	ROW(NAMES, "names", 262144, "names of processes in blktrace files", \
	    "some I/O may lack its process's name")
/* clang-format on */

#define CAP_NUMBER(id, ...) CAP_##id,
enum cap {
	CAP_TABLE(CAP_NUMBER)
};

#define CAP_COUNT TABLE_ROWS(CAP_TABLE)

#define CAP_LIMIT(id, key, limit, ...) MAX_##id = (limit),
enum {
	CAP_TABLE(CAP_LIMIT)
};

struct cap_info {
	const char *name;
	uint32_t limit;
	const char *what, *effect;
};

extern const struct cap_info cap_infos[CAP_COUNT];

#endif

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
	ROW(CALLS, "calls", 65536, "calls in flight", "the oldest count as unfinished") \
	ROW(RANGES, "ranges", 18000000, "ranges of pages that are dirty or read ahead", \
	    "the owners of some writes, and some cache hits, are unknown") \
	ROW(STRETCHES, "stretches", 2097152, "waits of all calls in flight", \
	    "some time is unexplained, and its calls are unsure") \
	ROW(FILE_ROWS, "file_rows", 262144, "rows of files", "the lighter half became one row") \
	ROW(PROCESS_ROWS, "process_rows", 65536, "rows of processes", \
	    "the lighter half became one row") \
	ROW(TALLIES, "tallies", 4096, "files or processes examined for findings", \
	    "those that took least time were examined only together") \
	\
	ROW(DEVICES, "devices", 16384, "devices", "the events of others were ignored") \
	ROW(BIOS, "bios", 131072, "bios in flight", "the oldest count as unfinished") \
	ROW(REQUESTS, "requests", 131072, "requests in flight", "the oldest count as unfinished") \
	ROW(HELD, "held", 262144, "finished operations that wait for a cause", \
	    "some lack their link to it")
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

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * timed_terms.h - the words and numbers that the writer and the replayer of a timed graph share.
 */
#ifndef CHAKRA_TIMED_TERMS_H
#define CHAKRA_TIMED_TERMS_H

/* The flags of calls, as captures and graphs have them: with x86-64's values. */
enum traced_flag {
	TRACED_WRONLY = 01,
	TRACED_RDWR = 02,
	TRACED_CREAT = 0100,
	TRACED_EXCL = 0200,
	TRACED_TRUNC = 01000,
	TRACED_APPEND = 02000,
	TRACED_DSYNC = 010000,
	TRACED_DIRECT = 040000,
	TRACED_DIRECTORY = 0200000,
	TRACED_NOATIME = 01000000,
	TRACED_SYNC = 04000000,
	TRACED_PATH = 010000000,
	TRACED_TMPFILE = 020000000,
};

/* The values of the attribute file_type. A regular file has none. */
#define TIMED_DIRECTORY "directory"
#define TIMED_DEVICE "block_device"
#define TIMED_PSEUDO "pseudo"
#define TIMED_SHARED_MEMORY "shared_memory"

/* The name of the node that says what the graph lacks. */
#define TIMED_LACKS "lacks"

/* clang-format off */
/* Its attributes: identifier, name, and what that means for a replay. Each is a count. */
#define TIMED_LACK_TABLE(ROW) \
	ROW(MAPPED_WRITES, "mapped_write_pages", "writes through mappings") \
	ROW(FAULTS, "untimed_faults", "faults, which a capture without the sched layer does not time") \
	ROW(METADATA, "missing_layers", "metadata calls but renames, which the capture lacks") \
	ROW(ORDER, "orders_forgotten", "some of the order across threads, of too many files or writes")
/* clang-format on */

#define TIMED_LACK_NUMBER(id, ...) TIMED_LACK_##id,
enum timed_lack {
	TIMED_LACK_TABLE(TIMED_LACK_NUMBER) TIMED_LACK_COUNT
};

#endif

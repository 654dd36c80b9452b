/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * calls.h - the table of system calls, and the kinds of operation that they are.
 *
 * The numbers of both are part of the capture format: append, never renumber.
 */
#ifndef MODEL_CALLS_H
#define MODEL_CALLS_H

#include <stdbool.h>
#include <stdint.h>

#include "model/table_macros.h"

/* Which way a call or a request moves data. Arrays by direction have room for the first two. */
enum direction {
	DIRECTION_READ = 0,
	DIRECTION_WRITE = 1,
	DIRECTION_NONE = 2,
};

/* clang-format off */
/*
 * Identifier, number, name, direction, and whether it asks for a file's data to be moved or made
 * durable. IO_UNKNOWN stands for its own number and every higher one.
 */
#define IO_OP_TABLE(ROW) \
	ROW(READ,     0, "read",     DIRECTION_READ,  true) \
	ROW(WRITE,    1, "write",    DIRECTION_WRITE, true) \
	ROW(SYNC,     2, "sync",     DIRECTION_NONE,  true) \
	ROW(OPEN,     3, "open",     DIRECTION_NONE,  false) \
	ROW(CLOSE,    4, "close",    DIRECTION_NONE,  false) \
	ROW(METADATA, 5, "metadata", DIRECTION_NONE,  false) \
	ROW(FAULT,    6, "fault",    DIRECTION_NONE,  false) \
	ROW(UNKNOWN,  7, "unknown",  DIRECTION_NONE,  false)

/*
 * Identifier, number, name as strace spells it, kind of operation, Chakra's FsOp (UNKNOWN for a
 * call that has no node in a graph), and any further members of struct call_info.
 *
 * A copy starts as a read, and the record of its target makes the write. io_submit and
 * io_uring_enter each stand for one request, whose record says what kind it is. A fault
 * on a mapped file that slept outside any call passes for one, but is counted apart.
 */
#define CALL_TABLE(ROW) \
	ROW(UNKNOWN,          0, "unknown",         IO_UNKNOWN, UNKNOWN) \
	ROW(OPEN,             1, "open",            IO_OPEN,    OPEN) \
	ROW(OPENAT,           2, "openat",          IO_OPEN,    OPEN) \
	ROW(OPENAT2,          3, "openat2",         IO_OPEN,    OPEN) \
	ROW(CREAT,            4, "creat",           IO_OPEN,    OPEN, .creates = true) \
	ROW(CLOSE,            5, "close",           IO_CLOSE,   CLOSE) \
	ROW(READ,             6, "read",            IO_READ,    READ) \
	ROW(WRITE,            7, "write",           IO_WRITE,   WRITE) \
	ROW(PREAD64,          8, "pread64",         IO_READ,    PREAD, .has_offset = true) \
	ROW(PWRITE64,         9, "pwrite64",        IO_WRITE,   PWRITE, .has_offset = true) \
	ROW(READV,           10, "readv",           IO_READ,    READ) \
	ROW(WRITEV,          11, "writev",          IO_WRITE,   WRITE) \
	ROW(PREADV,          12, "preadv",          IO_READ,    PREAD, .has_offset = true) \
	ROW(PWRITEV,         13, "pwritev",         IO_WRITE,   PWRITE, .has_offset = true) \
	ROW(PREADV2,         14, "preadv2",         IO_READ,    PREAD, .has_offset = true) \
	ROW(PWRITEV2,        15, "pwritev2",        IO_WRITE,   PWRITE, .has_offset = true) \
	ROW(FSYNC,           16, "fsync",           IO_SYNC,    FSYNC) \
	ROW(FDATASYNC,       17, "fdatasync",       IO_SYNC,    FDATASYNC, .data_only = true) \
	ROW(SYNC_FILE_RANGE, 18, "sync_file_range", IO_SYNC,    SYNC_FILE_RANGE, \
	    .syncs = SYNCS_RANGE, .wait_flags = RANGE_WAIT_FLAGS) \
	ROW(SYNC,            19, "sync",            IO_SYNC,    FSYNC, .syncs = SYNCS_ALL) \
	ROW(SYNCFS,          20, "syncfs",          IO_SYNC,    FSYNC, \
	    .syncs = SYNCS_FILE_SYSTEM) \
	ROW(MSYNC,           21, "msync",           IO_SYNC,    FSYNC, .syncs = SYNCS_MAPPING) \
	ROW(SENDFILE,        22, "sendfile",        IO_READ,    READ, .may_wait_for_peer = true) \
	ROW(SPLICE,          23, "splice",          IO_READ,    READ, .may_wait_for_peer = true) \
	ROW(COPY_FILE_RANGE, 24, "copy_file_range", IO_READ,    READ) \
	ROW(IO_SUBMIT,       25, "io_submit",       IO_READ,    PREAD, .has_offset = true) \
	ROW(IO_URING_ENTER,  26, "io_uring_enter",  IO_READ,    PREAD, .has_offset = true) \
	ROW(STAT,            27, "stat",            IO_METADATA, UNKNOWN) \
	ROW(LSTAT,           28, "lstat",           IO_METADATA, UNKNOWN) \
	ROW(FSTAT,           29, "fstat",           IO_METADATA, UNKNOWN) \
	ROW(NEWFSTATAT,      30, "newfstatat",      IO_METADATA, UNKNOWN) \
	ROW(STATX,           31, "statx",           IO_METADATA, UNKNOWN) \
	ROW(ACCESS,          32, "access",          IO_METADATA, UNKNOWN) \
	ROW(FACCESSAT,       33, "faccessat",       IO_METADATA, UNKNOWN) \
	ROW(FACCESSAT2,      34, "faccessat2",      IO_METADATA, UNKNOWN) \
	ROW(READLINK,        35, "readlink",        IO_METADATA, UNKNOWN) \
	ROW(READLINKAT,      36, "readlinkat",      IO_METADATA, UNKNOWN) \
	ROW(GETDENTS,        37, "getdents",        IO_METADATA, UNKNOWN) \
	ROW(GETDENTS64,      38, "getdents64",      IO_METADATA, UNKNOWN) \
	ROW(MKDIR,           39, "mkdir",           IO_METADATA, UNKNOWN) \
	ROW(MKDIRAT,         40, "mkdirat",         IO_METADATA, UNKNOWN) \
	ROW(RMDIR,           41, "rmdir",           IO_METADATA, UNKNOWN) \
	ROW(UNLINK,          42, "unlink",          IO_METADATA, UNKNOWN) \
	ROW(UNLINKAT,        43, "unlinkat",        IO_METADATA, UNKNOWN) \
	ROW(RENAME,          44, "rename",          IO_METADATA, UNKNOWN) \
	ROW(RENAMEAT,        45, "renameat",        IO_METADATA, UNKNOWN) \
	ROW(RENAMEAT2,       46, "renameat2",       IO_METADATA, UNKNOWN) \
	ROW(LINK,            47, "link",            IO_METADATA, UNKNOWN) \
	ROW(LINKAT,          48, "linkat",          IO_METADATA, UNKNOWN) \
	ROW(SYMLINK,         49, "symlink",         IO_METADATA, UNKNOWN) \
	ROW(SYMLINKAT,       50, "symlinkat",       IO_METADATA, UNKNOWN) \
	ROW(TRUNCATE,        51, "truncate",        IO_METADATA, UNKNOWN, .on_contents = true) \
	ROW(FTRUNCATE,       52, "ftruncate",       IO_METADATA, UNKNOWN, .on_contents = true) \
	ROW(FALLOCATE,       53, "fallocate",       IO_METADATA, UNKNOWN, .on_contents = true) \
	ROW(CHMOD,           54, "chmod",           IO_METADATA, UNKNOWN) \
	ROW(FCHMOD,          55, "fchmod",          IO_METADATA, UNKNOWN) \
	ROW(FCHMODAT,        56, "fchmodat",        IO_METADATA, UNKNOWN) \
	ROW(FCHMODAT2,       57, "fchmodat2",       IO_METADATA, UNKNOWN) \
	ROW(CHOWN,           58, "chown",           IO_METADATA, UNKNOWN) \
	ROW(LCHOWN,          59, "lchown",          IO_METADATA, UNKNOWN) \
	ROW(FCHOWN,          60, "fchown",          IO_METADATA, UNKNOWN) \
	ROW(FCHOWNAT,        61, "fchownat",        IO_METADATA, UNKNOWN) \
	ROW(UTIME,           62, "utime",           IO_METADATA, UNKNOWN) \
	ROW(UTIMES,          63, "utimes",          IO_METADATA, UNKNOWN) \
	ROW(FUTIMESAT,       64, "futimesat",       IO_METADATA, UNKNOWN) \
	ROW(UTIMENSAT,       65, "utimensat",       IO_METADATA, UNKNOWN) \
	ROW(SETXATTR,        66, "setxattr",        IO_METADATA, UNKNOWN) \
	ROW(LSETXATTR,       67, "lsetxattr",       IO_METADATA, UNKNOWN) \
	ROW(FSETXATTR,       68, "fsetxattr",       IO_METADATA, UNKNOWN) \
	ROW(GETXATTR,        69, "getxattr",        IO_METADATA, UNKNOWN) \
	ROW(LGETXATTR,       70, "lgetxattr",       IO_METADATA, UNKNOWN) \
	ROW(FGETXATTR,       71, "fgetxattr",       IO_METADATA, UNKNOWN) \
	ROW(LISTXATTR,       72, "listxattr",       IO_METADATA, UNKNOWN) \
	ROW(LLISTXATTR,      73, "llistxattr",      IO_METADATA, UNKNOWN) \
	ROW(FLISTXATTR,      74, "flistxattr",      IO_METADATA, UNKNOWN) \
	ROW(REMOVEXATTR,     75, "removexattr",     IO_METADATA, UNKNOWN) \
	ROW(LREMOVEXATTR,    76, "lremovexattr",    IO_METADATA, UNKNOWN) \
	ROW(FREMOVEXATTR,    77, "fremovexattr",    IO_METADATA, UNKNOWN) \
	ROW(STATFS,          78, "statfs",          IO_METADATA, UNKNOWN) \
	ROW(FSTATFS,         79, "fstatfs",         IO_METADATA, UNKNOWN) \
	ROW(FLOCK,           80, "flock",           IO_METADATA, UNKNOWN, .takes_file_lock = true) \
	ROW(FCNTL,           81, "fcntl",           IO_METADATA, UNKNOWN, .takes_file_lock = true) \
	ROW(FADVISE64,       82, "fadvise64",       IO_METADATA, UNKNOWN, .on_contents = true) \
	ROW(READAHEAD,       83, "readahead",       IO_METADATA, UNKNOWN, .on_contents = true) \
	ROW(MMAP,            84, "mmap",            IO_METADATA, UNKNOWN, .on_contents = true) \
	ROW(IOCTL,           85, "ioctl",           IO_METADATA, UNKNOWN, .on_contents = true) \
	ROW(MADVISE,         86, "madvise",         IO_METADATA, UNKNOWN, .on_contents = true) \
	ROW(FAULT,           87, "fault",           IO_FAULT,    UNKNOWN)
/* clang-format on */

/* SYNC_FILE_RANGE_WAIT_BEFORE and SYNC_FILE_RANGE_WAIT_AFTER */
#define RANGE_WAIT_FLAGS 5U

#define IO_OP_NUMBER(id, number, ...) IO_##id = (number),
enum io_op {
	IO_OP_TABLE(IO_OP_NUMBER)
};

#define CALL_NUMBER(id, number, ...) CALL_##id = (number),
enum call {
	CALL_TABLE(CALL_NUMBER)
};

#define IO_OP_COUNT TABLE_ROWS(IO_OP_TABLE)
#define CALL_COUNT TABLE_ROWS(CALL_TABLE)

struct io_op_info {
	const char *name;
	enum direction direction;
	bool concerns_data;
};

/* What a call of the kind IO_SYNC writes out. */
enum sync_scope {
	SYNCS_FILE,
	SYNCS_RANGE,   /* its offset and size, which it does not make durable */
	SYNCS_MAPPING, /* a part of a file that only the VFS's record names */
	SYNCS_FILE_SYSTEM,
	SYNCS_ALL,
};

struct call_info {
	const char *name;
	enum io_op op;
	bool has_offset; /* it reads or writes at an offset of its own, not at the descriptor's */
	bool creates;    /* it opens as O_CREAT | O_TRUNC does, whatever its flags */
	bool data_only;  /* it syncs as fdatasync does, whatever its mode */
	bool may_wait_for_peer; /* its other side may be a pipe or a socket */
	bool takes_file_lock;   /* so it may wait for as long as the lock's holder likes */
	bool on_contents;       /* a metadata call that is not about a name or attributes */
	enum sync_scope syncs;
	uint32_t wait_flags; /* if not 0, it waits for its I/O only with one of these flags */
};

extern const struct io_op_info io_op_infos[IO_OP_COUNT];
extern const struct call_info call_infos[CALL_COUNT];

static inline const char *io_op_name(enum io_op op)
{
	return io_op_infos[op].name;
}

static inline enum direction io_op_direction(enum io_op op)
{
	return io_op_infos[op].direction;
}

/* Whether its result counts bytes. */
static inline bool io_op_transfers(enum io_op op)
{
	return io_op_direction(op) != DIRECTION_NONE;
}

static inline const char *call_name(enum call call)
{
	return call_infos[call].name;
}

/* Whether it syncs one or all file systems, rather than a file. */
static inline bool call_syncs_file_systems(enum call call)
{
	return call_infos[call].syncs == SYNCS_FILE_SYSTEM || call_infos[call].syncs == SYNCS_ALL;
}

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * op.h - an operation: a finished call, page run or request, with its causes.
 *
 * The join hands over each operation once, after all its causes. So a call comes before the pages
 * and requests that it caused, and the order is only roughly that of time. Everything that an
 * operation points to is borrowed until the consumer returns, but for devices, which last as long
 * as the join. Names are bytes in no known encoding. A new pointer or name in these structures
 * needs a line in op_visit.h, as a test checks.
 */
#ifndef MODEL_OP_H
#define MODEL_OP_H

#include <string.h>

#include "base/extent.h"
#include "base/map.h"
#include "model/device.h"
#include "model/event.h"
#include "model/obstacles.h"
#include "model/stuck.h"

#define TIME_UNKNOWN UINT64_MAX
#define BYTES_UNKNOWN UINT64_MAX

#define UID_UNKNOWN UINT32_MAX

/*
 * This and a title last as long as the join. Each name but the first may be NULL. They hold names
 * alone, which anonymizing takes as an array.
 */
struct cgroup {
	char *path, *unit, *container;
};

/* A command line, or what a server has written over it. */
struct title {
	char *text, *role;
};

/*
 * A process, as one of its threads was at some time. The members up to parent are the whole
 * process's latest, so compare serials and not pointers.
 */
struct process {
	uint64_t serial; /* from 1; differs between two processes that had one pid */
	uint32_t pid;
	uint32_t namespace_pid;       /* 0 if unknown */
	uint32_t parent_pid;          /* 0 if unknown */
	uint32_t flags;               /* enum thread_flag */
	char comm[16];                /* the latest; empty if unknown */
	const struct title *title;    /* NULL unless it was recorded */
	const struct process *parent; /* NULL if unknown */

	const struct cgroup *cgroup; /* NULL if unknown */
	char thread_name[16];
	uint32_t uid;     /* the effective one, as the host knows it; or UID_UNKNOWN */
	uint32_t version; /* higher for a later one of the same process */
};

/* A mounted file system, however many places it is mounted in. */
struct mount {
	uint32_t index; /* from 0 */
	char fs_type[FS_TYPE_BYTES];
	const char *path, *source;
};

struct file {
	struct file_id id;
	enum file_type type;
	uint32_t name_flags; /* enum name_flag */
	const char *path;    /* the latest; NULL if unknown */
	enum fs_kind fs;
	char fs_type[FS_TYPE_BYTES]; /* the kernel's name for it; empty if unknown */
	const struct mount *mount;   /* NULL if unknown */
};

/* The true values for a completion event, which by itself lacks some of them. */
struct completion {
	const struct device *device;
	uint64_t sector;
	uint32_t size_bytes;
	uint32_t done_bytes;
	uint32_t opf;
	bool has_ino; /* not where the file is unknown, or the request spans files */
	uint64_t ino;
};

enum link {
	LINK_EXACT,
	LINK_INFERRED
};

/* clang-format off */
/*
 * Why bytes moved: identifier, name, and whether they can be the work of a process's own calls.
 * The summary's attribution has a key for each.
 */
#define CLASS_TABLE(ROW) \
	ROW(SYSCALL,   "syscall",   true) /* read, written or synced by a call, or read ahead */ \
	ROW(WRITEBACK, "writeback", true) \
	ROW(JOURNAL,   "journal",   true) \
	ROW(METADATA,  "metadata",  true) \
	ROW(MMAP,      "mmap",      false) \
	ROW(SWAP,      "swap",      false) \
	ROW(TRACER,    "tracer",    false) \
	ROW(UNKNOWN,   "unknown",   false)

/* Identifier, name and direction. */
#define BLOCK_OP_TABLE(ROW) \
	ROW(READ,    "read",    DIRECTION_READ) \
	ROW(WRITE,   "write",   DIRECTION_WRITE) \
	ROW(FLUSH,   "flush",   DIRECTION_NONE) \
	ROW(DISCARD, "discard", DIRECTION_NONE) \
	ROW(OTHER,   "other",   DIRECTION_NONE)
/* clang-format on */

#define CLASS_NUMBER(id, ...) CLASS_##id,
enum io_class {
	CLASS_TABLE(CLASS_NUMBER)
};

#define BLOCK_OP_NUMBER(id, ...) BLOCK_##id,
enum block_op {
	BLOCK_OP_TABLE(BLOCK_OP_NUMBER)
};

#define CLASS_COUNT TABLE_ROWS(CLASS_TABLE)
#define BLOCK_OP_COUNT TABLE_ROWS(BLOCK_OP_TABLE)

/* What is left of an operation for later ones to point to. */
struct op_ref {
	uint64_t id;      /* from 1, in the order of handing over */
	uint64_t node_id; /* 0 at first; for one consumer alone: the graph's, or a table's */
};

struct op_cause {
	const struct op_ref *op;
	enum link link;
};

enum wait_kind {
	WAIT_PLAIN, /* nothing is known of it but its time and its reason */
	WAIT_BIO,
	WAIT_SLEEP, /* or any other time in which the thread did not get on with its call */
};

/* A bio on the file system's device. Its wait runs from its queueing to its completion. */
struct bio_wait {
	enum block_op op;
	enum io_class io_class;
	const struct device *device;
	const struct process *owner; /* whose bytes they are; NULL if unknown */
	uint64_t sector;
	uint32_t size_bytes;
	uint32_t error;
	uint64_t issue_ns; /* the wait's start, on a stacked device */
	uint64_t disk_ns;  /* when a device at the bottom of the stack was first given some of it */
	struct extent held; /* by a cgroup's limit, before the wait or further down */

	/* What other processes had in flight when it was queued, on its device or one below. */
	const struct device *ahead_device;
	uint64_t ahead_bytes;
	uint32_t ahead_count;
};

#define MAX_HOLDERS 4U

/* One who was in the way, and what it did meanwhile. */
struct holder {
	const struct process *process;
	enum link link;
	enum call call; /* in which it ended the wait; CALL_UNKNOWN if it was in no recorded one */
	const char *path; /* of that call; or NULL */
	bool throughout;  /* that call lasted for most of the wait */

	/* What took most of its time, unless ns is 0. The next holder was in the way of that. */
	enum obstacle obstacle;
	uint64_t ns;
	const struct kernel_stack *stack; /* of that sleep, or else as it ended the wait; or NULL */
};

/* Sleeps that are alike make one wait, which runs from the first to the last. */
struct sleep_wait {
	enum obstacle obstacle;
	uint32_t count;
	uint64_t ns;
	uint64_t limit_bytes;             /* on dirty pages; or 0 */
	const struct kernel_stack *stack; /* or NULL */
	const struct holder *holders;     /* the nearest first */
	uint32_t holder_count;
};

/* A stretch of time in which an operation could not go on. */
struct wait {
	struct extent time; /* it may start before the operation does */
	enum reason reason;
	enum link link;
	bool foreign;    /* the operation did not cause what it waited for */
	bool unfinished; /* it may go on after time.end, and is in no list yet */
	bool no_part;    /* breakdown_ns does not count it */
	enum wait_kind kind;
	/* For a bio, the process that had most bytes ahead of it; or NULL. */
	const struct process *holder;
	union {
		struct bio_wait bio;
		struct sleep_wait sleep;
	};
};

/* Where an operation's time went. Each array adds up to its duration. */
struct timing {
	uint64_t reasons_ns[REASON_COUNT];
	uint64_t breakdown_ns[PART_COUNT];
	uint64_t foreign_wait_ns;
	const struct wait *waits;  /* the first 256 for bios, in order of their start */
	const struct wait *sleeps; /* likewise, those that the bios do not explain */
	uint32_t sleep_count;
	uint32_t wait_count;
	uint32_t waits_omitted;
};

/* The flags of a fault. */
enum fault_flag {
	FAULT_IN_PROGRAM = 1 << 0, /* its file has been mapped to be executed */
	FAULT_READ_AHEAD = 1 << 1, /* an earlier fault had asked for its page */
};

struct op_call {
	enum call call;
	enum io_op op;
	/*
	 * A copy between two files is two operations over the same time, its read and then its
	 * write. Count the call and its time only for the one that is not the second half.
	 */
	bool second_half;
	bool async;
	bool pseudo; /* it is on a pseudo file, or may have been on a FIFO, and so not on storage */
	int32_t fd;  /* for an open, the new descriptor; -1 if none */
	uint32_t mode;
	uint32_t flags;
	const char *path;          /* the name that the call used; NULL if unknown */
	const char *second_path;   /* the new name of a rename or a link, or a symlink's text */
	const struct mount *mount; /* by its path, if it has no file; NULL if unknown */
	uint64_t offset;           /* or OFFSET_UNKNOWN */
	uint64_t size_bytes;       /* what was asked */
	int64_t result;            /* minus errno on failure; 0 if the operation is incomplete */

	uint64_t cache_hit_bytes;  /* of a read's result; or BYTES_UNKNOWN */
	uint64_t prefetched_bytes; /* of those, the ones fetched ahead that no call had read yet */
	uint64_t readahead_used_bytes; /* of earlier shares' readahead_bytes, first read now */

	struct timing timing;
	struct stuck stuck;

	/* The thread's previous synchronous call, or its parent's at the fork; or NULL. */
	const struct op_ref *previous;
};

struct op_page {
	enum page_op op; /* never PAGE_DELETE or PAGE_FAULT */
	enum io_class io_class;
	uint64_t offset;
	uint64_t size_bytes;
	uint64_t readahead_used_bytes; /* OP_FAULT: as for a call */
};

/* One exchange with an NFS server. One that is made again, as after a short read, is two. */
struct op_rpc {
	struct rpc_request request;
	struct rpc_reply reply;
	enum direction direction; /* of its file's data */
	enum io_class io_class;
	uint32_t readahead_bytes;  /* as for a share */
	const struct mount *mount; /* NULL if unknown */
	struct stuck stuck;
};

/* One try of a request's, from its issue to the device's answer. */
struct device_command {
	struct extent time;
	struct command_result result;
};

/* Of a request. The last is always its latest. */
#define MAX_COMMANDS 16U

/*
 * Some of a request's bytes, and whose they are. A commit's bytes are divided evenly among the
 * calls that waited for it, each share naming the file that its call synced.
 */
struct op_share {
	enum io_class io_class;
	enum link link;
	const struct file *file;       /* NULL if there is none or it is unknown */
	const struct process *process; /* the reader, first dirtier or syncer; NULL if unknown */
	uint64_t file_offset;          /* or OFFSET_UNKNOWN */
	/*
	 * The stacked device that added these bytes to what it was given, or NULL. They have the
	 * class and process of the write that caused them, and no file unless they are a mirror's
	 * copy of its data. Btrfs stands here as a device named "btrfs", which has no I/O of its
	 * own.
	 */
	const struct device *added_by;
	uint32_t request_offset;
	uint32_t size_bytes;
	uint32_t readahead_bytes; /* of size_bytes: outside the pages that a call asked for */
	bool xfs_log;             /* tells CLASS_JOURNAL's two kinds apart */
};

struct op_block {
	const struct device *device;
	enum block_op op; /* an empty write that asks for a flush is BLOCK_FLUSH */
	uint32_t opf;
	uint64_t sector;
	uint32_t size_bytes;
	uint32_t done_bytes; /* completed without an error; count these as the device's bytes */
	uint32_t error;      /* the first errno */
	uint32_t requeues;
	/*
	 * TIME_UNKNOWN for a stage that was not seen. STAGE_QUEUE is that of its first bio,
	 * STAGE_ISSUE its last issue, and STAGE_COMPLETE its final completion. A bio on a device
	 * without a queue has only the first and the last. An incomplete request has no completion.
	 */
	uint64_t stage_ns[STAGE_COUNT];
	bool bio_based;
	bool split;  /* it has only a part of its first bio */
	bool bottom; /* count its shares towards files, processes and attribution */
	/* They add up to done_bytes. A flush has an empty one for each process that asked for it.
	 */
	const struct op_share *shares;
	uint32_t share_count;
	uint32_t command_count;
	const struct device_command *commands; /* those that were recorded */
	struct stuck stuck;
};

enum op_kind {
	OP_CALL,
	OP_PAGE,
	OP_BLOCK,
	OP_FAULT,  /* a fault on a mapped file; an instant, with page.offset */
	OP_RENAME, /* an instant; file has the new name */
	OP_RPC,
};

struct op {
	enum op_kind kind;
	struct op_ref *self;
	uint64_t start_ns, end_ns;
	bool incomplete; /* its end was not seen; end_ns is when the join gave up on it */
	bool unsure;     /* records were lost while it ran, so some of its causes or waits may be */
	bool background; /* no traced call asked for it; never set for block-only input */

	/* For a request: those of its first share, and the thread that queued it. May be unset. */
	const struct process *process;
	const struct file *file;
	uint32_t tid;

	/* Distinct. Calls for a page run; calls, page runs and the bios above it for a request. */
	const struct op_cause *causes;
	uint32_t cause_count;

	union {
		struct op_call call;
		struct op_page page;
		struct op_block block;
		struct op_rpc rpc;
		const char *old_path; /* OP_RENAME; NULL if unknown */
	};
};

/* Either may be NULL. */
static inline bool process_same(const struct process *a, const struct process *b)
{
	return a == b || (a && b && a->serial == b->serial);
}

/* What a process is called where it stands for its like. */
static inline const char *title_or_comm(const struct title *title, const char *comm)
{
	return title && title->role ? title->role : comm;
}

/* How much of its name it shares with its like. The kernel's threads are numbered: kworker/u8:1. */
static inline size_t process_program_length(const struct process *process)
{
	return strcspn(process->comm, process->flags & THREAD_KERNEL ? "/" : "");
}

/* The caller frees it with g_free. */
static inline char *process_program(const struct process *process)
{
	return g_strndup(process->comm, process_program_length(process));
}

/* Its container, or else its unit, or NULL. */
static inline const char *cgroup_place(const struct cgroup *cgroup)
{
	return !cgroup ? NULL : cgroup->container ? cgroup->container : cgroup->unit;
}

/* The container in whose own tree of files the process's paths are; or NULL. */
static inline const char *process_own_root(const struct process *process)
{
	return process && process->cgroup && (process->flags & THREAD_OWN_ROOT)
		       ? process->cgroup->container
		       : NULL;
}

static inline bool file_id_equal(const struct file_id *a, const struct file_id *b)
{
	return a->ino == b->ino && a->dev == b->dev && a->generation == b->generation;
}

/* For a map. Two files may share a key. */
static inline uint64_t file_id_key(const struct file_id *id)
{
	return map_mix(id->ino, (uint64_t)id->dev << 32 | id->generation);
}

static inline enum link link_weaker(enum link a, enum link b)
{
	return a == LINK_EXACT ? b : a;
}

/* The bytes that a read or a write moved; 0 for a failure, and for any other call. */
static inline uint64_t op_call_bytes(const struct op_call *call)
{
	return io_op_transfers(call->op) && call->result > 0 ? (uint64_t)call->result : 0;
}

/* Whether a signal cut it short. The program sees EINTR, or the kernel makes the call again. */
static inline bool op_call_interrupted(const struct op_call *call)
{
	return call->result <= -512 && call->result >= -516 && call->result != -515;
}

static inline bool op_call_failed(const struct op_call *call)
{
	return call->result < 0 && !op_call_interrupted(call);
}

/* The listed sleep that took most time, of those with this reason; or NULL. */
const struct wait *timing_longest_sleep(const struct timing *timing, enum reason reason);

/* That of the reason that took most time. */
static inline const struct wait *timing_main_sleep(const struct timing *timing)
{
	return timing_longest_sleep(timing, reasons_largest(timing->reasons_ns));
}

/* The nearest of its holders that is not the kernel's own; or NULL. */
const struct process *sleep_culprit(const struct sleep_wait *sleep);

/* NULL unless it is a call, a request or an RPC that was stuck. */
static inline const struct stuck *op_stuck(const struct op *op)
{
	if (op->kind == OP_CALL)
		return op->call.stuck.ns ? &op->call.stuck : NULL;
	if (op->kind == OP_RPC)
		return op->rpc.stuck.ns ? &op->rpc.stuck : NULL;
	return op->kind == OP_BLOCK && op->block.stuck.ns ? &op->block.stuck : NULL;
}

static inline bool op_is_timed_fault(const struct op *op)
{
	return op->kind == OP_CALL && op->call.op == IO_FAULT;
}

/* NULL if unknown. */
static inline const struct mount *op_mount(const struct op *op)
{
	if (op->kind == OP_RPC)
		return op->rpc.mount;
	if (op->file)
		return op->file->mount;
	return op->kind == OP_CALL ? op->call.mount : NULL;
}

/* The first of a request's commands that went wrong, but for routine ones if it has others. */
const struct command_result *op_block_trouble(const struct op_block *block);

static inline uint32_t op_rpc_retransmissions(const struct op_rpc *rpc)
{
	return MAX(rpc->reply.transmissions, 1) - 1;
}

/* Whether reports for people leave it out. */
static inline bool op_is_pseudo(const struct op *op)
{
	return op->kind == OP_CALL ? op->call.pseudo : op->file && op->file->fs == FS_PSEUDO;
}

/* Whether a sync leaves out metadata that is not needed to read the data back. */
static inline bool op_call_data_only(const struct op_call *call)
{
	return call_infos[call->call].data_only || (call->mode & MODE_DATA_ONLY);
}

/* The name that a call used, or else the file's latest; NULL if neither is known. */
static inline const char *op_path(const struct op *op)
{
	if (op->kind == OP_CALL && op->call.path)
		return op->call.path;
	return op->file ? op->file->path : NULL;
}

/* What a call, a request or an RPC does: "sync", "flush", "COMMIT". */
const char *op_verb(const struct op *op);

const char *link_name(enum link link);
const char *io_class_name(enum io_class io_class); /* "syscall", "writeback", ... */
bool io_class_follows_calls(enum io_class io_class);
const char *block_op_name(enum block_op op);
enum direction block_op_direction(enum block_op op);

/* Whether it is a read or a write, whose bytes have owners. */
static inline bool block_op_transfers(enum block_op op)
{
	return block_op_direction(op) != DIRECTION_NONE;
}

#endif

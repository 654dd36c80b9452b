/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * op.h - an operation: a finished call, page run or request, with its causes.
 *
 * The join hands over each operation once, after all its causes. So a call comes before the pages
 * and requests that it caused, and the order is only roughly that of time. Everything that an
 * operation points to is borrowed until the consumer returns, but for devices, which last as long
 * as the join. Names are bytes in no known encoding.
 */
#ifndef MODEL_OP_H
#define MODEL_OP_H

#include "base/map.h"
#include "model/event.h"

#define TIME_UNKNOWN UINT64_MAX
#define BYTES_UNKNOWN UINT64_MAX

struct process {
	uint64_t serial; /* from 1; differs between two processes that had one pid */
	uint32_t pid;
	uint32_t namespace_pid;       /* 0 if unknown */
	uint32_t parent_pid;          /* 0 if unknown */
	uint32_t flags;               /* enum thread_flag */
	char comm[16];                /* the latest; empty if unknown */
	const struct process *parent; /* NULL if unknown */
};

struct file {
	struct file_id id;
	enum file_type type;
	uint32_t name_flags; /* enum name_flag */
	const char *path;    /* the latest; NULL if unknown */
};

enum stage {
	STAGE_QUEUE,
	STAGE_GET,
	STAGE_INSERT,
	STAGE_ISSUE,
	STAGE_COMPLETE,
	STAGE_COUNT
};

#define STAGE_LETTERS "QGIDC" /* as blktrace has them */

struct device {
	uint32_t dev;
	uint32_t index; /* from 0, in order of appearance */
	char name[36];  /* "MAJOR,MINOR" until the capture names it */
	bool stacked;   /* it passes its I/O on, so its bytes are counted again further down */
	uint64_t events[STAGE_COUNT]; /* so far, whoever caused them */
};

enum link {
	LINK_EXACT,
	LINK_INFERRED
};

/* Why bytes moved. The summary's attribution has a key for each. */
enum io_class {
	CLASS_SYSCALL, /* file data that a call read, wrote or synced, with its readahead */
	CLASS_WRITEBACK,
	CLASS_JOURNAL,
	CLASS_METADATA,
	CLASS_MMAP,
	CLASS_SWAP,
	CLASS_TRACER,
	CLASS_UNKNOWN,
	CLASS_COUNT
};

/* The parts of a call's time. Where they overlap, the first wins. */
enum part {
	PART_THROTTLED,
	PART_FLUSH,
	PART_JOURNAL,
	PART_DATA,
	PART_QUEUED,
	PART_OTHER,
	PART_COUNT
};

enum block_op {
	BLOCK_READ,
	BLOCK_WRITE,
	BLOCK_FLUSH,
	BLOCK_DISCARD,
	BLOCK_OTHER,
	BLOCK_OP_COUNT
};

/* What is left of an operation for later ones to point to. */
struct op_ref {
	uint64_t id;      /* from 1, in the order of handing over */
	uint64_t node_id; /* 0 at first; the graph writer's to set, and nobody else's to use */
};

struct op_cause {
	const struct op_ref *op;
	enum link link;
};

/* A bio that a call waited for, on the file system's device. */
struct op_wait {
	enum part part; /* PART_DATA (metadata too), PART_JOURNAL or PART_FLUSH */
	enum link link;
	enum block_op op;
	enum io_class io_class;
	bool caused; /* by this call; otherwise it only waited for someone else's */
	const struct device *device;
	const struct process *process; /* whose bytes they are; NULL if unknown */
	uint64_t sector;
	uint32_t size_bytes;
	uint32_t error;
	uint64_t queue_ns, issue_ns, complete_ns; /* issue_ns is queue_ns on a stacked device */

	/* What other processes had in flight on the device when it was queued, and who had most. */
	uint64_t ahead_bytes;
	uint32_t ahead_count;
	const struct process *ahead_process; /* NULL if nobody */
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
	int32_t fd; /* for an open, the new descriptor; -1 if none */
	uint32_t mode;
	uint32_t flags;
	const char *path;    /* the name that the call used; NULL if unknown */
	uint64_t offset;     /* or OFFSET_UNKNOWN */
	uint64_t size_bytes; /* what was asked */
	int64_t result;      /* minus errno on failure; 0 if the operation is incomplete */

	uint64_t cache_hit_bytes;      /* of a read's result; or BYTES_UNKNOWN */
	uint64_t readahead_used_bytes; /* of earlier shares' readahead_bytes, first read now */

	/* These add up to the duration. Without the block layer, all but throttling is PART_OTHER.
	 */
	uint64_t breakdown_ns[PART_COUNT];
	uint64_t foreign_wait_ns;    /* time in which it waited for I/O that it did not cause */
	const struct op_wait *waits; /* in order of queueing; the first 256 */
	uint32_t wait_count;
	uint32_t waits_omitted;

	/* The thread's previous synchronous call, or its parent's at the fork; or NULL. */
	const struct op_ref *previous;
};

struct op_page {
	enum page_op op; /* never PAGE_DELETE or PAGE_FAULT */
	enum io_class io_class;
	uint64_t offset;
	uint64_t size_bytes;
};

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
	bool bottom; /* count its shares towards files, processes and attribution */
	/* They add up to done_bytes. A flush has an empty one for each process that asked for it.
	 */
	const struct op_share *shares;
	uint32_t share_count;
};

enum op_kind {
	OP_CALL,
	OP_PAGE,
	OP_BLOCK,
	OP_FAULT,  /* a fault on a mapped file; an instant, with page.offset */
	OP_RENAME, /* an instant; file has the new name */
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
		const char *old_path; /* OP_RENAME; NULL if unknown */
	};
};

static inline bool file_id_equal(const struct file_id *a, const struct file_id *b)
{
	return a->ino == b->ino && a->dev == b->dev && a->generation == b->generation;
}

/* For a map. Two files may share a key. */
static inline uint64_t file_id_key(const struct file_id *id)
{
	return map_mix(id->ino, (uint64_t)id->dev << 32 | id->generation);
}

/* The name that a call used, or else the file's latest; NULL if neither is known. */
static inline const char *op_path(const struct op *op)
{
	if (op->kind == OP_CALL && op->call.path)
		return op->call.path;
	return op->file ? op->file->path : NULL;
}

const char *link_name(enum link link);
const char *io_class_name(enum io_class io_class); /* "syscall", "writeback", ... */
const char *part_name(enum part part);
const char *block_op_name(enum block_op op);

#endif

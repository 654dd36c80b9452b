/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * event.h - one decoded record, whatever its source.
 *
 * Events reach the join in time order. The values of every enum here, but for those about
 * kinds of event, are part of the capture format: append, never renumber.
 */
#ifndef MODEL_EVENT_H
#define MODEL_EVENT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/device_number.h"
#include "model/calls.h"
#include "model/capture_info.h"
#include "model/commands.h"
#include "model/file_systems.h"

#define SECTOR_BYTES 512U
#define OFFSET_UNKNOWN UINT64_MAX
#define PROCEDURE_BYTES 24U

/* How a call uses its file, from the descriptor's flags and the call's own. */
enum io_mode {
	MODE_DIRECT = 1 << 0,
	MODE_APPEND = 1 << 1,
	MODE_SYNC = 1 << 2,      /* O_SYNC or O_DSYNC */
	MODE_DATA_ONLY = 1 << 3, /* a sync of the fdatasync kind */
	MODE_32_BIT = 1 << 4,
};

enum file_type {
	FILE_NONE,
	FILE_REGULAR,
	FILE_DIRECTORY,
	FILE_BLOCK_DEVICE,
	FILE_TYPE_COUNT
};

/* A block device is its own dev with ino 0, whichever node it was opened by. */
struct file_id {
	uint64_t ino;
	uint32_t dev;
	uint32_t generation;
};

enum name_flag {
	NAME_DELETED = 1 << 0,
	NAME_RENAMED = 1 << 1,   /* a rename has just given the file this name */
	NAME_TRUNCATED = 1 << 2, /* the path's start is missing */
	NAME_STAND_IN = 1 << 3,  /* a guess, for a file that has no name yet */
};

enum thread_flag {
	THREAD_KERNEL = 1 << 0,
	THREAD_TRACER = 1 << 1,   /* it writes the capture */
	THREAD_OWN_ROOT = 1 << 2, /* its absolute paths start elsewhere, as in a container */
};

enum mount_flag {
	MOUNT_LISTED = 1 << 0, /* it is among the tracer's own */
	MOUNT_WHOLE = 1 << 1,  /* it shows its file system from the top */
};

enum disk_flag {
	DISK_BIO_BASED = 1 << 0, /* it has no request queue */
	DISK_STACKED = 1 << 1,   /* dm or md: it passes its I/O on to other devices */
};

enum page_op {
	PAGE_ADD,
	PAGE_DELETE,
	PAGE_DIRTY,
	PAGE_READAHEAD_SYNC,
	PAGE_READAHEAD_ASYNC,
	PAGE_FAULT,
	PAGE_OP_COUNT
};

/* Whose memory a bio transfers. */
enum bio_owner {
	OWNER_UNKNOWN,
	/*
	 * Page cache, of files or of a block device, with ranges. A file's page counts only while
	 * it is being filled or written back, not when it is the mapped buffer of direct I/O.
	 */
	OWNER_CACHE,
	OWNER_USER, /* direct I/O */
	OWNER_KERNEL,
	OWNER_SWAP,
	OWNER_LOG, /* an XFS log buffer */
	OWNER_COUNT
};

enum away_flag {
	AWAY_IO_WAIT = 1 << 0,   /* the kernel counts its sleep as a wait for I/O */
	AWAY_CPU_LIMIT = 1 << 1, /* its cgroup had used up its quota */
	AWAY_STILL = 1 << 2,     /* it has not come back yet */
};

enum reclaim {
	RECLAIM_NONE,
	RECLAIM_HOST,
	RECLAIM_CGROUP,
	RECLAIM_COMPACTION,
	RECLAIM_COUNT
};

/* The REQ_* bits, as Linux has numbered them since 4.10. */
enum opf {
	OPF_OP_MASK = 0xff,
	OPF_READ = 0,
	OPF_WRITE = 1,
	OPF_FLUSH = 2,
	OPF_DISCARD = 3,
	OPF_SYNC = 1 << 11,
	OPF_META = 1 << 12,
	OPF_PRIO = 1 << 13,
	OPF_IDLE = 1 << 15,
	OPF_FUA = 1 << 17,
	OPF_PREFLUSH = 1 << 18,
	OPF_RAHEAD = 1 << 19,
	OPF_BACKGROUND = 1 << 20,
	OPF_NOWAIT = 1 << 21,
};

struct bio_range {
	struct file_id file;
	enum file_type file_type;
	uint32_t bio_offset;
	uint32_t size_bytes;
	uint64_t file_offset;
};

/* What an event is about, which decides the filters that apply to it. */
enum event_topic {
	TOPIC_CAPTURE,
	TOPIC_THREAD,
	TOPIC_FILE,
	TOPIC_DISK,
	TOPIC_CALL, /* what a thread does to a file, in a call or outside one */
	TOPIC_BLOCK,
	TOPIC_JOURNAL,
	TOPIC_STACK,
	TOPIC_MOUNT,
	TOPIC_RPC,
	TOPIC_COMMAND,
};

/* clang-format off */
/* Identifier, name and topic; and beside them, the members of struct event that it fills. */
#define EVENT_TABLE(ROW) \
	ROW(HEADER,       "header",       CAPTURE) /* header: first, and if the hooks change */ \
	ROW(WATERMARK,    "watermark",    CAPTURE) /* time passes */ \
	ROW(GAP,          "gap",          CAPTURE) /* gap: records may be missing */ \
	ROW(THREAD,       "thread",       THREAD)  /* thread; text, its cgroup */ \
	ROW(FORK,         "fork",         THREAD)  /* fork */ \
	ROW(EXEC,         "exec",         THREAD)  /* exec */ \
	ROW(TASK_EXIT,    "task_exit",    THREAD)  /* task_exit */ \
	ROW(FILE_NAME,    "file_name",    FILE)    /* name, text, file */ \
	ROW(DISK_NAME,    "disk_name",    DISK)    /* disk, text */ \
	ROW(STACK,        "stack",        STACK)   /* stack, text */ \
	ROW(MOUNT,        "mount",        MOUNT)   /* mount, text */ \
	ROW(CALL_ENTER,   "call_enter",   CALL)    /* call, file; for an open, text */ \
	ROW(CALL_EXIT,    "call_exit",    CALL)    /* result; for an open, file and text */ \
	ROW(VFS,          "vfs",          CALL)    /* call (not fd or flags), file */ \
	ROW(CALL_TARGET,  "call_target",  CALL)    /* call (fd, offset, mode), file */ \
	ROW(CALL_PATH,    "call_path",    CALL)    /* path, text; file, if that is relative */ \
	ROW(CALL_END,     "call_end",     CALL)    /* a call or fault lingers no more */ \
	ROW(FAULT,        "fault",        CALL)    /* fault, file */ \
	ROW(ASYNC_SUBMIT, "async_submit", CALL)    /* call, file */ \
	ROW(ASYNC_DONE,   "async_done",   CALL)    /* result */ \
	ROW(PAGE,         "page",         CALL)    /* page, file */ \
	ROW(THROTTLE,     "throttle",     CALL)    /* throttle */ \
	ROW(AWAY,         "away",         CALL)    /* away */ \
	ROW(WAKE,         "wake",         CALL)    /* wake */ \
	ROW(RECLAIM,      "reclaim",      CALL)    /* reclaim */ \
	ROW(RPC_BEGIN,    "rpc_begin",    RPC)     /* rpc, file */ \
	ROW(RPC_REPLY,    "rpc_reply",    RPC)     /* rpc (id, reply), text */ \
	ROW(RPC_END,      "rpc_end",      RPC)     /* rpc (id) */ \
	ROW(BIO_QUEUE,    "bio_queue",    BLOCK)   /* block */ \
	ROW(BIO_HOLD,     "bio_hold",     BLOCK)   /* block, as for its queueing */ \
	ROW(BIO_MERGE,    "bio_merge",    BLOCK) \
	ROW(BIO_SPLIT,    "bio_split",    BLOCK)   /* the front piece; the rest follows it */ \
	ROW(BIO_REMAP,    "bio_remap",    BLOCK) \
	ROW(RQ_GET,       "rq_get",       BLOCK) \
	ROW(RQ_INSERT,    "rq_insert",    BLOCK) \
	ROW(RQ_ISSUE,     "rq_issue",     BLOCK) \
	ROW(RQ_REQUEUE,   "rq_requeue",   BLOCK) \
	ROW(RQ_REMAP,     "rq_remap",     BLOCK) \
	ROW(RQ_COMPLETE,  "rq_complete",  BLOCK)   /* or a bio's, with LACKS_BIO_IDS */ \
	ROW(BIO_COMPLETE, "bio_complete", BLOCK) \
	ROW(COMMAND,      "command",      COMMAND) /* command */ \
	ROW(COMMIT_START, "commit_start", JOURNAL) /* journal */ \
	ROW(COMMIT_END,   "commit_end",   JOURNAL) \
	ROW(COMMIT_WAIT,  "commit_wait",  JOURNAL) \
	ROW(LOG_FORCE,    "log_force",    JOURNAL)
/* clang-format on */

#define EVENT_NUMBER(id, ...) EVENT_##id,
enum event_kind {
	EVENT_TABLE(EVENT_NUMBER)
};

/* The last four fields mean something only for the kinds that they name. */
struct block_event {
	uint64_t id; /* of the bio or request, reused at once; 0 if the input has none */
	uint64_t sector;
	uint32_t dev; /* the whole disk */
	uint32_t size_bytes;
	uint32_t opf;
	union {
		struct {
			enum bio_owner owner;
			uint32_t memory; /* the same for direct I/O and its clones; or 0 */
			uint32_t range_count;
			const struct bio_range *ranges;
		} queue;
		struct {
			uint32_t bio_count;
			const uint64_t *bios;
		} issue;
		struct {
			uint32_t dev;
			uint64_t sector;
		} from; /* remaps */
		struct {
			uint32_t done_bytes; /* of size_bytes, by this completion */
			uint32_t error;      /* errno */
		} complete;
		uint64_t rest_id; /* splits */
		bool front;       /* merges */
	};
};

/* What an RPC of the NFS client asks for. */
struct rpc_request {
	char procedure[PROCEDURE_BYTES]; /* as /proc/self/mountstats spells it */
	uint32_t version;
	uint32_t size_bytes;
	uint64_t offset; /* OFFSET_UNKNOWN but for a READ or a WRITE */
};

/* Takes any bytes, and leaves a word. The procedure that only pings has no name but NULL. */
void rpc_request_name(struct rpc_request *request, const char *procedure);

struct rpc_reply {
	uint64_t backlog_ns;    /* from its start to its last transmission */
	uint64_t round_trip_ns; /* from then to the reply */
	uint32_t transmissions;
	uint32_t done_bytes; /* of a file's data */
	int32_t status;      /* 0; or minus an errno, or an error of NFS version 4 */
};

/* Pointers in an event are borrowed until the next event is read. */
struct event {
	enum event_kind kind;
	uint32_t cpu;
	uint64_t time_ns; /* since the capture's start; never falls */
	uint32_t tid;     /* 0 if there is no task, or it means nothing for this kind */
	uint32_t pid;     /* equal to tid where the input has only that */
	enum file_type file_type;
	struct file_id file;
	const char *text; /* bytes up to a NUL, in no known encoding; or NULL */
	union {
		const struct capture_info *header;
		struct {
			uint64_t until_ns;
		} gap;
		struct {
			uint32_t flags; /* enum thread_flag */
			uint32_t parent_pid;
			uint32_t namespace_pid;
			char comm[16];
			char process_comm[16];
			uint32_t uid_plus_one; /* 0 if unknown */
			const char *title;     /* NULL if the event does not say */
		} thread;
		struct {
			uint32_t tid, pid;
		} fork;
		struct {
			uint32_t old_tid;
		} exec;
		struct {
			bool last;
		} task_exit;
		struct {
			uint32_t flags; /* enum name_flag */
			char fs_type[FS_TYPE_BYTES];
		} name;
		struct {
			uint32_t dev;
			uint32_t flags;  /* enum disk_flag */
			uint32_t serial; /* differs between two disks that had one number; or 0 */
		} disk;
		struct {
			enum call call; /* CALL_UNKNOWN for a number that we do not know */
			enum io_op op;  /* EVENT_VFS and EVENT_ASYNC_SUBMIT only */
			int32_t fd;     /* -1 if there is none or it is unknown */
			uint32_t mode;  /* enum io_mode */
			uint32_t flags; /* the call's own argument; x86-64's values for an open */
			uint64_t offset;
			uint64_t size_bytes; /* for a sync, 0 means to the file's end */
			uint64_t id;         /* EVENT_ASYNC_SUBMIT only */
		} call;
		struct {
			int64_t value;       /* minus errno on failure */
			uint64_t elapsed_ns; /* EVENT_CALL_EXIT: since its EVENT_CALL_ENTER */
			uint64_t offset;     /* EVENT_CALL_EXIT: where an append really began */
			uint64_t id;         /* EVENT_ASYNC_DONE */
			bool lingers;        /* EVENT_CALL_EXIT: the kernel has more to do for it */
		} result;
		struct {
			enum page_op op;
			uint64_t offset;
			uint64_t size_bytes;
			uint64_t duration_ns;
		} page;
		struct {
			uint64_t pause_ns;
			uint64_t limit_bytes, host_limit_bytes; /* on dirty pages; 0 if unknown */
		} throttle;
		struct {
			bool second; /* of the call's two */
		} path;
		struct {
			uint32_t id;
		} stack;
		struct {
			uint64_t ns;          /* off its CPU, until now */
			uint64_t runnable_ns; /* the last of that time */
			uint32_t flags;       /* enum away_flag */
			uint32_t stack;       /* in which it slept; or 0 */
		} away;
		struct {
			uint32_t tid;      /* that this thread lets go on */
			bool gives_cpu;    /* or else it ends the other's sleep */
			uint64_t slept_ns; /* which has lasted so long */
			uint32_t stack;    /* this thread's; or 0 */
		} wake;
		struct {
			uint32_t dev, id; /* of its file system */
			uint32_t client;  /* that makes its RPCs; or 0 */
			uint32_t flags;   /* enum mount_flag */
			char fs_type[FS_TYPE_BYTES];
			const char *source;
		} mount;
		struct {
			bool executable;
		} fault;
		struct {
			uint32_t id, client;
			union {
				struct rpc_request request;
				struct rpc_reply reply;
			};
		} rpc;
		struct {
			uint32_t request; /* its id */
			struct command_result result;
		} command;
		enum reclaim reclaim;
		struct block_event block;
		struct {
			uint32_t dev; /* the file system's */
			uint32_t transaction;
			uint32_t disk; /* EVENT_LOG_FORCE: the whole disk that dev is on */
		} journal;
	};
};

enum event_topic event_topic(enum event_kind kind);

/* What outputs call these values. */
const char *event_name(enum event_kind kind);
const char *file_type_name(enum file_type type); /* NULL for FILE_NONE */
const char *page_op_name(enum page_op op);
const char *bio_owner_name(enum bio_owner owner);
const char *reclaim_name(enum reclaim reclaim);

/* Whether it tells what something is called, and nothing of what happens. */
static inline bool event_gives_a_name(enum event_kind kind)
{
	return kind == EVENT_THREAD || kind == EVENT_FILE_NAME || kind == EVENT_DISK_NAME ||
	       kind == EVENT_STACK || kind == EVENT_MOUNT;
}

/* Whether its text is a name of the kernel's, and so of no file. */
static inline bool event_text_is_kernels(const struct event *ev)
{
	return ev->kind == EVENT_DISK_NAME || ev->kind == EVENT_STACK ||
	       ev->kind == EVENT_RPC_REPLY;
}

#endif

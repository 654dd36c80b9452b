/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * event.h - one decoded record, whatever its source.
 *
 * Events reach the join in time order. The values of every enum here but event_kind are part of
 * the capture format: append, never renumber.
 */
#ifndef MODEL_EVENT_H
#define MODEL_EVENT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SECTOR_BYTES 512U
#define OFFSET_UNKNOWN UINT64_MAX

/* Device numbers are in the kernel's encoding. */
#define DEV_MAJOR(dev) ((uint32_t)(dev) >> 20)
#define DEV_MINOR(dev) ((uint32_t)(dev)&0xfffffU)

enum layer {
	LAYER_SYSCALL = 1 << 0,
	LAYER_VFS = 1 << 1,
	LAYER_PAGE = 1 << 2,
	LAYER_BLOCK = 1 << 3,
	LAYER_JOURNAL = 1 << 4,
};

/* Bit numbers of the hooks that a kernel may lack. */
enum hook {
	HOOK_VFS_READ,
	HOOK_VFS_WRITE,
	HOOK_VFS_FSYNC,
	HOOK_VFS_VECTORED,
	HOOK_RENAME,
	HOOK_AIO,
	HOOK_IO_URING,
	HOOK_PAGE_ADD,
	HOOK_PAGE_DELETE,
	HOOK_PAGE_DIRTY,
	HOOK_READAHEAD_SYNC,
	HOOK_READAHEAD_ASYNC,
	HOOK_FAULT,
	HOOK_THROTTLE,
	HOOK_JBD2_COMMIT,
	HOOK_JBD2_WAIT,
	HOOK_XFS_LOG_FORCE,
	HOOK_COUNT
};

enum capture_flag {
	CAPTURE_NARROWED = 1 << 0,      /* calls are those of one process and its descendants */
	CAPTURE_DEVICE_FILTER = 1 << 1, /* block events are those of some devices only */
};

/* What a capture says of itself. A text is empty, and a number 0, where the input cannot tell. */
struct capture_info {
	bool blktrace;
	uint64_t id;
	uint64_t start_wall_ns; /* the instant that event times count from */
	uint32_t page_size;
	uint32_t layers; /* enum layer */
	uint64_t hooks;  /* 1 << enum hook, for each that was armed */
	uint32_t flags;  /* enum capture_flag */
	uint32_t target_pid;
	char host[65];
	char kernel[65];
	char architecture[65];
	char systemtap[65];
	char options[256];
};

enum call {
	CALL_UNKNOWN,
	CALL_OPEN,
	CALL_OPENAT,
	CALL_OPENAT2,
	CALL_CREAT,
	CALL_CLOSE,
	CALL_READ,
	CALL_WRITE,
	CALL_PREAD64,
	CALL_PWRITE64,
	CALL_READV,
	CALL_WRITEV,
	CALL_PREADV,
	CALL_PWRITEV,
	CALL_PREADV2,
	CALL_PWRITEV2,
	CALL_FSYNC,
	CALL_FDATASYNC,
	CALL_SYNC_FILE_RANGE,
	CALL_SYNC,
	CALL_SYNCFS,
	CALL_MSYNC,
	CALL_SENDFILE,
	CALL_SPLICE,
	CALL_COPY_FILE_RANGE,
	CALL_IO_SUBMIT,      /* one libaio request */
	CALL_IO_URING_ENTER, /* one io_uring request */
	CALL_COUNT
};

enum io_op {
	IO_READ,
	IO_WRITE,
	IO_SYNC,
	IO_OPEN,
	IO_CLOSE
};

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
	FILE_BLOCK_DEVICE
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
};

enum thread_flag {
	THREAD_KERNEL = 1 << 0,
	THREAD_TRACER = 1 << 1, /* it writes the capture */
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

/* Beside each kind: the member of the event's union that it fills. */
enum event_kind {
	EVENT_HEADER,    /* header; the first event, and again if the armed hooks change */
	EVENT_WATERMARK, /* time passes */
	EVENT_GAP,       /* gap; records from time_ns to until_ns may be missing */
	EVENT_THREAD,    /* thread */
	EVENT_FORK,      /* fork */
	EVENT_EXEC,      /* exec */
	EVENT_TASK_EXIT, /* task_exit */
	EVENT_FILE_NAME, /* name, text, file */
	EVENT_DISK_NAME, /* disk, text */

	EVENT_CALL_ENTER,   /* call, file; an open may have text */
	EVENT_CALL_EXIT,    /* result; an open has file, and may have text */
	EVENT_VFS,          /* call (op, offset, size_bytes, mode), file */
	EVENT_CALL_TARGET,  /* call (fd, offset, mode), file */
	EVENT_ASYNC_SUBMIT, /* call, file */
	EVENT_ASYNC_DONE,   /* result */

	EVENT_PAGE,     /* page, file */
	EVENT_THROTTLE, /* throttle */

	/* block */
	EVENT_BIO_QUEUE,
	EVENT_BIO_MERGE,
	EVENT_BIO_SPLIT, /* the front piece; the rest starts where it ends */
	EVENT_BIO_REMAP,
	EVENT_RQ_GET,
	EVENT_RQ_INSERT,
	EVENT_RQ_ISSUE,
	EVENT_RQ_REQUEUE,
	EVENT_RQ_REMAP,
	EVENT_RQ_COMPLETE, /* blktrace cannot tell a bio's completion apart, and sends this for both
			    */
	EVENT_BIO_COMPLETE,

	/* journal */
	EVENT_COMMIT_START,
	EVENT_COMMIT_END,
	EVENT_COMMIT_WAIT,
	EVENT_LOG_FORCE,

	EVENT_KIND_COUNT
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
		} name;
		struct {
			uint32_t dev;
			uint32_t flags; /* enum disk_flag */
		} disk;
		struct {
			enum call call; /* CALL_UNKNOWN for a number that this version does not know
					 */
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
		} result;
		struct {
			enum page_op op;
			uint64_t offset;
			uint64_t size_bytes;
			uint64_t duration_ns;
		} page;
		struct {
			uint64_t pause_ns;
		} throttle;
		struct block_event block;
		struct {
			uint32_t dev; /* the file system's */
			uint32_t transaction;
			uint32_t disk; /* EVENT_LOG_FORCE: the whole disk that dev is on */
		} journal;
	};
};

#endif

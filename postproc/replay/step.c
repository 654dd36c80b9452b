/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * step.c - choose what to do for each call. Nothing in a node is trusted.
 */
#include "replay/step.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>

#include "chakra/et_reader.h"
#include "chakra/plain_path.h"

#define FS_OP(name) CHAKRA_PROTO_MSG__FS_OP__OP_TYPE__FS_OP_##name

#define TRACED_MADV_RANDOM 1
#define TRACED_MADV_WILLNEED 3

enum target {
	ON_PATH = 1 << 0,
	ON_FILE = 1 << 1,
	ON_EITHER = ON_PATH | ON_FILE,
};

/* clang-format off */
static const struct {
	enum action action;
	enum target target;
	enum departure departure;
	bool vectored;
} ways[CALL_COUNT] = {
#define WAY(call, what, ...) [CALL_##call] = { .action = ACTION_##what, .target = __VA_ARGS__ }
	WAY(OPEN, OPEN, ON_EITHER), WAY(OPENAT, OPEN, ON_EITHER), WAY(OPENAT2, OPEN, ON_EITHER),
	WAY(CREAT, OPEN, ON_EITHER), WAY(CLOSE, CLOSE, ON_FILE),
	WAY(READ, READ, ON_FILE), WAY(PREAD64, READ, ON_FILE),
	WAY(WRITE, WRITE, ON_FILE), WAY(PWRITE64, WRITE, ON_FILE),
	WAY(READV, READ, ON_FILE, .vectored = true), WAY(WRITEV, WRITE, ON_FILE, .vectored = true),
	WAY(PREADV, READ, ON_FILE, .vectored = true), WAY(PWRITEV, WRITE, ON_FILE, .vectored = true),
	WAY(PREADV2, READ, ON_FILE, .vectored = true),
	WAY(PWRITEV2, WRITE, ON_FILE, .vectored = true),
	WAY(SENDFILE, READ, ON_FILE, DEPARTURE_COPY), WAY(SPLICE, READ, ON_FILE, DEPARTURE_COPY),
	WAY(COPY_FILE_RANGE, READ, ON_FILE, DEPARTURE_COPY),
	WAY(IO_SUBMIT, READ, ON_FILE, DEPARTURE_ASYNC),
	WAY(IO_URING_ENTER, READ, ON_FILE, DEPARTURE_ASYNC),
	WAY(FSYNC, FSYNC, ON_FILE), WAY(FDATASYNC, FDATASYNC, ON_FILE),
	WAY(MSYNC, FDATASYNC, ON_FILE), WAY(SYNC_FILE_RANGE, SYNC_RANGE, ON_FILE),
	WAY(SYNC, SYNC_ALL, ON_EITHER, DEPARTURE_SYNC), WAY(SYNCFS, SYNC_ALL, ON_EITHER),
	WAY(STAT, STAT, ON_EITHER), WAY(LSTAT, STAT, ON_EITHER), WAY(FSTAT, STAT, ON_EITHER),
	WAY(NEWFSTATAT, STAT, ON_EITHER), WAY(STATX, STAT, ON_EITHER),
	WAY(ACCESS, ACCESS, ON_PATH), WAY(FACCESSAT, ACCESS, ON_PATH),
	WAY(FACCESSAT2, ACCESS, ON_PATH),
	WAY(READLINK, READLINK, ON_PATH), WAY(READLINKAT, READLINK, ON_PATH),
	WAY(GETDENTS, LIST, ON_FILE), WAY(GETDENTS64, LIST, ON_FILE),
	WAY(MKDIR, MKDIR, ON_PATH), WAY(MKDIRAT, MKDIR, ON_PATH), WAY(RMDIR, RMDIR, ON_PATH),
	WAY(UNLINK, UNLINK, ON_PATH), WAY(UNLINKAT, UNLINK, ON_PATH),
	WAY(RENAME, RENAME, ON_PATH), WAY(RENAMEAT, RENAME, ON_PATH),
	WAY(RENAMEAT2, RENAME, ON_PATH), WAY(LINK, LINK, ON_PATH), WAY(LINKAT, LINK, ON_PATH),
	WAY(SYMLINK, MAKE_FILE, ON_PATH, DEPARTURE_SYMLINK),
	WAY(SYMLINKAT, MAKE_FILE, ON_PATH, DEPARTURE_SYMLINK),
	WAY(TRUNCATE, TRUNCATE, ON_EITHER), WAY(FTRUNCATE, TRUNCATE, ON_EITHER),
	WAY(FALLOCATE, ALLOCATE, ON_FILE),
	WAY(CHMOD, CHMOD, ON_EITHER), WAY(FCHMOD, CHMOD, ON_EITHER),
	WAY(FCHMODAT, CHMOD, ON_EITHER), WAY(FCHMODAT2, CHMOD, ON_EITHER),
	WAY(CHOWN, CHOWN, ON_EITHER), WAY(LCHOWN, CHOWN, ON_EITHER), WAY(FCHOWN, CHOWN, ON_EITHER),
	WAY(FCHOWNAT, CHOWN, ON_EITHER),
	WAY(UTIME, UTIME, ON_EITHER), WAY(UTIMES, UTIME, ON_EITHER),
	WAY(FUTIMESAT, UTIME, ON_EITHER), WAY(UTIMENSAT, UTIME, ON_EITHER),
	WAY(STATFS, STATFS, ON_EITHER), WAY(FSTATFS, STATFS, ON_EITHER),
	WAY(FLOCK, FLOCK, ON_FILE, DEPARTURE_LOCK), WAY(FCNTL, FCNTL, ON_FILE, DEPARTURE_LOCK),
	WAY(FADVISE64, ADVISE, ON_FILE), WAY(READAHEAD, ADVISE, ON_FILE),
	WAY(MADVISE, ADVISE, ON_FILE), WAY(MMAP, MAP, ON_FILE), WAY(FAULT, FAULT, ON_FILE),
};
/* clang-format on */

static uint64_t number(const ChakraProtoMsg__Node *node, const char *name)
{
	return et_attribute_number(et_attribute(node->attr, node->n_attr, name));
}

static const char *text(const ChakraProtoMsg__Node *node, const char *name)
{
	return et_attribute_text(et_attribute(node->attr, node->n_attr, name));
}

static enum call call_named(const char *name)
{
	for (enum call call = 0; call < CALL_COUNT; call++)
		if (strcmp(call_name(call), name) == 0)
			return call;
	return CALL_UNKNOWN;
}

/* Returns NULL for a path that is empty, or that no file system would take. */
static const char *take_path(GStringChunk *paths, const char *path)
{
	g_autoptr(GString) plain = g_string_new(NULL);

	if (!*path || strlen(plain_path(plain, path)) >= PATH_MAX)
		return NULL;
	for (const char *name = plain->str; *name; name += strspn(name, "/")) {
		size_t length = strcspn(name, "/");

		if (length > NAME_MAX)
			return NULL;
		name += length;
	}
	return g_string_chunk_insert_const(paths, plain->len ? plain->str : ".");
}

/* Where one call stands for several, its node or its flags say which. */
static void refine(struct step *step, ChakraProtoMsg__FsOp__OpType op)
{
	if (step->action == ACTION_READ && (op == FS_OP(WRITE) || op == FS_OP(PWRITE))) {
		step->action = ACTION_WRITE;
		step->op = IO_WRITE;
	} else if (step->action == ACTION_READ && (op == FS_OP(FSYNC) || op == FS_OP(FDATASYNC))) {
		step->action = op == FS_OP(FSYNC) ? ACTION_FSYNC : ACTION_FDATASYNC;
		step->op = IO_SYNC;
	} else if (step->call == CALL_UNLINKAT && step->flags & AT_REMOVEDIR) {
		step->action = ACTION_RMDIR;
	} else if (step->action == ACTION_STATFS && step->result == -ENOENT) {
		step->action = ACTION_ACCESS;
	} else if (step->call == CALL_READAHEAD ||
		   (step->call == CALL_MADVISE && step->flags == TRACED_MADV_WILLNEED)) {
		step->flags = POSIX_FADV_WILLNEED;
	} else if (step->call == CALL_MADVISE && step->flags == TRACED_MADV_RANDOM) {
		step->flags = POSIX_FADV_RANDOM;
	} else if (step->call == CALL_MADVISE) {
		step->action = ACTION_PAUSE;
	}
}

/* A write moves what the job's did. A read asks for as much, short of a buffer beyond all need. */
static void size_transfer(struct step *step, const ChakraProtoMsg__Node *node, bool offset_known)
{
	const uint64_t margin = 16U << 20;
	uint64_t moved = CLAMP(step->result, 0, (int64_t)TRANSFER_LIMIT);
	uint64_t asked = CLAMP(step->size_bytes, moved, (moved / margin + 1) * margin);

	step->size_bytes = step->action == ACTION_WRITE ? moved : MIN(asked, TRANSFER_LIMIT);
	step->result = MIN(step->result, (int64_t)moved);
	step->flags = (number(node, "direct") ? TRACED_DIRECT : 0) |
		      (number(node, "append") ? TRACED_APPEND : 0) |
		      (number(node, "sync") ? TRACED_DSYNC : 0);
	step->positioned = offset_known && call_infos[step->call].has_offset;
}

static bool failure_can_recur(const struct step *step, const struct step_facts *facts)
{
	return !facts->file && (step->result == -ENOENT || step->result == -EEXIST ||
				(step->result == -EINVAL && step->action == ACTION_READLINK));
}

static enum departure why_left_out(const struct step *step, const struct step_facts *facts,
				   const ChakraProtoMsg__Node *node)
{
	const char *type = text(node, "file_type");

	if (strcmp(type, TIMED_PSEUDO) == 0)
		return DEPARTURE_PSEUDO;
	if (strcmp(type, TIMED_DEVICE) == 0)
		return DEPARTURE_DEVICE;
	if (strcmp(type, TIMED_SHARED_MEMORY) == 0)
		return DEPARTURE_SHARED_MEMORY;
	if (number(node, "incomplete"))
		return DEPARTURE_UNFINISHED;
	if (step->action == ACTION_PAUSE)
		return DEPARTURE_UNSUPPORTED;
	if (step->result < 0 && !failure_can_recur(step, facts))
		return DEPARTURE_FAILED;
	if (step->action == ACTION_SYNC_ALL && !facts->file)
		return DEPARTURE_NONE;
	if (!step->path || !(ways[step->call].target & (facts->file ? ON_FILE : ON_PATH)) ||
	    (!step->second_path && (step->action == ACTION_RENAME || step->action == ACTION_LINK)))
		return DEPARTURE_NAMELESS;
	return DEPARTURE_NONE;
}

void step_read(struct step *step, struct step_facts *facts, const ChakraProtoMsg__Node *node,
	       GStringChunk *paths)
{
	step->start_ns = et_micros_to_ns(node->start_time_micros);
	step->traced_ns = et_micros_to_ns(node->duration_micros);
	if (node->op_info_case != CHAKRA_PROTO_MSG__NODE__OP_INFO_STORAGE ||
	    node->storage->detail_case != CHAKRA_PROTO_MSG__STORAGE_INFO__DETAIL_FS)
		return;

	const ChakraProtoMsg__FsOp *fs = node->storage->fs;

	step->call = call_named(text(node, "syscall"));
	step->op = call_infos[step->call].op;
	step->action = ways[step->call].action;
	step->vectored = ways[step->call].vectored;
	step->path = take_path(paths, fs->pathname);
	step->second_path = take_path(paths, text(node, "second_path"));
	step->offset = MIN(fs->offset, INT64_MAX);
	step->size_bytes = MIN(fs->size_bytes, INT64_MAX);
	step->flags = fs->flags;
	step->result = (int64_t)number(node, "result");
	*facts = (struct step_facts){
		.file = number(node, "file"),
		.descriptor = number(node, "os_pid") << 32 | (uint32_t)fs->fd,
		.directory = strcmp(text(node, "file_type"), TIMED_DIRECTORY) == 0,
		.offset_known = !number(node, "offset_unknown"),
		.cache_hit = number(node, "cache_hit_bytes") == (uint64_t)step->result,
	};
	refine(step, fs->op);
	if (io_op_transfers(step->op))
		size_transfer(step, node, facts->offset_known);
	step->departure = why_left_out(step, facts, node);
	if (step->departure)
		step->action = ACTION_PAUSE;
	else
		step->departure = ways[step->call].departure;
}

bool step_agrees(const struct step *step)
{
	int64_t traced = step->result, replayed = step->replayed_result;

	if (io_op_transfers(step->op))
		return replayed == traced;
	/* The replay has no symbolic link, so what was one is not. */
	if (step->action == ACTION_READLINK)
		return (replayed == -EINVAL) == (traced != -ENOENT);
	return MIN(replayed, 0) == MIN(traced, 0);
}

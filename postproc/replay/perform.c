/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * perform.c - the calls of a replay. No flag reaches the kernel unless it is named here.
 */
#include "replay/perform.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/falloc.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "replay/root.h"

#define TRACED_MAP_POPULATE 0x8000
#define LIST_BYTES 32768U
#define ALLOCATE_FLAGS                                                                             \
	(FALLOC_FL_KEEP_SIZE | FALLOC_FL_PUNCH_HOLE | FALLOC_FL_COLLAPSE_RANGE |                   \
	 FALLOC_FL_ZERO_RANGE)
#define RANGE_FLAGS                                                                                \
	(SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE | SYNC_FILE_RANGE_WAIT_AFTER)

static int open_path(int root, const char *path, uint32_t traced)
{
	static const struct {
		uint32_t traced;
		int own;
	} pairs[] = {
		{ TRACED_WRONLY, O_WRONLY },   { TRACED_RDWR, O_RDWR },
		{ TRACED_CREAT, O_CREAT },     { TRACED_EXCL, O_EXCL },
		{ TRACED_TRUNC, O_TRUNC },     { TRACED_APPEND, O_APPEND },
		{ TRACED_DSYNC, O_DSYNC },     { TRACED_SYNC, O_SYNC },
		{ TRACED_DIRECT, O_DIRECT },   { TRACED_DIRECTORY, O_DIRECTORY },
		{ TRACED_NOATIME, O_NOATIME }, { TRACED_PATH, O_PATH },
		{ TRACED_TMPFILE, O_TMPFILE },
	};
	int flags = O_NOFOLLOW | O_CLOEXEC;

	for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++)
		flags |= traced & pairs[i].traced ? pairs[i].own : 0;
	return openat(root, path, flags, ROOT_FILE_MODE);
}

static int open_step(const struct step *step, int root)
{
	int fd = open_path(root, step->path, step->flags);

	if (step->handle)
		step->handle->fd = fd;
	else if (fd >= 0)
		close(fd);
	return fd;
}

/* Others still need a handle that the job had inherited or duplicated. */
static int close_handle(struct handle *handle)
{
	int fd = handle->fd;

	if (g_atomic_int_get(&handle->uses) > 1)
		return close(fcntl(fd, F_DUPFD_CLOEXEC, 0));
	handle->fd = -1;
	return close(fd);
}

static ssize_t transfer(const struct step *step, void *buffer)
{
	struct handle *handle = step->handle;
	struct iovec vector = { buffer, step->size_bytes };
	bool reads = step->action == ACTION_READ;
	bool appends = !reads && handle->flags & TRACED_APPEND;
	off_t offset = (off_t)step->offset;
	int fd = handle->fd;
	ssize_t moved;

	if (step->positioned || (handle->shared && !appends)) {
		if (step->vectored)
			return (reads ? preadv : pwritev)(fd, &vector, 1, offset);
		return reads ? pread(fd, buffer, vector.iov_len, offset)
			     : pwrite(fd, buffer, vector.iov_len, offset);
	}
	if (!appends && handle->position != step->offset && lseek(fd, offset, SEEK_SET) < 0)
		return -1;
	if (step->vectored)
		moved = (reads ? readv : writev)(fd, &vector, 1);
	else
		moved = reads ? read(fd, buffer, vector.iov_len)
			      : write(fd, buffer, vector.iov_len);
	if (!handle->shared)
		handle->position = appends || moved < 0 ? UINT64_MAX : step->offset + moved;
	return moved;
}

/* MAP_POPULATE takes the faults, and raises no signal where the file is too short. */
static int map(const struct step *step, uint64_t size_bytes, bool populate)
{
	uint64_t offset = step->offset - step->offset % getpagesize();
	size_t length = CLAMP(size_bytes, 1, TRANSFER_LIMIT);
	void *at = mmap(NULL, length, PROT_READ, MAP_SHARED | (populate ? MAP_POPULATE : 0),
			step->handle->fd, (off_t)offset);

	return at == MAP_FAILED ? -1 : munmap(at, length);
}

static int advise(const struct step *step, uint64_t size_bytes, uint32_t advice)
{
	errno = posix_fadvise(step->handle->fd, (off_t)step->offset, (off_t)size_bytes,
			      (int)advice);
	return errno ? -1 : 0;
}

/* Under MADV_RANDOM a fault reads its own page alone. */
static int fault(const struct step *step)
{
	if (step->handle->file->random)
		advise(step, 1, POSIX_FADV_WILLNEED);
	return map(step, 1, true);
}

static int truncate_path(const struct step *step, int root)
{
	int fd = open_path(root, step->path, TRACED_WRONLY);
	int result = fd < 0 ? -1 : ftruncate(fd, (off_t)step->size_bytes), failure = errno;

	if (fd >= 0)
		close(fd);
	errno = failure;
	return result;
}

union results {
	struct stat stat;
	struct statfs fs;
	char bytes[LIST_BYTES];
};

/*
 * The plan gives each action the kind of target that it has a case for. Modes, owners and times are
 * not recorded, so their calls change what they can without harm.
 */
static int64_t call_on_file(const struct step *step, int fd, void *buffer)
{
	off_t offset = (off_t)step->offset, size = (off_t)step->size_bytes;
	union results out;

	switch (step->action) {
	case ACTION_CLOSE:
		return close_handle(step->handle);
	case ACTION_READ:
	case ACTION_WRITE:
		return transfer(step, buffer);
	case ACTION_FAULT:
		return fault(step);
	case ACTION_FSYNC:
		return fsync(fd);
	case ACTION_FDATASYNC:
		return fdatasync(fd);
	case ACTION_SYNC_RANGE:
		return sync_file_range(fd, offset, size, step->flags & RANGE_FLAGS);
	case ACTION_SYNC_ALL:
		return syncfs(fd);
	case ACTION_STAT:
		return fstat(fd, &out.stat);
	case ACTION_LIST:
		return syscall(SYS_getdents64, fd, out.bytes, MIN(step->size_bytes, LIST_BYTES));
	case ACTION_TRUNCATE:
		return ftruncate(fd, size);
	case ACTION_ALLOCATE:
		return fallocate(fd, (int)(step->flags & ALLOCATE_FLAGS), offset, size);
	case ACTION_CHMOD:
		return fchmod(fd, ROOT_DIRECTORY_MODE);
	case ACTION_CHOWN:
		return fchown(fd, -1, -1);
	case ACTION_UTIME:
		return futimens(fd, NULL);
	case ACTION_STATFS:
		return fstatfs(fd, &out.fs);
	case ACTION_FLOCK:
		return flock(fd, LOCK_UN);
	case ACTION_FCNTL:
		return fcntl(fd, F_GETLK, &(struct flock){ .l_type = F_RDLCK });
	case ACTION_ADVISE:
		return advise(step, step->size_bytes, step->flags);
	case ACTION_MAP:
		return map(step, step->size_bytes, step->flags & TRACED_MAP_POPULATE);
	}
	g_return_val_if_reached(0);
}

static int64_t call_on_path(const struct step *step, int root)
{
	const char *path = step->path;
	union results out;

	switch (step->action) {
	case ACTION_OPEN:
		return open_step(step, root);
	case ACTION_SYNC_ALL:
		return syncfs(root);
	case ACTION_STAT:
		return fstatat(root, path, &out.stat, AT_SYMLINK_NOFOLLOW);
	case ACTION_ACCESS:
		return faccessat(root, path, F_OK, 0);
	case ACTION_READLINK:
		return readlinkat(root, path, out.bytes, sizeof(out.bytes));
	case ACTION_MKDIR:
		return mkdirat(root, path, ROOT_DIRECTORY_MODE);
	case ACTION_RMDIR:
		return unlinkat(root, path, AT_REMOVEDIR);
	case ACTION_UNLINK:
		return unlinkat(root, path, 0);
	case ACTION_RENAME: /* RENAME_WHITEOUT would make a device */
		return renameat2(root, path, root, step->second_path,
				 step->flags & (RENAME_NOREPLACE | RENAME_EXCHANGE));
	case ACTION_LINK:
		return linkat(root, path, root, step->second_path, 0);
	case ACTION_MAKE_FILE:
		return mknodat(root, path, S_IFREG | ROOT_FILE_MODE, 0);
	case ACTION_TRUNCATE:
		return truncate_path(step, root);
	case ACTION_CHMOD:
		return fchmodat(root, path, ROOT_DIRECTORY_MODE, 0);
	case ACTION_CHOWN:
		return fchownat(root, path, -1, -1, AT_SYMLINK_NOFOLLOW);
	case ACTION_UTIME:
		return utimensat(root, path, NULL, AT_SYMLINK_NOFOLLOW);
	case ACTION_STATFS:
		return fstatfs(root, &out.fs);
	}
	g_return_val_if_reached(0);
}

int64_t step_perform(const struct step *step, int root, void *buffer)
{
	int64_t result = step->handle && step->action != ACTION_OPEN
				 ? call_on_file(step, step->handle->fd, buffer)
				 : call_on_path(step, root);

	return result < 0 ? -errno : result;
}

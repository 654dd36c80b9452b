/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * metadata.c - make every call of the metadata layer, and say what each was.
 *
 * Runs in /mnt/a. A second path is said after the first and a bar.
 */
#include "said.h"

#include <linux/fs.h>
#include <sys/file.h>
#include <sys/mman.h>

#define D "/mnt/a/d"
#define F D "/f"

/* Not every kernel has a number for each, and then there is nothing to record. */
#define CALL(name, path, fd, offset, size, ...)                                                    \
	({                                                                                         \
		long call_result = syscall(SYS_##name, __VA_ARGS__);                               \
		call_result < 0 && errno == ENOSYS                                                 \
			? -1                                                                       \
			: say(#name, path, fd, offset, size, call_result);                         \
	})
#define BY_PATH(name, path, ...) CALL(name, path, -1, NO_OFFSET, 0, __VA_ARGS__)
#define BY_FD(name, ...) CALL(name, F, fd, NO_OFFSET, 0, fd, __VA_ARGS__)

#ifndef SYS_fchmodat2
#define SYS_fchmodat2 452
#endif

/* Newer architectures have only the calls that take a directory. The kernel knows no call 999. */
#ifndef SYS_mkdir
#define NONE 999
enum {
	SYS_mkdir = NONE,
	SYS_rmdir = NONE,
	SYS_link = NONE,
	SYS_symlink = NONE
};
enum {
	SYS_readlink = NONE,
	SYS_rename = NONE,
	SYS_unlink = NONE,
	SYS_getdents = NONE
};
enum {
	SYS_stat = NONE,
	SYS_lstat = NONE,
	SYS_access = NONE,
	SYS_chmod = NONE,
	SYS_chown = NONE
};
enum {
	SYS_lchown = NONE,
	SYS_utime = NONE,
	SYS_utimes = NONE,
	SYS_futimesat = NONE
};
#endif

static char buffer[4096];
static int directory, fd;

static void names(void)
{
	BY_PATH(mkdir, D "/one", "d/one", 0700);
	BY_PATH(mkdirat, D "/two", directory, "two", 0700);
	BY_PATH(rmdir, D "/one", D "/one");
	BY_PATH(unlinkat, D "/two", directory, "./two", AT_REMOVEDIR);
	BY_PATH(link, F "|" D "/a", F, "d/a");
	BY_PATH(linkat, F "|" D "/b", directory, "f", AT_FDCWD, "d/b", 0);
	BY_PATH(symlink, D "/s|f", "f", "d/s");
	BY_PATH(symlinkat, D "/t|../elsewhere", "../elsewhere", directory, "t");
	BY_PATH(readlink, D "/s", "d/s", buffer, sizeof(buffer));
	BY_PATH(readlinkat, D "/t", directory, "t", buffer, sizeof(buffer));
	BY_PATH(rename, D "/s|" D "/u", "d/s", "d/u");
	BY_PATH(renameat, D "/u|/mnt/a/v", directory, "u", AT_FDCWD, "v");
	BY_PATH(renameat2, "/mnt/a/v|" D "/t", AT_FDCWD, "v", directory, "t", RENAME_NOREPLACE);
	BY_PATH(unlink, D "/a", "d/a");
	BY_PATH(unlink, D "/missing/a", "d/missing/a");
	CALL(getdents64, D, directory, NO_OFFSET, sizeof(buffer), directory, buffer,
	     sizeof(buffer));
	CALL(getdents, D, directory, NO_OFFSET, sizeof(buffer), directory, buffer, sizeof(buffer));
}

static void attributes(void)
{
	BY_PATH(stat, F, "d/f", buffer);
	BY_PATH(stat, F "/under a file", "d/f/under a file", buffer);
	BY_PATH(lstat, F, F, buffer);
	BY_FD(fstat, buffer);
	BY_FD(newfstatat, "", buffer, AT_EMPTY_PATH);
	BY_PATH(newfstatat, F, directory, "f", buffer, 0);
	BY_PATH(statx, D "/missing", directory, "missing", 0, 0, buffer);
	BY_PATH(access, F, F, R_OK);
	BY_PATH(faccessat, F, directory, "f", X_OK);
	BY_PATH(faccessat2, F, directory, "f", R_OK, 0);
	BY_PATH(statfs, D, "d", buffer);
	BY_FD(fstatfs, buffer);
	BY_PATH(chmod, F, F, 0600);
	BY_FD(fchmod, 0600);
	BY_PATH(fchmodat, F, directory, "f", 0600);
	BY_PATH(chown, F, F, 1, 1);
	BY_PATH(lchown, F, F, 2, 2);
	BY_FD(fchown, 3, 3);
	BY_PATH(fchownat, F, directory, "f", 0, 0, 0);
	BY_PATH(utime, F, F, NULL);
	BY_PATH(utimes, F, F, NULL);
	BY_PATH(futimesat, F, directory, "f", NULL);
	BY_FD(utimensat, NULL, NULL, 0);
}

static void extended_attributes(void)
{
	BY_PATH(setxattr, F, F, "user.a", "1", 1, 0);
	BY_PATH(lsetxattr, F, F, "user.b", "22", 2, 0);
	BY_FD(fsetxattr, "user.c", "333", 3, 0);
	BY_PATH(getxattr, F, F, "user.a", buffer, 9);
	BY_PATH(lgetxattr, F, F, "user.none", buffer, 9);
	BY_FD(fgetxattr, "user.c", buffer, 9);
	BY_PATH(listxattr, F, F, buffer, 99);
	BY_PATH(llistxattr, F, F, buffer, 99);
	BY_FD(flistxattr, buffer, 99);
	BY_PATH(removexattr, F, F, "user.a");
	BY_PATH(lremovexattr, F, F, "user.b");
	BY_FD(fremovexattr, "user.c");
}

static void contents(void)
{
	struct flock lock = { .l_type = F_WRLCK };
	struct fstrim_range nothing = { .len = 0 };
	long map;

	CALL(truncate, F, -1, NO_OFFSET, 5L << 30, F, 5L << 30);
	CALL(ftruncate, F, fd, NO_OFFSET, 65536, fd, 65536);
	CALL(fallocate, F, fd, 4096, 8192, fd, 0, 4096, 8192);
	CALL(fadvise64, F, fd, 8192, 4096, fd, 8192, 4096, POSIX_FADV_WILLNEED);
	CALL(readahead, F, fd, 16384, 4096, fd, 16384, 4096);
	BY_FD(flock, LOCK_EX);
	BY_FD(fcntl, F_SETLKW, &lock);
	BY_FD(fcntl, F_OFD_GETLK, &lock);
	BY_FD(ioctl, FICLONE, fd);
	BY_FD(ioctl, FITRIM, &nothing);
	map = CALL(mmap, F, fd, 4096, 32768, NULL, 32768, PROT_READ, MAP_SHARED, fd, 4096);
	CALL(madvise, F, -1, 12288, 4096, map + 8192, 4096, MADV_RANDOM);
}

/* None of these is about storage. */
static void unrecorded(void)
{
	char *memory = mmap(NULL, 8192, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	MUST(madvise(memory, 8192, MADV_WILLNEED));
	MUST(fcntl(fd, F_GETFL));
	MUST(syscall(SYS_ioctl, fd, FIGETBSZ, buffer));
	MUST(syscall(SYS_fstat, STDOUT_FILENO, buffer));
}

/* A path in a page that the process has not touched cannot be read until the kernel has. */
static void untouched_path(void)
{
	MUST(pwrite(fd, F, sizeof(F), 0));
	BY_PATH(statfs, F, CALL(mmap, F, fd, 0, 4096, NULL, 4096, PROT_READ, MAP_SHARED, fd, 0),
		buffer);
}

int main(void)
{
	setvbuf(stdout, NULL, _IOLBF, 0);
	BY_PATH(mkdirat, D, AT_FDCWD, D, 0700); /* what came before was the loader's */
	directory = MUST(open(D, O_RDONLY));
	fd = MUST(open(F, O_RDWR | O_CREAT, 0600));
	names();
	attributes();
	extended_attributes();
	contents();
	unrecorded();
	untouched_path();
	BY_PATH(fchmodat2, F, directory, "f", 0600, 0);
	return 0;
}

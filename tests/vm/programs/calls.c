/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * calls.c - make every call that has an FS node, and say what each was.
 *
 * Runs in /mnt/a, with descriptor 9 open on the 8 KiB file "early".
 */
#include "said.h"

#include <pthread.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/wait.h>

#define DATA "/mnt/a/data"
#define LOG "/mnt/a/log"
#define SHARED "/mnt/a/shared"
#define FAR (5L << 30)
#define THREADS 2
#define TURNS 300L /* of each thread */
#define SYNCED_TURNS 20L
#define STAMP ((long)sizeof(uint64_t))

#ifndef SYS_openat2
#define SYS_openat2 437
#endif

static char buffer[8192];
static int shared_fd;

static int say_open(const char *call, const char *path, long fd)
{
	return (int)say(call, path, fd < 0 ? -1 : (int)fd, NO_OFFSET, 0, fd);
}

static int open_file(const char *path, int flags)
{
	return say_open("openat", path, openat(AT_FDCWD, path, flags, 0600));
}

/* Newer architectures have openat alone. */
#ifdef SYS_open
#define CREAT(path, name) say_open("creat", path, syscall(SYS_creat, name, 0600))
#define OPEN(path, name) say_open("open", path, syscall(SYS_open, name, O_RDWR))
#else
#define CREAT(path, name) say_open("openat", path, creat(name, 0600))
#define OPEN(path, name) say_open("openat", path, open(name, O_RDWR))
#endif

static void close_file(const char *path, int fd)
{
	say("close", path, fd, NO_OFFSET, 0, close(fd));
}

/* An older kernel has no number for these, and so nothing to record. */
static void newer_calls(int fd, const struct iovec *vector)
{
	uint64_t how[3] = { O_RDONLY };
	long result = syscall(SYS_openat2, AT_FDCWD, "data", how, sizeof(how));

	if (result >= 0)
		close_file(DATA, say_open("openat2", DATA, result));
	result = syscall(SYS_pwritev2, fd, vector, 2, 7000L, 0L, 0);
	if (result < 0)
		return;
	say("pwritev2", DATA, fd, 7000, 300, result);
	MUST(lseek(fd, 40, SEEK_SET));
	say("preadv2", DATA, fd, 40, 300, syscall(SYS_preadv2, fd, vector, 2, -1L, 0L, 0));
}

static void plain_calls(void)
{
	const struct iovec vector[] = { { buffer, 100 }, { buffer + 100, 200 } };
	int fd = CREAT(DATA, "data");

	say("write", DATA, fd, 0, 5000, write(fd, buffer, 5000));
	say("writev", DATA, fd, 5000, 300, writev(fd, vector, 2));
	say("read", DATA, fd, 5300, 10, read(fd, buffer, 10)); /* not open for it */
	close_file(DATA, fd);

	fd = OPEN(DATA, "../a/./data");
	say("read", DATA, fd, 0, 1000, read(fd, buffer, 1000));
	say("readv", DATA, fd, 1000, 300, readv(fd, vector, 2));
	say("read", DATA, fd, 1300, 8192, read(fd, buffer, 8192)); /* short */
	say("read", DATA, fd, 5300, 1, read(fd, buffer, 1));       /* at the end */
	say("pwrite64", DATA, fd, FAR, 77, pwrite(fd, buffer, 77, FAR));
	say("pread64", DATA, fd, FAR + 7, 99, pread(fd, buffer, 99, FAR + 7));
	say("pwritev", DATA, fd, 6000, 300, pwritev(fd, vector, 2, 6000));
	say("preadv", DATA, fd, 11, 300, preadv(fd, vector, 2, 11));
	newer_calls(fd, vector);
	say("sync_file_range", DATA, fd, 4096, 8192,
	    sync_file_range(fd, 4096, 8192, SYNC_FILE_RANGE_WRITE));
	say("fsync", DATA, fd, NO_OFFSET, 0, fsync(fd));
	say("fdatasync", DATA, fd, NO_OFFSET, 0, fdatasync(fd));
	close_file(DATA, fd);

	fd = open_file("/mnt/a", O_RDONLY | O_DIRECTORY);
	say("fsync", "/mnt/a", fd, NO_OFFSET, 0, fsync(fd));
	close_file("/mnt/a", fd);
}

static void failures(void)
{
	open_file("/mnt/a/data/under", O_RDONLY);
	open_file(DATA, O_CREAT | O_EXCL);
	say("write", "", 77, NO_OFFSET, 5, write(77, buffer, 5));
	close_file("", 77);
}

static void calls_on_other_kinds(void)
{
	int ends[2];

	MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
	MUST(write(ends[0], buffer, 3));
	MUST(read(ends[1], buffer, 3));
	MUST(close(ends[0]));
	MUST(close(ends[1]));
	ends[0] = (int)MUST(open("/dev/zero", O_RDONLY));
	MUST(read(ends[0], buffer, 3));
	MUST(close(ends[0]));
}

static void inherited_descriptors(void)
{
	const char *early = "/mnt/a/early";
	int copy = (int)MUST(dup(9));

	say("read", early, 9, 0, 10, read(9, buffer, 10));
	say("read", early, copy, 10, 20, read(copy, buffer, 20));
	if (!MUST(fork())) {
		say("read", early, 9, 30, 40, read(9, buffer, 40));
		_exit(0);
	}
	MUST(wait(NULL));
	say("read", early, copy, 70, 5, read(copy, buffer, 5));
	close_file(early, copy);
}

static void appends(void)
{
	int first = open_file(LOG, O_WRONLY | O_CREAT | O_APPEND);
	int second = open_file(LOG, O_WRONLY | O_APPEND);

	say("write", LOG, first, 0, 100, write(first, buffer, 100));
	say("write", LOG, second, 100, 50, write(second, buffer, 50));
	say("write", LOG, first, 150, 7, write(first, buffer, 7));
	say("pwrite64", LOG, first, 157, 3, pwrite(first, buffer, 3, 0)); /* Linux appends anyway */
	close_file(LOG, first);
	close_file(LOG, second);
}

static pthread_barrier_t barrier;

/* Where each stamp landed is read from the file afterwards. Every other write is vectored. */
static void write_stamps(long turns)
{
	uint64_t tid = (uint64_t)syscall(SYS_gettid), stamp, *stamps;
	const struct iovec vector = { &stamp, STAMP };

	pthread_barrier_wait(&barrier);
	for (long turn = 0; turn < turns; turn++) {
		stamp = tid * 2 + turn % 2;
		MUST(turn % 2 ? writev(shared_fd, &vector, 1) : write(shared_fd, &stamp, STAMP));
	}
	pthread_barrier_wait(&barrier);
	stamps = mmap(NULL, THREADS * turns * STAMP, PROT_READ, MAP_SHARED, shared_fd, 0);
	MUST(stamps);
	for (long i = 0; i < THREADS * turns; i++)
		if (stamps[i] / 2 == tid)
			say(stamps[i] % 2 ? "writev" : "write", SHARED, shared_fd, i * STAMP, STAMP,
			    STAMP);
}

static void *append_stamps(void *unused)
{
	write_stamps(TURNS);
	return unused;
}

/* Each of these sleeps with the position locked, so the other thread enters with a stale one. */
static void *sync_stamps(void *unused)
{
	write_stamps(SYNCED_TURNS);
	return unused;
}

/* Each stamp in the file is its own offset. */
static void *read_stamps(void *unused)
{
	uint64_t seen[TURNS];

	pthread_barrier_wait(&barrier);
	for (long turn = 0; turn < TURNS; turn++)
		MUST(read(shared_fd, &seen[turn], STAMP));
	for (long turn = 0; turn < TURNS; turn++)
		say("read", SHARED, shared_fd, (long)seen[turn], STAMP, STAMP);
	return unused;
}

static void in_threads(int flags, void *(*work)(void *))
{
	pthread_t threads[THREADS];

	shared_fd = open_file(SHARED, flags);
	for (int i = 0; i < THREADS; i++)
		pthread_create(&threads[i], NULL, work, NULL);
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	close_file(SHARED, shared_fd);
}

static void shared_descriptors(void)
{
	uint64_t offsets[THREADS * TURNS];
	int fd;

	pthread_barrier_init(&barrier, NULL, THREADS);
	in_threads(O_RDWR | O_CREAT | O_APPEND, append_stamps);
	in_threads(O_RDWR | O_DSYNC, sync_stamps);
	for (long i = 0; i < THREADS * TURNS; i++)
		offsets[i] = i * STAMP;
	fd = open_file(SHARED, O_WRONLY);
	say("write", SHARED, fd, 0, sizeof(offsets), write(fd, offsets, sizeof(offsets)));
	close_file(SHARED, fd);
	in_threads(O_RDONLY, read_stamps);
}

int main(void)
{
	open_file("/mnt/a/no such file", O_RDONLY); /* what came before was the shell's */
	plain_calls();
	failures();
	calls_on_other_kinds();
	inherited_descriptors();
	appends();
	shared_descriptors();
	return 0;
}

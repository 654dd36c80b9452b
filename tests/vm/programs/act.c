/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * act.c - take a name, and do some steps to a file.
 *
 *   act NAME PATH STEP...
 *
 * A step is a word with up to two numbers, as in write:4096:0. With times:N they are all taken
 * that often, but for those after "finally". Prints NAME, its pid, the time that
 * the steps took by its own clock, and its times on and waiting for a CPU by the scheduler's.
 */
#define _GNU_SOURCE
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define BUFFER_BYTES (32L << 20)

static const char *path;
static char *buffer;
static volatile char *mapping;
static int fd = -1;

struct step {
	char word[16];
	long first, second;
};

static long long clock_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static struct step parse(const char *text)
{
	struct step step = { .first = 0 };
	size_t length = strcspn(text, ":");
	char *rest = (char *)text + length;

	snprintf(step.word, sizeof(step.word), "%.*s", (int)length, text);
	if (*rest)
		step.first = strtol(rest + 1, &rest, 0);
	if (*rest)
		step.second = strtol(rest + 1, &rest, 0);
	return step;
}

static long in_directory(const char *word, long turn)
{
	struct stat status;
	char name[4096];

	snprintf(name, sizeof(name), "%s/%d.%ld", path, getpid(), turn);
	return strcmp(word, "mkdir") == 0 ? mkdir(name, 0755) : -!stat(name, &status);
}

/* Reads and writes take a size, and peeks and pokes an offset; then how far each turn moves. */
static long take(const struct step *s, long turn)
{
	if (strcmp(s->word, "write") == 0)
		return pwrite(fd, buffer, s->first, turn * s->second);
	if (strcmp(s->word, "read") == 0)
		return pread(fd, buffer, s->first, turn * s->second);
	if (strcmp(s->word, "peek") == 0)
		return mapping[s->first + turn * s->second] & 0;
	if (strcmp(s->word, "poke") == 0)
		return mapping[s->first + turn * s->second] = 1;
	if (strcmp(s->word, "msync") == 0)
		return msync((char *)mapping, s->first, MS_SYNC);
	if (strcmp(s->word, "copy") == 0)
		return write(STDERR_FILENO, (char *)mapping, s->first);
	if (strcmp(s->word, "close") == 0)
		return close(fd);
	if (strcmp(s->word, "unlink") == 0)
		return unlink(path);
	if (strcmp(s->word, "stat") == 0)
		return stat(path, &(struct stat){ 0 });
	if (strcmp(s->word, "sync") == 0)
		return fsync(fd);
	if (strcmp(s->word, "start-writeback") == 0)
		return sync_file_range(fd, 0, 0, SYNC_FILE_RANGE_WRITE);
	if (strcmp(s->word, "truncate") == 0)
		return truncate(path, s->first);
	if (strcmp(s->word, "lock") == 0)
		return flock(fd, LOCK_EX);
	if (strcmp(s->word, "sleep") == 0)
		return usleep(s->first * 1000);
	if (strcmp(s->word, "mkdir") == 0 || strcmp(s->word, "miss") == 0)
		return in_directory(s->word, turn);
	errx(2, "%s is no step", s->word);
}

/*
 * open and direct open the file, map:BYTES and populate:BYTES map it, and touch:BYTES faults the
 * buffer in. None of them is timed.
 */
static int prepare(const struct step *s)
{
	if (strcmp(s->word, "touch") == 0) {
		memset(buffer, 'x', s->first);
	} else if (strcmp(s->word, "map") == 0 || strcmp(s->word, "populate") == 0) {
		mapping = mmap(NULL, s->first, PROT_READ | PROT_WRITE,
			       MAP_SHARED | (s->word[0] == 'p' ? MAP_POPULATE : 0), fd, 0);
		if (mapping == MAP_FAILED)
			err(1, "%s", path);
	} else if (strcmp(s->word, "open") == 0 || strcmp(s->word, "direct") == 0) {
		int flags = (access(path, F_OK) ? O_CREAT : 0) | (s->word[0] == 'd' ? O_DIRECT : 0);

		fd = open(path, O_RDWR | flags, 0644);
		if (fd < 0)
			err(1, "%s", path);
	} else {
		return 0;
	}
	return 1;
}

/* The scheduler brings its figures up to date when the thread leaves its CPU. */
static void read_schedstat(long long ns[2])
{
	char text[128] = "", *rest;
	int stat_fd;

	usleep(1);
	stat_fd = open("/proc/self/schedstat", O_RDONLY);
	if (stat_fd < 0 || read(stat_fd, text, sizeof(text) - 1) < 0)
		err(1, "schedstat");
	close(stat_fd);
	ns[0] = strtoll(text, &rest, 10);
	ns[1] = strtoll(rest, NULL, 10);
}

int main(int argc, char **argv)
{
	long long start_ns, elapsed_ns, before_ns[2], after_ns[2];
	struct step steps[16];
	long turns = 1;
	int count = 0, last = 16;

	if (argc < 4 || argc > 3 + 16)
		errx(2, "usage: act NAME PATH STEP...");
	prctl(PR_SET_NAME, argv[1]);
	path = argv[2];
	buffer = mmap(NULL, BUFFER_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
		      0);
	for (int i = 3; i < argc; i++) {
		steps[count] = parse(argv[i]);
		if (strcmp(steps[count].word, "times") == 0)
			turns = steps[count].first;
		else if (strcmp(steps[count].word, "finally") == 0)
			last = count;
		else
			count += !prepare(&steps[count]);
	}
	read_schedstat(before_ns);
	start_ns = clock_ns();
	for (long turn = 0; turn < turns; turn++)
		for (int i = 0; i < count; i++)
			if ((i < last || turn == turns - 1) && take(&steps[i], turn) < 0)
				err(1, "%s: %s", path, steps[i].word);
	elapsed_ns = clock_ns() - start_ns;
	read_schedstat(after_ns);
	printf("%s %d %lld %lld %lld\n", argv[1], getpid(), elapsed_ns, after_ns[0] - before_ns[0],
	       after_ns[1] - before_ns[1]);
	return 0;
}

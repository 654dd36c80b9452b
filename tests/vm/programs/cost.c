/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * cost.c - print the instructions that one operation costs, where the clock counts instructions.
 *
 * usage: cost CASE COUNT [FILE]
 *
 * The guest has one CPU, so whatever a tracer's reader does meanwhile is counted too. Time that
 * the CPU would be idle is spent by a spinner, whose known instructions are taken off.
 */
#include "said.h"

#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>

#define PAGE 4096L
#define CACHED_PAGES 1024L
#define DD_BLOCK 512L
#define LOG_LINE 100L
#define SPIN_INSTRUCTIONS 2L
#define WARM_UP_SHARE 4

static char buffer[PAGE] __attribute__((aligned(PAGE)));
static int fd;

static long some_page(long n, long pages)
{
	return n * 7919 % pages * PAGE;
}

static void cached_pread(long n)
{
	MUST(pread(fd, buffer, PAGE, some_page(n, CACHED_PAGES)));
}

static void cached_pwrite(long n)
{
	MUST(pwrite(fd, buffer, PAGE, some_page(n, CACHED_PAGES)));
}

/* Goes back to the start of the cached file if n steps of this size have reached its end. */
static void wrap_around(long n, long step)
{
	if (n % (CACHED_PAGES * PAGE / step) == 0)
		MUST(lseek(fd, 0, SEEK_SET));
}

static void cached_read(long n)
{
	wrap_around(n, PAGE);
	MUST(read(fd, buffer, PAGE));
}

static void cached_write(long n)
{
	wrap_around(n, PAGE);
	MUST(write(fd, buffer, PAGE));
}

static void cached_readv(long n)
{
	const struct iovec halves[] = { { buffer, PAGE / 2 }, { buffer + PAGE / 2, PAGE / 2 } };

	wrap_around(n, PAGE);
	MUST(readv(fd, halves, 2));
}

/* The two calls that dd makes for each block. */
static void copy_to_null(long n)
{
	static int null;

	if (!n)
		null = (int)MUST(open("/dev/null", O_WRONLY));
	wrap_around(n, DD_BLOCK);
	MUST(read(fd, buffer, DD_BLOCK));
	MUST(write(null, buffer, DD_BLOCK));
}

static void append_line(long n)
{
	if (write(fd, buffer, LOG_LINE) != LOG_LINE)
		errx(1, "append %ld was short", n);
}

static void untraced(long n)
{
	syscall(SYS_getppid, n);
}

static void socket_read(long n)
{
	if (read(fd, buffer, 1) != -1)
		errx(1, "read %ld found data", n);
}

static void direct_pread(long n)
{
	MUST(pread(fd, buffer, PAGE, some_page(n, 200000)));
}

static void sequential_read(long n)
{
	if (read(fd, buffer, PAGE) != PAGE)
		errx(1, "read %ld was short", n);
}

static void sequential_write(long n)
{
	if (write(fd, buffer, PAGE) != PAGE)
		errx(1, "write %ld was short", n);
}

/* One turn each way is two switches, and two wake-ups. */
static void switch_twice(long n)
{
	static int there[2], back[2];

	if (!n) {
		MUST(pipe(there));
		MUST(pipe(back));
		if (!MUST(fork())) {
			close(there[1]);
			while (read(there[0], buffer, 1) == 1)
				MUST(write(back[1], buffer, 1));
			_exit(0);
		}
	}
	MUST(write(there[1], buffer, 1));
	MUST(read(back[0], buffer, 1));
}

static void cached_stat(long n)
{
	struct stat status;

	if (stat("/mnt/some/where/further/down/in/the/tree/file", &status) < 0)
		err(1, "stat %ld", n);
}

static void anonymous_fault(long n)
{
	static char *memory;

	if (!memory) {
		memory = mmap(NULL, 1L << 30, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		MUST(madvise(memory, 1L << 30, MADV_NOHUGEPAGE));
	}
	memory[n * PAGE] = 1;
}

static const struct workload {
	const char *name;
	void (*operation)(long n);
	int open_flags;
} workloads[] = {
	{ "pread", cached_pread, O_RDONLY },
	{ "pwrite", cached_pwrite, O_WRONLY },
	{ "read", cached_read, O_RDONLY },
	{ "overwrite", cached_write, O_WRONLY },
	{ "dd", copy_to_null, O_RDONLY },
	{ "append", append_line, O_WRONLY | O_CREAT | O_EXCL | O_APPEND },
	{ "readv", cached_readv, O_RDONLY },
	{ "getppid", untraced, 0 },
	{ "socket", socket_read, 0 },
	{ "direct", direct_pread, O_RDONLY | O_DIRECT },
	{ "cold", sequential_read, O_RDONLY },
	{ "write", sequential_write, O_WRONLY | O_CREAT | O_EXCL },
	{ "switch", switch_twice, 0 },
	{ "stat", cached_stat, 0 },
	{ "fault", anonymous_fault, 0 },
};

static pid_t start_spinner(volatile long *turns)
{
	const struct sched_param none = { 0 };
	pid_t pid = (pid_t)MUST(fork());

	if (pid)
		return pid;
	MUST(sched_setscheduler(0, SCHED_IDLE, &none));
	__asm__ volatile("1: incq %0; jmp 1b" : "+m"(*turns));
	__builtin_unreachable();
}

static long busy_instructions(const volatile long *turns)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000L + now.tv_nsec - *turns * SPIN_INSTRUCTIONS;
}

static void measure(const struct workload *workload, long count)
{
	long *turns = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pid_t spinner = start_spinner(turns);
	long warm_up = count / WARM_UP_SHARE, start = 0;

	for (long n = 0; n < warm_up + count; n++) {
		if (n == warm_up)
			start = busy_instructions(turns);
		workload->operation(n);
	}
	printf("%ld %ld\n", (busy_instructions(turns) - start) / count, warm_up + count);
	kill(spinner, SIGKILL);
	waitpid(spinner, NULL, 0);
}

int main(int argc, char **argv)
{
	int ends[2];

	for (size_t i = 0; argc > 2 && i < sizeof(workloads) / sizeof(*workloads); i++) {
		if (strcmp(argv[1], workloads[i].name) != 0)
			continue;
		MUST(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends));
		fd = argc > 3 ? (int)MUST(open(argv[3], workloads[i].open_flags, 0600)) : ends[0];
		measure(&workloads[i], strtol(argv[2], NULL, 10));
		return 0;
	}
	errx(2, "usage: cost CASE COUNT [FILE]");
}

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * family.c - a process with a thread, a child and a grandchild, each of which writes a file.
 *
 * usage: family DIRECTORY [FIFO]
 *
 * With a FIFO, the family is complete when DIRECTORY/ready appears, and does nothing more until
 * the FIFO has had a writer. The child then exits before the grandchild writes.
 */
#include "said.h"

#include <pthread.h>
#include <sys/stat.h>
#include <sys/wait.h>

static int start[2], orphaned[2], finished[2];

static void write_file(const char *name)
{
	MUST(write((int)MUST(creat(name, 0600)), "x", 1));
}

/* Until every process has closed the writing end. */
static void await(const int *ends)
{
	char byte;

	MUST(read(ends[0], &byte, 1));
}

static void *thread_main(void *unused)
{
	await(start);
	write_file("thread");
	return unused;
}

static void child_main(void)
{
	pid_t child = getpid();

	close(start[1]);
	if (!MUST(fork())) {
		close(orphaned[1]);
		MUST(mkdir("ready", 0700));
		await(orphaned);
		while (getppid() == child)
			usleep(1000);
		write_file("grandchild");
		_exit(0);
	}
	await(start);
	write_file("child");
	_exit(0);
}

int main(int argc, char **argv)
{
	pthread_t thread;

	MUST(mkdir(argv[1], 0700) | chdir(argv[1]));
	MUST(pipe(start) | pipe(orphaned) | pipe(finished));
	if (!MUST(fork()))
		child_main();
	close(orphaned[1]);
	close(finished[1]);
	pthread_create(&thread, NULL, thread_main, NULL);
	if (argc > 2)
		MUST(open(argv[2], O_RDONLY));
	close(start[1]);
	write_file("parent");
	if (!MUST(fork())) {
		write_file("later child");
		_exit(0);
	}
	pthread_join(thread, NULL);
	await(finished);
	while (wait(NULL) > 0)
		continue;
	return 0;
}

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * trainer make|load|save DIRECTORY - the storage side of a training job.
 *
 * make writes the samples, and leaves them out of the page cache. load reads them with workers that
 * share nothing, and that pause after each. save writes checkpoints, each under another name first.
 */
#define _GNU_SOURCE
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define WORKERS 3
#define SAMPLES 48
#define CHECKPOINTS 5
#define MS 1000

static char buffer[1 << 18];

static long must(long result, const char *what)
{
	if (result < 0)
		err(1, "%s", what);
	return result;
}

static int open_numbered(const char *kind, int number, int flags)
{
	char name[64];

	snprintf(name, sizeof(name), "%s-%d", kind, number);
	return must(open(name, flags, 0644), name);
}

static void make(void)
{
	for (int i = 0; i < SAMPLES; i++) {
		int fd = open_numbered("sample", i, O_WRONLY | O_CREAT);

		must(write(fd, buffer, 40000 + 1000 * i), "write");
		close(fd);
	}
	sync();
	for (int i = 0; i < SAMPLES; i++) {
		int fd = open_numbered("sample", i, O_RDONLY);

		posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
		close(fd);
	}
}

static void work(int worker)
{
	for (int i = worker; i < SAMPLES; i += WORKERS) {
		int fd = open_numbered("sample", i, O_RDONLY);

		must(fstat(fd, &(struct stat){ 0 }), "fstat");
		while (must(read(fd, buffer, 32768), "read"))
			;
		close(fd);
		usleep((10 + 5 * worker) * MS);
	}
}

static void load(void)
{
	int status;

	for (int worker = 0; worker < WORKERS; worker++) {
		if (must(fork(), "fork") == 0) {
			work(worker);
			_exit(0);
		}
	}
	while (wait(&status) > 0)
		if (status)
			errx(1, "a worker failed");
}

static void save(void)
{
	int directory = must(open(".", O_RDONLY | O_DIRECTORY), ".");

	for (int i = 0; i < CHECKPOINTS; i++) {
		int fd = open_numbered("partial", 0, O_WRONLY | O_CREAT | O_EXCL);

		usleep(100 * MS);
		for (int piece = 0; piece < 4; piece++)
			must(write(fd, buffer, sizeof(buffer) - i), "write");
		must(fsync(fd), "fsync");
		close(fd);
		must(rename("partial-0", "model.pt"), "rename");
		must(fsync(directory), "fsync");
	}
	close(directory);
}

int main(int argc, char **argv)
{
	if (argc != 3)
		errx(2, "usage: trainer make|load|save DIRECTORY");
	must(chdir(argv[2]), argv[2]);
	if (strcmp(argv[1], "make") == 0)
		make();
	else if (strcmp(argv[1], "load") == 0)
		load();
	else
		save();
	return 0;
}

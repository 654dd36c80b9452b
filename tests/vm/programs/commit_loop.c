/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * commit_loop FILE COUNT - append a page and fsync, again and again, and print each fsync's ns.
 */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static long long now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

int main(int argc, char **argv)
{
	static const char page[4096];
	int fd;

	if (argc != 3)
		errx(2, "usage: commit_loop FILE COUNT");
	fd = open(argv[1], O_WRONLY | O_CREAT | O_APPEND, 0600);
	if (fd < 0)
		err(1, "%s", argv[1]);
	for (long left = strtol(argv[2], NULL, 10); left > 0; left--) {
		long long start_ns;

		if (write(fd, page, sizeof(page)) != sizeof(page))
			err(1, "write");
		start_ns = now_ns();
		if (fsync(fd) < 0)
			err(1, "fsync");
		printf("%lld\n", now_ns() - start_ns);
	}
	return 0;
}

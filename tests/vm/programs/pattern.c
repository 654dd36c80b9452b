/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * pattern [OPTION]... NAME FILE COUNT SIZE STRIDE - read or write in a set pattern, under a name.
 *
 * It makes COUNT transfers of SIZE bytes, STRIDE bytes apart. Unlike fio it starts at once and
 * touches no other file.
 *
 *   -w    write             -b N  make N transfers in a row at each place
 *   -d    O_DIRECT          -r    visit the places out of order, without readahead
 *   -s    fsync each time   -S    fdatasync each time     -e  fdatasync at the end
 *   -t N  do all of it in each of N threads
 */
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#define THREAD_LIMIT 64
#define SHUFFLE 7919 /* a prime, so that it permutes any smaller count */

struct pattern {
	int fd, flags;
	long count, size, stride, burst, threads;
	bool random, sync_at_end;
	int (*sync)(int fd);
};

static void *transfer(void *context)
{
	const struct pattern *p = context;
	char *buffer = aligned_alloc(4096, (p->size + 4095) / 4096 * 4096);

	memset(buffer, 'x', p->size);
	for (long i = 0; i < p->count * p->burst; i++) {
		long place = i / p->burst * (p->random ? SHUFFLE : 1) % p->count;
		off_t offset = place * p->stride + i % p->burst * p->size;
		ssize_t done = p->flags & O_WRONLY ? pwrite(p->fd, buffer, p->size, offset)
						   : pread(p->fd, buffer, p->size, offset);

		if (done != p->size || (p->sync && p->sync(p->fd) < 0))
			err(1, "at byte %ld", (long)offset);
	}
	free(buffer);
	return NULL;
}

static void parse_options(struct pattern *p, int argc, char **argv)
{
	for (int option; (option = getopt(argc, argv, "wdrsSeb:t:")) != -1;) {
		if (option == 'w')
			p->flags |= O_WRONLY | O_CREAT;
		else if (option == 'd')
			p->flags |= __O_DIRECT;
		else if (option == 'r')
			p->random = true;
		else if (option == 's' || option == 'S')
			p->sync = option == 's' ? fsync : fdatasync;
		else if (option == 'e')
			p->sync_at_end = true;
		else if (option == 'b' || option == 't')
			*(option == 'b' ? &p->burst : &p->threads) = strtol(optarg, NULL, 10);
		else
			exit(2);
	}
	if (argc - optind != 5 || p->threads > THREAD_LIMIT)
		errx(2, "usage: pattern [OPTION]... NAME FILE COUNT SIZE STRIDE");
	p->count = strtol(argv[optind + 2], NULL, 10);
	p->size = strtol(argv[optind + 3], NULL, 10);
	p->stride = strtol(argv[optind + 4], NULL, 10);
}

int main(int argc, char **argv)
{
	struct pattern p = { .burst = 1, .threads = 1 };
	pthread_t others[THREAD_LIMIT];
	long started = 0;

	parse_options(&p, argc, argv);
	prctl(PR_SET_NAME, argv[optind]);
	p.fd = open(argv[optind + 1], p.flags, 0600);
	if (p.fd < 0)
		err(1, "%s", argv[optind + 1]);
	if (p.random)
		posix_fadvise(p.fd, 0, 0, POSIX_FADV_RANDOM);
	while (started < p.threads - 1) {
		if (pthread_create(&others[started++], NULL, transfer, &p))
			errx(1, "cannot start a thread");
	}
	transfer(&p);
	while (started)
		pthread_join(others[--started], NULL);
	if (p.sync_at_end && fdatasync(p.fd) < 0)
		err(1, "fdatasync");
	return 0;
}

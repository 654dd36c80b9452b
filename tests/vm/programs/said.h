/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * said.h - for workloads that say which calls they made, as JSON lines on standard output.
 *
 * That must be a pipe, so that saying it is not itself a traced call.
 */
#ifndef SAID_H
#define SAID_H

#define _GNU_SOURCE
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define NO_OFFSET (-1)

/* For the steps around the calls under test. */
#define MUST(expression)                                                                           \
	({                                                                                         \
		long must_result = (long)(expression);                                             \
		if (must_result == -1)                                                             \
			err(1, "%s", #expression);                                                 \
		must_result;                                                                       \
	})

/* The path is in hex, since it may hold any byte. Returns the result. */
static inline long say(const char *call, const char *path, int fd, long offset, long size,
		       long result)
{
	long value = result < 0 ? -errno : result;

	flockfile(stdout);
	printf("{\"call\": \"%s\", \"pid\": %d, \"tid\": %ld, \"fd\": %d, \"offset\": %ld, "
	       "\"size\": %ld, \"result\": %ld, \"path\": \"",
	       call, getpid(), syscall(SYS_gettid), fd, offset, size, value);
	for (; *path; path++)
		printf("%02x", (unsigned char)*path);
	puts("\"}");
	fflush(stdout);
	funlockfile(stdout);
	return result;
}

#endif

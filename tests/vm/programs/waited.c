/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * waited.c - run a command, and keep what the kernel counted of it.
 *
 *   waited FILE COMMAND...
 *
 * FILE gets a line with the time that the command took, and then its /proc/PID/schedstat and stat.
 */
#include "said.h"

#include <sys/wait.h>
#include <time.h>

static void append(FILE *out, pid_t pid, const char *name)
{
	char path[64], text[1024];
	FILE *in;

	snprintf(path, sizeof(path), "/proc/%d/%s", pid, name);
	in = fopen(path, "r");
	if (!in || !fgets(text, sizeof(text), in))
		err(1, "%s", path);
	fputs(text, out);
	fclose(in);
}

int main(int argc, char **argv)
{
	FILE *out = argc > 2 ? fopen(argv[1], "we") : NULL;
	struct timespec start, end;
	siginfo_t info;
	pid_t pid;

	if (!out)
		errx(2, "usage: waited FILE COMMAND...");
	clock_gettime(CLOCK_MONOTONIC, &start);
	pid = MUST(fork());
	if (!pid)
		MUST(execvp(argv[2], argv + 2));
	MUST(waitid(P_PID, pid, &info, WEXITED | WNOWAIT));
	clock_gettime(CLOCK_MONOTONIC, &end);
	fprintf(out, "%ld\n",
		(end.tv_sec - start.tv_sec) * 1000000000L + end.tv_nsec - start.tv_nsec);
	append(out, pid, "schedstat");
	append(out, pid, "stat");
	return fclose(out) || info.si_status;
}

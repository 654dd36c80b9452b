/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * fuzz_replay.c - timed graphs, through replay, in a scratch directory that the target makes.
 *
 * A change to that directory, or to the decoy in it, is an escape from the root below. A plan with
 * a path that could lead out fails before it is run.
 */
#include <ftw.h>
#include <glib.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "fuzz.h"
#include "replay/plan.h"

/* Larger replays are planned, and not run. */
#define BYTES_LIMIT (4U << 20)
#define THREADS_LIMIT 32U

static int remove_entry(const char *path, const struct stat *st, int type, struct FTW *place)
{
	(void)type;
	(void)place;
	if (!S_ISREG(st->st_mode) && !S_ISDIR(st->st_mode))
		abort();
	remove(path);
	return 0;
}

static void check_path(const char *path)
{
	g_autofree char *between = g_strconcat("/", path, "/", NULL);

	if (path && (strstr(between, "//") || strstr(between, "/../")))
		abort();
}

static bool is_small(const char *graph)
{
	struct error err;
	struct plan *plan;

	if (plan_read(&plan, graph, &err) < 0)
		return false;

	bool small = plan->needs.data_bytes < BYTES_LIMIT && plan->needs.threads < THREADS_LIMIT &&
		     plan->written_pages < BYTES_LIMIT / 4096;

	for (guint i = 1; i < plan->steps->len; i++) {
		const struct step *step = plan_step(plan, i);

		check_path(step->path);
		check_path(step->second_path);
		small &= step->size_bytes < BYTES_LIMIT;
	}
	for (guint i = 0; i < plan->model.inodes->len; i++)
		check_path(((struct inode *)plan->model.inodes->pdata[i])->origin);
	plan_free(plan);
	return small;
}

static bool is_unchanged(const char *path, const struct stat *before)
{
	struct stat now;

	return lstat(path, &now) == 0 && now.st_nlink == before->st_nlink &&
	       now.st_size == before->st_size && now.st_mode == before->st_mode &&
	       memcmp(&now.st_ctim, &before->st_ctim, sizeof(now.st_ctim)) == 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const char *graph = fuzz_file(0, data, size);
	char scratch[] = "replay-XXXXXX";
	struct stat decoy, around;

	if (!is_small(graph))
		return 0;
	if (!mkdtemp(scratch) || chdir(scratch) < 0 || mkdir("root", 0700) < 0 ||
	    !g_file_set_contents("decoy", "decoy", -1, NULL) || lstat("decoy", &decoy) < 0 ||
	    lstat(".", &around) < 0)
		abort();
	fuzz_command("replay --no-wait --root root %s", graph);
	if (!is_unchanged("decoy", &decoy) || !is_unchanged(".", &around) || chdir("..") < 0)
		abort();
	nftw(scratch, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
	return 0;
}

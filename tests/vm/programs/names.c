/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * names.c - use files under awkward names, and say what each was called at the time.
 *
 * Every write has a size of its own. Runs in /mnt/a, with an overlayfs on /mnt/a/merged.
 */
#include "said.h"

#include <limits.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/wait.h>

static long next_size = 1001;

static int create(const char *path)
{
	return (int)MUST(open(path, O_RDWR | O_CREAT, 0600));
}

static void use(int fd, const char *path)
{
	static const char zeros[2048];

	say("pwrite64", path, fd, 0, next_size, MUST(pwrite(fd, zeros, next_size, 0)));
	next_size++;
}

static void renames(void)
{
	int fd = create("model.tmp");

	use(fd, "/mnt/a/model.tmp");
	MUST(rename("model.tmp", "model"));
	use(fd, "/mnt/a/model");

	MUST(mkdir("old", 0700));
	fd = create("old/inside");
	use(fd, "/mnt/a/old/inside");
	MUST(rename("old", "new"));
	use(fd, "/mnt/a/new/inside");

	fd = create("checkpoint.tmp");
	use(fd, "/mnt/a/checkpoint.tmp");
	MUST(close(fd));
	MUST(rename("checkpoint.tmp", "new/checkpoint"));
}

static void links(void)
{
	int first = create("first link"), second;

	MUST(link("first link", "second link"));
	second = create("second link");
	use(first, "/mnt/a/first link");
	use(second, "/mnt/a/second link");
	use(first, "/mnt/a/first link");
}

/* ext4 gives the second file the inode number of the first. */
static void deletion(void)
{
	int fd = create("doomed");

	MUST(unlink("doomed"));
	use(fd, "/mnt/a/doomed");
	MUST(close(fd));
	use(create("heir"), "/mnt/a/heir");
}

static void longest_path(void)
{
	char path[PATH_MAX] = "/mnt/a";
	size_t length = strlen(path);

	for (char letter = 'a';; letter++) {
		size_t part = PATH_MAX - 2 - length < NAME_MAX ? PATH_MAX - 2 - length : NAME_MAX;

		path[length++] = '/';
		memset(path + length, letter, part);
		length += part;
		if (length == PATH_MAX - 1)
			break;
		MUST(mkdir(path, 0700));
	}
	use(create(path), path);
}

static void overlay(void)
{
	int fd = create("merged/copied");

	use(fd, "/mnt/a/merged/copied");
	MUST(close(fd));
	MUST(rename("merged/copied", "merged/moved"));
}

/* The grandchild is process 1 of its own namespace, and sees /mnt/a/new as /srv. */
static void container(void)
{
	MUST(unshare(CLONE_NEWNS | CLONE_NEWPID));
	MUST(mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL));
	MUST(mount("/mnt/a/new", "/srv", NULL, MS_BIND, NULL));
	if (MUST(fork()))
		MUST(wait(NULL));
	else
		use(create("/srv/contained"), "/srv/contained");
}

int main(void)
{
	renames();
	links();
	deletion();
	use(create("caf\xe9\n\x1b[2J"), "/mnt/a/caf\xe9\n\x1b[2J");
	longest_path();
	overlay();
	container();
	return 0;
}

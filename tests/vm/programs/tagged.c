/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * tagged.c - write pages that say where they belong, and find them again on a disk.
 *
 * usage: tagged write|read TAG FILE MEBIBYTES
 *        tagged find TAG DISK MEBIBYTES
 *
 * Each page starts with the line "TAG FILE OFFSET", and is written once. Each mebibyte takes large
 * and small direct writes, synced ones and some that are left to writeback. It is read back both
 * directly and through the cache. The process is named after FILE. `find` prints each sector of
 * DISK that starts with TAG, and the rest of its line.
 */
#include "said.h"

#include <sys/prctl.h>

#define KIB 1024L
#define MIB (1024 * KIB)
#define PAGE (4 * KIB)
#define SECTOR 512

static char buffer[MIB] __attribute__((aligned(PAGE)));
static const char *tag, *path;

static void put(int fd, long offset, long size)
{
	for (long done = 0; done < size; done += PAGE)
		snprintf(buffer + done, SECTOR, "%s %s %ld\n", tag, path, offset + done);
	MUST(pwrite(fd, buffer, size, offset));
}

static void write_mebibyte(int cached, int direct, long start)
{
	put(direct, start, 512 * KIB);
	for (long page = 0; page < 16; page++)
		put(direct, start + 512 * KIB + page * 5 % 16 * PAGE, PAGE);
	for (long part = 0; part < 4; part++) {
		put(cached, start + (576 + 48 * part) * KIB, 48 * KIB);
		MUST(fdatasync(cached));
	}
	put(cached, start + 768 * KIB, 256 * KIB);
}

static void read_mebibyte(int cached, int direct, long start)
{
	MUST(pread(direct, buffer, 512 * KIB, start));
	MUST(pread(cached, buffer, 512 * KIB, start + 512 * KIB));
}

static void find_in_mebibyte(int direct, long start)
{
	long size = MUST(pread(direct, buffer, MIB, start));
	size_t length = strlen(tag);

	for (long at = 0; at < size; at += PAGE) {
		const char *rest = buffer + at + length;

		if (memcmp(buffer + at, tag, length) == 0 && *rest == ' ')
			printf("%ld%.*s\n", (start + at) / SECTOR, (int)strcspn(rest, "\n"), rest);
	}
}

int main(int argc, char **argv)
{
	int flags, cached, direct;

	if (argc != 5)
		return 2;
	tag = argv[2];
	path = argv[3];
	flags = argv[1][0] == 'w' ? O_WRONLY | O_CREAT : O_RDONLY;
	MUST(prctl(PR_SET_NAME, basename(path)));
	cached = (int)MUST(open(path, flags, 0600));
	direct = (int)MUST(open(path, flags | O_DIRECT, 0600));
	if (argv[1][0] == 'r')
		MUST(posix_fadvise(cached, 0, 0, POSIX_FADV_DONTNEED));
	for (long start = 0; start < strtol(argv[4], NULL, 10) * MIB; start += MIB) {
		if (argv[1][0] == 'w')
			write_mebibyte(cached, direct, start);
		else if (argv[1][0] == 'r')
			read_mebibyte(cached, direct, start);
		else
			find_in_mebibyte(direct, start);
	}
	return 0;
}

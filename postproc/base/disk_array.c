/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * disk_array.c - a direct-mapped cache of blocks over a sparse file.
 */
#include "base/disk_array.h"

#include <errno.h>
#include <glib.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/temporary.h"

#define BLOCK_VALUES 512U
#define BLOCKS 1024U

struct block {
	uint64_t number;
	bool dirty;
	uint64_t values[BLOCK_VALUES];
};

struct disk_array {
	const char *directory;
	FILE *file;
	int failure; /* the first errno */
	struct block *blocks[BLOCKS];
};

FILE *scratch_file(const char *directory)
{
	g_autofree char *name = NULL;
	int fd = temporary_open(directory, 0600, &name);

	if (name)
		unlink(name);
	return fd < 0 ? NULL : fdopen(fd, "w+");
}

int scratch_error(struct error *err, const char *directory, int number)
{
	return error_set(err, "%s: temporary file: %s", directory, strerror(number));
}

struct disk_array *disk_array_new(const char *directory)
{
	struct disk_array *a = xcalloc(1, sizeof(*a));

	a->directory = directory;
	return a;
}

static void store(struct disk_array *a, const struct block *b)
{
	size_t size = sizeof(b->values);

	if (a->failure)
		return;
	if (!a->file)
		a->file = scratch_file(a->directory);
	if (!a->file) {
		a->failure = errno;
		return;
	}

	ssize_t written = pwrite(fileno(a->file), b->values, size, b->number * size);

	if (written != (ssize_t)size)
		a->failure = written < 0 ? errno : ENOSPC;
}

static void load(struct disk_array *a, struct block *b, uint64_t number)
{
	size_t size = sizeof(b->values);

	*b = (struct block){ .number = number };
	if (a->file && pread(fileno(a->file), b->values, size, number * size) < 0 && !a->failure)
		a->failure = errno;
}

static struct block *block_of(struct disk_array *a, uint64_t index)
{
	uint64_t number = index / BLOCK_VALUES;
	struct block **slot = &a->blocks[number % BLOCKS];

	if (!*slot)
		*slot = xmalloc(sizeof(**slot));
	else if ((*slot)->number == number)
		return *slot;
	else if ((*slot)->dirty)
		store(a, *slot);
	load(a, *slot, number);
	return *slot;
}

uint64_t disk_array_get(struct disk_array *a, uint64_t index)
{
	return block_of(a, index)->values[index % BLOCK_VALUES];
}

void disk_array_set(struct disk_array *a, uint64_t index, uint64_t value)
{
	struct block *b = block_of(a, index);

	b->values[index % BLOCK_VALUES] = value;
	b->dirty = true;
}

int disk_array_check(const struct disk_array *a, struct error *err)
{
	return a && a->failure ? scratch_error(err, a->directory, a->failure) : 0;
}

void disk_array_free(struct disk_array *a)
{
	if (!a)
		return;
	for (size_t i = 0; i < BLOCKS; i++)
		free(a->blocks[i]);
	if (a->file)
		fclose(a->file);
	free(a);
}

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * disk_array.h - an array of 64-bit numbers, all 0 at first, that may outgrow memory.
 *
 * It holds 4 MiB at most, and the rest in a temporary file that is made when it is first needed.
 */
#ifndef BASE_DISK_ARRAY_H
#define BASE_DISK_ARRAY_H

#include <stdint.h>
#include <stdio.h>

#include "base/error.h"

struct disk_array;

/* Borrows the name of the directory for its file. The caller frees the array. */
struct disk_array *disk_array_new(const char *directory);

uint64_t disk_array_get(struct disk_array *a, uint64_t index);
void disk_array_set(struct disk_array *a, uint64_t index, uint64_t value);

/* Returns -1 if the file has failed, so that values may have been lost. */
int disk_array_check(const struct disk_array *a, struct error *err);

void disk_array_free(struct disk_array *a);

/* Returns a file without a name, open for reading and writing, or NULL with errno set. */
FILE *scratch_file(const char *directory);

/* Describes the failure of such a file, and returns -1. */
int scratch_error(struct error *err, const char *directory, int number);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * outfile.h - output files that appear whole or not at all.
 *
 * Bytes go to a temporary file beside the target, which takes the target's name at the commit.
 * Standard output ("-"), pipes and devices are written directly.
 */
#ifndef BASE_OUTFILE_H
#define BASE_OUTFILE_H

#include <stdio.h>

#include "base/chunks.h"
#include "base/error.h"

enum outfile_flag {
	OUTFILE_BY_SUFFIX = 1 << 0,  /* it is compressed if its name ends in .gz or .zst */
	OUTFILE_ANONYMIZED = 1 << 1, /* it may be more readable than the inputs */
};

struct outfile_settings {
	unsigned flags;
	struct chunk_settings chunks;
};

struct outfile;

/*
 * Refuses a path that is one of the inputs, a list that ends with NULL, in which "-" is standard
 * input. A new file is no more readable than they are, and one that is replaced keeps its mode.
 * Returns 0 and a file for the caller to free, or -1.
 */
int outfile_open(struct outfile **out, const char *path, struct outfile_settings settings,
		 const char *const *inputs, struct error *err);

/* Borrowed until the commit. The file remembers the first failed write, so writers need not. */
FILE *outfile_stream(const struct outfile *file);

/* The same, for a writer that needs to know of the chunks and does not use the stream. */
struct chunks *outfile_chunks(const struct outfile *file);

/* Where there is room for its like: its own directory, or for a pipe that of temporary files. */
const char *outfile_directory(const struct outfile *file);

/* Returns -1 if a write has failed so far. */
int outfile_check(const struct outfile *file, struct error *err);

/* Puts all the files in place, or none, and then leaves what was there before. */
int outfile_commit(struct outfile *const *files, size_t count, struct error *err);

/* Discards a file that was not committed. */
void outfile_free(struct outfile *file);

#endif

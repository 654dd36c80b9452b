/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * chunks.h - write to a descriptor, compressing chunks of one size each by itself.
 *
 * So several threads can share the work, and the bytes are the same however many there are. With
 * zstd each chunk is a frame, at which a reader can start. With gzip they make one member.
 */
#ifndef BASE_CHUNKS_H
#define BASE_CHUNKS_H

#include <stddef.h>
#include <stdint.h>

enum compression {
	COMPRESSION_NONE,
	COMPRESSION_GZIP,
	COMPRESSION_ZSTD
};

struct chunk_settings {
	enum compression compression;
	size_t chunk_bytes; /* before compression; 0 for the usual size */
	unsigned threads;   /* with none, what is not compressed is written at once */
};

struct chunks;

/* Borrows the descriptor. */
struct chunks *chunks_new(int fd, struct chunk_settings settings);

void chunks_put(struct chunks *c, const void *bytes, size_t size);

/*
 * Ends the current chunk and waits until all are written. Returns where each starts in the file,
 * and after those the file's length, borrowed until the next chunks_put.
 */
const uint64_t *chunks_offsets(struct chunks *c, size_t *chunk_count);

/* After chunks_offsets, writes these bytes as they are. */
void chunks_append(struct chunks *c, const void *bytes, size_t size);

/* The errno of the first write that has failed, or 0. Nothing is written after it. */
int chunks_failure(const struct chunks *c);

/* Makes it fail, if it has not yet. */
void chunks_fail(struct chunks *c, int number);

/* Writes the rest, frees it, and returns as chunks_failure does. */
int chunks_close(struct chunks *c);

#endif

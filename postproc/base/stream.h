/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * stream.h - a window on the bytes of one file or pipe, decompressed if need be.
 *
 * A stream holds no memory or descriptor until it is read, so thousands can wait their turn.
 */
#ifndef BASE_STREAM_H
#define BASE_STREAM_H

#include <signal.h>
#include <stddef.h>
#include <sys/stat.h>

#include "base/unpack.h"

#define WAIT_FOREVER (-1)
#define LIVE_POLL_MS 100

struct stream {
	/* For readers. They consume bytes by advancing at. */
	char *name;
	const uint8_t *at, *end;
	bool ended;       /* nothing follows end */
	bool live;        /* a pipe, terminal or socket: it is read once, and may keep us waiting */
	bool named;       /* by the user, not found in a directory */
	bool has_company; /* one of so many that large buffers would not stay in the CPU's cache */
	bool crowded;     /* or that it must be sparing with descriptors too */
	const char *fault; /* why a compressed file ended early, or NULL */
	struct stat stat;
	uint64_t file_offset; /* how much has been read, before decompression */
	uint64_t origin;      /* the offset in the file to which stream_rewind goes */
	bool compressed;

	const volatile sig_atomic_t *stop;
	bool is_stdin, started, drained;
	int fd;
	uint8_t *buffer;
	size_t room;
	uint64_t end_offset;
	struct unpacker *unpacker;
	uint8_t *packed_buffer;
	struct byte_range packed;
};

/*
 * "-" is standard input. The stream ends once *stop is set; stop may be NULL. Returns a stream for
 * the caller to free, or NULL with err set.
 */
struct stream *stream_new(const char *path, const volatile sig_atomic_t *stop, struct error *err);

static inline size_t stream_left(const struct stream *s)
{
	return (size_t)(s->end - s->at);
}

/* Of s->at, after decompression. */
static inline uint64_t stream_offset(const struct stream *s)
{
	return s->end_offset - stream_left(s);
}

/*
 * Reads until the window holds this many bytes, and may move it. Returns 1; 0 if the stream has
 * ended or stayed silent for wait_ms; or -1 with err set, naming the file.
 */
int stream_need(struct stream *s, size_t bytes, int wait_ms, struct error *err);

/* Gives back memory and descriptor. A file starts again at its next read; a pipe must not be. */
void stream_rewind(struct stream *s);

/* Gives back memory and descriptor for good. Returns how many bytes a fault left unread. */
uint64_t stream_finish(struct stream *s);

void stream_free(struct stream *s);

#endif

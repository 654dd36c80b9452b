/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * stream.c - read files and pipes without ever waiting for more than a reader needs.
 */
#include "base/stream.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"

#define BUFFER_BYTES ((size_t)128 << 10)
#define SMALL_BUFFER_BYTES ((size_t)16 << 10)

struct stream *stream_new(const char *path, const volatile sig_atomic_t *stop, struct error *err)
{
	struct stream *s = xcalloc(1, sizeof(*s));

	s->is_stdin = strcmp(path, "-") == 0;
	s->name = xstrdup(s->is_stdin ? "standard input" : path);
	s->fd = -1;
	s->stop = stop;
	if ((s->is_stdin ? fstat(STDIN_FILENO, &s->stat) : stat(path, &s->stat)) < 0) {
		error_set(err, "%s: %s", s->name, strerror(errno));
		stream_free(s);
		return NULL;
	}
	s->live = s->is_stdin || !S_ISREG(s->stat.st_mode);
	return s;
}

static bool is_stopped(const struct stream *s)
{
	return s->stop && *s->stop;
}

static void close_file(struct stream *s)
{
	if (s->fd >= 0 && !s->is_stdin)
		close(s->fd);
	s->fd = -1;
}

/* Polls in short steps, since a signal may set the stop flag just before a call blocks. */
static bool wait_readable(const struct stream *s, int wait_ms)
{
	struct pollfd fd = { .fd = s->fd, .events = POLLIN };

	do {
		if (poll(&fd, 1, wait_ms == WAIT_FOREVER ? LIVE_POLL_MS : wait_ms) > 0)
			return true;
	} while (wait_ms == WAIT_FOREVER && !is_stopped(s));
	return false;
}

/* Reads what is there. Returns 1 if it got bytes or met the end, 0 if it timed out, or -1. */
static int read_file(struct stream *s, struct byte_range *into, int wait_ms, struct error *err)
{
	size_t room = into->end - into->at;
	ssize_t got = -1;

	if (s->fd < 0)
		s->fd = s->is_stdin ? STDIN_FILENO
				    : open(s->name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (s->fd < 0)
		return error_set(err, "%s", strerror(errno));
	while (got < 0) {
		if (s->live && !wait_readable(s, wait_ms))
			return 0;
		got = s->live ? read(s->fd, into->at, room)
			      : pread(s->fd, into->at, room, (off_t)s->file_offset);
		if (got < 0 && errno != EINTR && errno != EAGAIN)
			return error_set(err, "%s", strerror(errno));
	}
	if (s->crowded && !s->live)
		close_file(s);
	into->at += got;
	s->file_offset += got;
	s->drained = got == 0;
	return 1;
}

static size_t buffer_bytes(const struct stream *s)
{
	return s->has_company ? SMALL_BUFFER_BYTES : BUFFER_BYTES;
}

/* Returns as read_file does. */
static int read_packed(struct stream *s, struct byte_range *into, int wait_ms, struct error *err)
{
	const uint8_t *before = into->at;
	int status = unpacker_run(s->unpacker, &s->packed, into, err);

	if (status < 0)
		return -1;
	if (status == 0) {
		s->fault = "the compressed data is damaged";
		s->ended = true;
		return 1;
	}
	if (into->at > before || s->packed.at < s->packed.end)
		return 1;
	if (s->drained) {
		s->fault = unpacker_whole(s->unpacker) ? NULL : "the compressed data is cut short";
		s->ended = true;
		return 1;
	}

	struct byte_range fresh = { s->packed_buffer, s->packed_buffer + buffer_bytes(s) };

	status = read_file(s, &fresh, wait_ms, err);
	s->packed = (struct byte_range){ s->packed_buffer, fresh.at };
	return status;
}

/* Moves the window to the buffer's start, and returns the space after it. */
static struct byte_range make_room(struct stream *s, size_t bytes)
{
	size_t left = stream_left(s);

	if (left)
		memmove(s->buffer, s->at, left);
	if (s->room < MAX(bytes, buffer_bytes(s))) {
		s->room = MAX(bytes, buffer_bytes(s));
		s->buffer = xreallocarray(s->buffer, s->room, 1);
	}
	s->at = s->buffer;
	s->end = s->buffer + left;
	return (struct byte_range){ s->buffer + left, s->buffer + s->room };
}

/* If the first bytes turn out to be compressed, they become the decoder's input. */
static void start(struct stream *s)
{
	s->started = true;
	s->unpacker = unpacker_new(s->at);
	s->compressed = s->unpacker != NULL;
	if (!s->compressed)
		return;
	s->packed_buffer = s->buffer;
	s->packed = (struct byte_range){ s->buffer, s->buffer + stream_left(s) };
	s->at = s->end = s->buffer = NULL;
	s->room = s->end_offset = 0;
}

int stream_need(struct stream *s, size_t bytes, int wait_ms, struct error *err)
{
	while (!s->ended && (!s->started || stream_left(s) < bytes)) {
		if (is_stopped(s)) {
			s->ended = true;
			break;
		}

		struct byte_range into = make_room(s, bytes);
		int status = s->unpacker ? read_packed(s, &into, wait_ms, err)
					 : read_file(s, &into, wait_ms, err);

		if (status < 0)
			return error_wrap(err, "%s", s->name);
		if (status == 0 && wait_ms != WAIT_FOREVER)
			return 0;
		s->end_offset += into.at - s->end;
		s->end = into.at;
		if (!s->started && stream_left(s) >= UNPACK_MAGIC_BYTES)
			start(s);
		if (!s->unpacker)
			s->ended = s->drained;
	}
	return stream_left(s) >= bytes;
}

static void release(struct stream *s)
{
	close_file(s);
	unpacker_free(s->unpacker);
	free(s->buffer);
	free(s->packed_buffer);
	s->unpacker = NULL;
	s->at = s->end = s->buffer = s->packed_buffer = NULL;
	s->room = 0;
}

void stream_rewind(struct stream *s)
{
	release(s);
	s->ended = s->started = s->drained = false;
	s->file_offset = s->origin;
	s->end_offset = 0;
	s->fault = NULL;
}

uint64_t stream_finish(struct stream *s)
{
	uint64_t size = MAX((uint64_t)s->stat.st_size, s->file_offset);
	uint64_t unread = s->fault ? size - s->file_offset + (s->packed.end - s->packed.at) : 0;

	release(s);
	s->ended = true;
	return unread;
}

void stream_free(struct stream *s)
{
	if (!s)
		return;
	release(s);
	free(s->name);
	free(s);
}

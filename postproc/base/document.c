/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * document.c - a stream for which damage is an error, not a loss.
 */
#include "base/document.h"

#include <glib.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/stream.h"

struct document {
	struct stream *stream;
	struct window window;
	unsigned limit_gib;
};

struct document *document_take(struct stream *stream, unsigned limit_gib)
{
	struct document *d = xmalloc(sizeof(*d));

	*d = (struct document){ stream, { stream->at, stream->end }, limit_gib };
	return d;
}

int document_open(struct document **out, const char *path, unsigned limit_gib, struct error *err)
{
	struct stream *stream = stream_new(path, NULL, err);

	if (!stream)
		return -1;
	*out = document_take(stream, limit_gib);
	return 0;
}

struct window *document_window(struct document *d)
{
	return &d->window;
}

int document_peek(struct document *d, size_t bytes, struct error *err)
{
	struct stream *s = d->stream;

	s->at = d->window.at;

	int found = stream_need(s, bytes, WAIT_FOREVER, err);

	d->window = (struct window){ s->at, s->end };
	return found;
}

int document_need(struct document *d, size_t bytes, struct error *err)
{
	const struct stream *s = d->stream;
	int found = document_peek(d, bytes, err);

	if (found < 0)
		return -1;
	if (MAX(s->end_offset, (uint64_t)s->stat.st_size) > (uint64_t)d->limit_gib << 30)
		return error_set(err, "%s: holds more than the limit of %u GiB", s->name,
				 d->limit_gib);
	if (!found && s->fault)
		return error_set(err, "%s: %s", s->name, s->fault);
	return found;
}

const char *document_name(const struct document *d)
{
	return d->stream->name;
}

uint64_t document_offset(const struct document *d)
{
	return d->stream->end_offset - (uint64_t)(d->window.end - d->window.at);
}

bool document_compressed(const struct document *d)
{
	return d->stream->compressed;
}

void document_free(struct document *d)
{
	if (!d)
		return;
	stream_free(d->stream);
	free(d);
}

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * document.h - read a file that, unlike a capture, is of no use unless it is whole.
 *
 * It may be compressed, and "-" is standard input. Every error names the file.
 */
#ifndef BASE_DOCUMENT_H
#define BASE_DOCUMENT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

struct document;
struct stream;

/* Bytes that have been read, and not yet consumed. */
struct window {
	const uint8_t *at, *end;
};

/* limit_gib is the most that it may hold. Returns 0 and a document for the caller to free, or -1.
 */
int document_open(struct document **out, const char *path, unsigned limit_gib, struct error *err);

/* The same for a stream that has been looked into, and not consumed. Takes it. */
struct document *document_take(struct stream *stream, unsigned limit_gib);

/* The reader consumes bytes by advancing at. It lasts as long as the document. */
struct window *document_window(struct document *d);

/* Makes the window hold this many bytes. Returns 1, 0 if the file has fewer left, or -1. */
int document_need(struct document *d, size_t bytes, struct error *err);

/* The same for a look ahead: damage and the limit are left for document_need to report. */
int document_peek(struct document *d, size_t bytes, struct error *err);

const char *document_name(const struct document *d);
uint64_t document_offset(const struct document *d); /* of the window, after decompression */
bool document_compressed(const struct document *d); /* once something has been read */

void document_free(struct document *d);

#endif

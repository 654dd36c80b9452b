/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * unpack.h - one face for zlib's and libzstd's streaming decoders.
 */
#ifndef BASE_UNPACK_H
#define BASE_UNPACK_H

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

#define UNPACK_MAGIC_BYTES 4

struct byte_range {
	uint8_t *at, *end;
};

struct unpacker;

/* Returns a decoder for the caller to free, or NULL if this is not how gzip or zstd starts. */
struct unpacker *unpacker_new(const uint8_t magic[UNPACK_MAGIC_BYTES]);

/* Advances both ranges. Returns 1, 0 if the stream is damaged, or -1 with err set. */
int unpacker_run(struct unpacker *u, struct byte_range *in, struct byte_range *out,
		 struct error *err);

/* Whether the stream may end here. */
bool unpacker_whole(const struct unpacker *u);

void unpacker_free(struct unpacker *u);

#endif

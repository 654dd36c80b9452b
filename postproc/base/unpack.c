/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * unpack.c - decode gzip and zstd, with any number of members one after another.
 */
#include "base/unpack.h"

#include <stdlib.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "base/alloc.h"
#include "base/bytes.h"

#define GZIP_MAGIC 0x088b1fU
#define ZSTD_SKIPPABLE 0x184d2a50U /* with any low four bits; pzstd starts with one */

struct unpacker {
	bool is_zstd;
	bool whole;
	z_stream gzip;
	ZSTD_DStream *zstd;
};

struct unpacker *unpacker_new(const uint8_t magic[UNPACK_MAGIC_BYTES])
{
	uint32_t word = load_u32(magic, ORDER_LITTLE);
	bool is_zstd = word == ZSTD_MAGICNUMBER || (word & ~0xfU) == ZSTD_SKIPPABLE;

	if (!is_zstd && (word & 0xffffff) != GZIP_MAGIC)
		return NULL;

	struct unpacker *u = xcalloc(1, sizeof(*u));

	u->is_zstd = is_zstd;
	return u;
}

static int run_gzip(struct unpacker *u, struct byte_range *in, struct byte_range *out,
		    struct error *err)
{
	z_stream *z = &u->gzip;

	if (!z->state && inflateInit2(z, MAX_WBITS + 16) != Z_OK)
		return error_set(err, "out of memory");
	/* Tapes and block devices pad a file with zeros. */
	while (u->whole && in->at < in->end && !*in->at)
		in->at++;
	if (u->whole && in->at == in->end)
		return 1;
	z->next_in = in->at;
	z->avail_in = in->end - in->at;
	z->next_out = out->at;
	z->avail_out = out->end - out->at;

	int status = inflate(z, Z_SYNC_FLUSH);

	in->at = z->next_in;
	out->at = z->next_out;
	u->whole = status == Z_STREAM_END;
	if (u->whole)
		status = inflateReset(z);
	if (status == Z_MEM_ERROR)
		return error_set(err, "out of memory");
	return status == Z_OK || status == Z_BUF_ERROR;
}

static int run_zstd(struct unpacker *u, struct byte_range *in, struct byte_range *out,
		    struct error *err)
{
	ZSTD_inBuffer from = { in->at, in->end - in->at, 0 };
	ZSTD_outBuffer to = { out->at, out->end - out->at, 0 };

	if (!u->zstd) {
		u->zstd = ZSTD_createDStream();
		if (!u->zstd || ZSTD_isError(ZSTD_initDStream(u->zstd)))
			return error_set(err, "out of memory");
	}

	size_t status = ZSTD_decompressStream(u->zstd, &to, &from);

	in->at += from.pos;
	out->at += to.pos;
	if (from.pos || to.pos)
		u->whole = status == 0;
	if (ZSTD_getErrorCode(status) == ZSTD_error_frameParameter_windowTooLarge)
		return error_set(err, "its zstd window is over the limit of 128 MiB; "
				      "unpack it first with zstd -d --long=31");
	if (ZSTD_getErrorCode(status) == ZSTD_error_memory_allocation)
		return error_set(err, "out of memory");
	return !ZSTD_isError(status);
}

int unpacker_run(struct unpacker *u, struct byte_range *in, struct byte_range *out,
		 struct error *err)
{
	return u->is_zstd ? run_zstd(u, in, out, err) : run_gzip(u, in, out, err);
}

bool unpacker_whole(const struct unpacker *u)
{
	return u->whole;
}

void unpacker_free(struct unpacker *u)
{
	if (!u)
		return;
	inflateEnd(&u->gzip);
	ZSTD_freeDStream(u->zstd);
	free(u);
}

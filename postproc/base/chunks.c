/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * chunks.c - fill a chunk, and have a conveyor compress and write it.
 */
#include "base/chunks.h"

#include <errno.h>
#include <glib.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

#include "base/bytes.h"
#include "base/conveyor.h"
#include "base/vec.h"

#define USUAL_CHUNK_BYTES ((size_t)512 << 10)
#define ZSTD_LEVEL 3
#define GZIP_MEMORY_LEVEL 8 /* zlib's default */

struct chunk {
	uint8_t *plain, *packed;
	size_t plain_bytes, packed_bytes;
	uint32_t crc;
	z_stream gzip;
	ZSTD_CCtx *zstd;
};

struct chunks {
	struct chunk_settings settings;
	struct conveyor *conveyor;
	int fd;
	atomic_int failure;
	bool is_empty;

	/* Of what has been written. */
	uint64_t plain_bytes, file_bytes;
	uint32_t crc;
	bool lists_offsets;
	struct vec offsets;
};

void chunks_fail(struct chunks *c, int number)
{
	atomic_compare_exchange_strong(&c->failure, &(int){ 0 }, number);
}

int chunks_failure(const struct chunks *c)
{
	return c->failure;
}

void chunks_append(struct chunks *c, const void *bytes, size_t size)
{
	for (size_t done = 0; done < size && !c->failure;) {
		ssize_t count = write(c->fd, (const char *)bytes + done, size - done);

		if (count > 0)
			done += count;
		else if (!count || errno != EINTR)
			chunks_fail(c, count ? errno : EIO);
	}
	c->file_bytes += size;
}

/* Leaves raw deflate blocks that end on a byte, and so can follow each other. */
static bool deflate_chunk(struct chunk *chunk, size_t room)
{
	z_stream *z = &chunk->gzip;

	if ((z->state ? deflateReset(z)
		      : deflateInit2(z, Z_DEFAULT_COMPRESSION, Z_DEFLATED, -MAX_WBITS,
				     GZIP_MEMORY_LEVEL, Z_DEFAULT_STRATEGY)) != Z_OK)
		return false;
	z->next_in = chunk->plain;
	z->avail_in = chunk->plain_bytes;
	z->next_out = chunk->packed;
	z->avail_out = room;
	chunk->crc = crc32(0, chunk->plain, chunk->plain_bytes);

	int status = deflate(z, Z_SYNC_FLUSH);

	chunk->packed_bytes = room - z->avail_out;
	return status == Z_OK && z->avail_out;
}

static bool zstd_chunk(struct chunk *chunk, size_t room)
{
	if (!chunk->zstd) {
		chunk->zstd = xchecked(ZSTD_createCCtx());
		ZSTD_CCtx_setParameter(chunk->zstd, ZSTD_c_compressionLevel, ZSTD_LEVEL);
		ZSTD_CCtx_setParameter(chunk->zstd, ZSTD_c_checksumFlag, 1);
	}
	chunk->packed_bytes =
		ZSTD_compress2(chunk->zstd, chunk->packed, room, chunk->plain, chunk->plain_bytes);
	return !ZSTD_isError(chunk->packed_bytes);
}

static void compress_chunk(void *context, void *slot)
{
	struct chunks *c = context;
	struct chunk *chunk = slot;
	size_t room = ZSTD_compressBound(c->settings.chunk_bytes); /* which is more than zlib's */

	if (!chunk->packed)
		chunk->packed = xmalloc(room);
	if (!(c->settings.compression == COMPRESSION_GZIP ? deflate_chunk : zstd_chunk)(chunk,
											room))
		chunks_fail(c, ENOMEM);
}

static void write_chunk(void *context, void *slot)
{
	struct chunks *c = context;
	struct chunk *chunk = slot;

	if (chunk->packed)
		chunks_append(c, chunk->packed, chunk->packed_bytes);
	else
		chunks_append(c, chunk->plain, chunk->plain_bytes);
	if (c->settings.compression == COMPRESSION_GZIP)
		c->crc = crc32_combine(c->crc, chunk->crc, (z_off_t)chunk->plain_bytes);
	if (c->lists_offsets)
		*vec_push(&c->offsets, uint64_t) = c->file_bytes;
	c->plain_bytes += chunk->plain_bytes;
	chunk->plain_bytes = 0;
}

static void clear_chunk(void *slot)
{
	struct chunk *chunk = slot;

	deflateEnd(&chunk->gzip);
	ZSTD_freeCCtx(chunk->zstd);
	free(chunk->plain);
	free(chunk->packed);
}

struct chunks *chunks_new(int fd, struct chunk_settings settings)
{
	static const uint8_t gzip_header[] = { 0x1f, 0x8b, Z_DEFLATED, 0, 0, 0, 0, 0, 0, 3 };
	struct chunks *c = xcalloc(1, sizeof(*c));
	bool compresses = settings.compression != COMPRESSION_NONE;

	c->settings = settings;
	c->fd = fd;
	c->is_empty = true;
	c->lists_offsets = settings.chunk_bytes;
	if (!settings.chunk_bytes)
		c->settings.chunk_bytes = USUAL_CHUNK_BYTES;
	c->conveyor = conveyor_new((struct conveyor_plan){
		c, sizeof(struct chunk), compresses ? settings.threads : MIN(settings.threads, 1),
		compresses ? compress_chunk : NULL, write_chunk, clear_chunk });
	*vec_push(&c->offsets, uint64_t) = 0;
	if (settings.compression == COMPRESSION_GZIP)
		chunks_append(c, gzip_header, sizeof(gzip_header));
	return c;
}

static void send_chunk(struct chunks *c)
{
	c->is_empty = false;
	conveyor_send(c->conveyor);
}

void chunks_put(struct chunks *c, const void *bytes, size_t size)
{
	if (c->settings.compression == COMPRESSION_NONE && !c->settings.threads) {
		chunks_append(c, bytes, size);
		return;
	}
	while (size) {
		struct chunk *chunk = conveyor_slot(c->conveyor);
		size_t part = MIN(size, c->settings.chunk_bytes - chunk->plain_bytes);

		if (!chunk->plain)
			chunk->plain = xmalloc(c->settings.chunk_bytes);
		memcpy(chunk->plain + chunk->plain_bytes, bytes, part);
		chunk->plain_bytes += part;
		bytes = (const char *)bytes + part;
		size -= part;
		if (chunk->plain_bytes == c->settings.chunk_bytes)
			send_chunk(c);
	}
}

const uint64_t *chunks_offsets(struct chunks *c, size_t *chunk_count)
{
	/* A zstd file has at least one frame. */
	if (((struct chunk *)conveyor_slot(c->conveyor))->plain_bytes ||
	    (c->is_empty && c->settings.compression == COMPRESSION_ZSTD))
		send_chunk(c);
	conveyor_drain(c->conveyor);
	*chunk_count = c->offsets.count - 1;
	return c->offsets.items;
}

int chunks_close(struct chunks *c)
{
	uint8_t gzip_end[10] = { 3, 0 }; /* an empty last block, the CRC and the length */
	size_t count;

	chunks_offsets(c, &count);
	store_u32(store_u32(gzip_end + 2, c->crc), c->plain_bytes);
	if (c->settings.compression == COMPRESSION_GZIP)
		chunks_append(c, gzip_end, sizeof(gzip_end));

	int failure = c->failure;

	/* The thread that wrote has taken the signal with it. */
	if (failure == EPIPE)
		raise(SIGPIPE);
	conveyor_free(c->conveyor);
	vec_free(&c->offsets);
	free(c);
	return failure;
}

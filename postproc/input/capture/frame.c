/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * frame.c - recognise frames by magic number and checksum.
 */
#include "input/capture/frame.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/bytes.h"

/* Offsets in a frame's header. */
enum {
	AT_VERSION = 4,
	AT_HEADER_SIZE = 6,
	AT_LENGTH = 8,
	AT_CHECKSUM = 12,
	AT_CAPTURE_ID = 16,
	AT_CPU = 24,
	AT_SEQUENCE = 28,
	AT_BASE_TIME = 32,
	AT_MADE = 40,
	AT_DROPPED = 48,
};

static uint64_t mix(uint64_t hash, uint64_t word)
{
	hash ^= word;
	return (hash << 29 | hash >> 35) * 0x9e3779b97f4a7c15ULL;
}

uint32_t frame_checksum(const uint8_t *bytes, size_t length)
{
	uint64_t hash = mix(0, load_u64(bytes, ORDER_LITTLE));

	hash = mix(hash, load_u32(bytes + AT_LENGTH, ORDER_LITTLE));
	for (size_t at = AT_CAPTURE_ID; at < length; at += 8)
		hash = mix(hash, load_u64(bytes + at, ORDER_LITTLE));
	return (uint32_t)(hash ^ hash >> 32);
}

/* Returns the length that a header claims, or 0 if these bytes cannot be a header. */
static size_t claimed_length(const uint8_t *header)
{
	size_t header_size = load_u16(header + AT_HEADER_SIZE, ORDER_LITTLE);
	size_t length = load_u32(header + AT_LENGTH, ORDER_LITTLE);

	if (memcmp(header, FRAME_MAGIC, FRAME_MAGIC_BYTES) != 0 ||
	    load_u16(header + AT_VERSION, ORDER_LITTLE) != FRAME_VERSION ||
	    header_size < FRAME_HEADER_BYTES || length < header_size || length > FRAME_MAX_BYTES ||
	    length % 8)
		return 0;
	return length;
}

bool frame_starts_in(const uint8_t *bytes, size_t size)
{
	uint8_t start[FRAME_MAGIC_BYTES + sizeof(uint16_t)] = FRAME_MAGIC;

	start[FRAME_MAGIC_BYTES] = FRAME_VERSION;
	return memmem(bytes, size, start, sizeof(start));
}

struct frame *frame_parse(const uint8_t *bytes, size_t size, size_t *length)
{
	*length = size < FRAME_HEADER_BYTES ? 0 : claimed_length(bytes);
	if (!*length || *length > size ||
	    frame_checksum(bytes, *length) != load_u32(bytes + AT_CHECKSUM, ORDER_LITTLE))
		return NULL;

	size_t header_size = load_u16(bytes + AT_HEADER_SIZE, ORDER_LITTLE);
	struct frame *frame = xmalloc(sizeof(*frame) + *length + FRAME_SLACK);

	*frame = (struct frame){
		.capture_id = load_u64(bytes + AT_CAPTURE_ID, ORDER_LITTLE),
		.cpu = load_u32(bytes + AT_CPU, ORDER_LITTLE),
		.sequence = load_u32(bytes + AT_SEQUENCE, ORDER_LITTLE),
		.base_ns = load_u64(bytes + AT_BASE_TIME, ORDER_LITTLE),
		.made = load_u64(bytes + AT_MADE, ORDER_LITTLE),
		.dropped = load_u64(bytes + AT_DROPPED, ORDER_LITTLE),
		.length = *length,
		.size_bytes = *length - header_size,
		.records = frame->bytes + header_size,
	};
	memset(mempcpy(frame->bytes, bytes, *length), 0, FRAME_SLACK);
	return frame;
}

/* Everything from a broken frame's start to the next good frame counts as damaged. */
static void skip(struct scanner *s, size_t bytes)
{
	*(s->in_damage ? &s->damaged_bytes : &s->foreign_bytes) += bytes;
	s->unusable_bytes += bytes;
	s->stream->at += bytes;
}

void scanner_reject(struct scanner *s)
{
	const struct stream *stream = s->stream;

	if (stream_left(stream) >= AT_LENGTH &&
	    memcmp(stream->at, FRAME_MAGIC, FRAME_MAGIC_BYTES) == 0) {
		unsigned version = load_u16(stream->at + AT_VERSION, ORDER_LITTLE);
		/* Other data may hold the magic number by chance, but hardly what follows too. */
		bool was_frame =
			version == FRAME_VERSION ||
			load_u16(stream->at + AT_HEADER_SIZE, ORDER_LITTLE) == FRAME_HEADER_BYTES;

		if (version != FRAME_VERSION && !s->other_version)
			s->other_version = version;
		if (was_frame && !s->damaged_bytes)
			s->damage_offset = stream_offset(stream);
		s->in_damage |= was_frame;
	}
	skip(s, 1);
}

/* Returns where the magic number is, or where the window ends with a start of it. */
static const uint8_t *find_magic(const uint8_t *at, const uint8_t *end)
{
	const uint8_t *found = memmem(at, end - at, FRAME_MAGIC, FRAME_MAGIC_BYTES);

	if (found)
		return found;
	for (size_t size = MIN((size_t)(end - at), FRAME_MAGIC_BYTES - 1); size; size--)
		if (memcmp(end - size, FRAME_MAGIC, size) == 0)
			return end - size;
	return end;
}

/* On a quiet pipe, the bytes that a torn frame claims would take many seconds to come. */
static bool is_overtaken(const struct stream *stream)
{
	for (const uint8_t *at = stream->at; at < stream->end;) {
		size_t length;

		at = find_magic(at + 1, stream->end);

		struct frame *frame = frame_parse(at, stream->end - at, &length);

		if (frame) {
			free(frame);
			return true;
		}
	}
	return false;
}

/* Makes the window start with all of what may be a frame, and then returns SCAN_FRAME. */
static enum scan_result find_candidate(struct scanner *s, int wait_ms, struct error *err)
{
	struct stream *stream = s->stream;

	while (s->unusable_bytes <= s->unusable_limit) {
		size_t want = FRAME_HEADER_BYTES;

		if (stream_left(stream))
			skip(s, find_magic(stream->at, stream->end) - stream->at);
		if (stream_left(stream) >= want)
			want = MAX(want, claimed_length(stream->at));
		if (stream_left(stream) >= want)
			return SCAN_FRAME;
		if (stream->ended)
			return stream_left(stream) ? SCAN_CUT : SCAN_END;

		int status = stream_need(stream, want, wait_ms, err);

		if (status < 0)
			return SCAN_ERROR;
		if (status == 0 && !stream->ended)
			return is_overtaken(stream) ? SCAN_FRAME : SCAN_SILENT;
	}
	return SCAN_GAVE_UP;
}

enum scan_result scanner_next(struct scanner *s, int wait_ms, struct frame **out, struct error *err)
{
	struct stream *stream = s->stream;
	enum scan_result result;

	while ((result = find_candidate(s, wait_ms, err)) == SCAN_FRAME) {
		size_t length;

		*out = frame_parse(stream->at, stream_left(stream), &length);
		if (*out) {
			stream->at += length;
			s->unusable_bytes = 0;
			s->in_damage = false;
			break;
		}
		s->unusable_bytes += MAX(length, FRAME_HEADER_BYTES);
		scanner_reject(s);
	}
	return result;
}

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * blktrace_file.c - frame blktrace's records, and step over damage.
 *
 * The format has no checksum, so a record is judged by the one that follows it.
 */
#include "input/blktrace/blktrace_file.h"

#include <inttypes.h>

#define MAGIC 0x65617400U /* with the version in the low byte */
#define ACTION_CGROUP (1U << 8)
#define CGROUP_ID_BYTES 8U
#define PREFETCH_BYTES 1024U /* many CPUs' buffers do not all stay in the cache */

static bool read_magic(struct blk_file *f, const uint8_t *at)
{
	f->order = (load_u32(at, ORDER_BIG) & ~0xffU) == MAGIC ? ORDER_BIG : ORDER_LITTLE;
	f->version = load_u32(at, f->order) & 0xff;
	f->header_bytes = f->version == 8 ? BLK_HEADER_BYTES_V8 : BLK_HEADER_BYTES_V7;
	memcpy(f->magic, at, sizeof(f->magic));
	return (load_u32(at, f->order) & ~0xffU) == MAGIC;
}

static inline bool has_magic(const struct blk_file *f, const uint8_t *at)
{
	return memcmp(at, f->magic, sizeof(f->magic)) == 0;
}

/* Inlined with a constant order, so that the usual one costs no swaps. */
static inline __attribute__((always_inline)) void decode_as(unsigned version, enum byte_order order,
							    const uint8_t *at, struct blk_record *r)
{
	const uint8_t *tail = at + (version == 8 ? 40 : 36);

	r->sequence = load_u32(at + 4, order);
	r->time_ns = load_u64(at + 8, order);
	r->sector = load_u64(at + 16, order);
	r->bytes = load_u32(at + 24, order);
	r->action = version == 8 ? load_u64(at + 32, order) : load_u32(at + 28, order);
	r->pid = load_u32(at + (version == 8 ? 28 : 32), order);
	r->dev = load_u32(tail, order);
	r->cpu = load_u32(tail + 4, order);
	r->error = load_u16(tail + 8, order);
	r->payload_bytes = load_u16(tail + 10, order);
}

static inline void decode(const struct blk_file *f, const uint8_t *at, struct blk_record *r)
{
	if (f->order == ORDER_LITTLE)
		decode_as(f->version, ORDER_LITTLE, at, r);
	else
		decode_as(f->version, ORDER_BIG, at, r);
}

/* Whether a few records of a known version follow one another from here. */
static bool starts_chain(struct blk_file *f, const uint8_t *at, const uint8_t *end)
{
	struct blk_record r;

	if (!read_magic(f, at) || (f->version != 7 && f->version != 8))
		return false;
	for (int i = 0; i < 3; i++) {
		if (end - at < f->header_bytes || !has_magic(f, at))
			return false;
		decode(f, at, &r);
		at += MIN(f->header_bytes + r.payload_bytes, end - at);
	}
	return true;
}

/* Also finds the format of a file whose start is damaged or cut off. */
static bool find_format(struct blk_file *f, const uint8_t *start, size_t size)
{
	for (size_t at = 0; at + sizeof(f->magic) <= size; at++)
		if (starts_chain(f, start + at, start + size))
			return true;
	return size >= sizeof(f->magic) && read_magic(f, start);
}

bool blk_file_sniff(const uint8_t *start, size_t size)
{
	struct blk_file f;

	/* The magic number spells "eat", so text may start with it, but has no zero bytes. */
	return find_format(&f, start, size) && memchr(start, 0, size);
}

int blk_file_open(struct blk_file *f, struct stream *stream, struct reading *reading,
		  struct error *err)
{
	*f = (struct blk_file){ .stream = stream, .reading = reading };
	find_format(f, stream->at, stream_left(stream));
	if (f->version != 7 && f->version != 8)
		return error_set(err, "%s: blktrace format version %u; this program reads 7 and 8",
				 stream->name, f->version);
	f->is_usual = f->version == 7 && f->order == ORDER_LITTLE;
	return 0;
}

static void skip_damage(struct blk_file *f, size_t bytes, const char *what)
{
	struct stream *s = f->stream;

	if (!f->warned && !s->fault)
		reading_warn(f->reading, "%s: %s at offset %" PRIu64, s->name, what,
			     stream_offset(s));
	f->warned = true;
	f->reading->loss.counts[LOSS_DAMAGED_BYTES] += bytes;
	s->at += bytes;
}

/* Steps to the next magic number, or to where one may begin. */
static void resynchronise(struct blk_file *f)
{
	const struct stream *s = f->stream;
	const uint8_t *found = memmem(s->at + 1, stream_left(s) - 1, f->magic, sizeof(f->magic));

	skip_damage(f, (found ? found : s->end - (sizeof(f->magic) - 1)) - s->at, "damaged");
}

/* Whether an event is out of line with the next from its CPU, as after a flipped bit. */
static bool is_contradicted(const struct blk_file *f, const struct blk_record *r, const uint8_t *at)
{
	struct blk_record next;

	decode(f, at, &next);
	if (next.action & BLK_NOTIFY || next.dev != r->dev || next.cpu != r->cpu ||
	    next.time_ns < f->last_ns)
		return false;
	if (next.sequence == r->sequence + 1)
		return next.time_ns < r->time_ns && r->time_ns - next.time_ns > BLK_JITTER_NS;
	return r->dev == f->last_dev && r->cpu == f->last_cpu &&
	       next.sequence == f->last_sequence + 2;
}

/* Whether to believe a record that is all in the window. */
static inline bool is_sound(const struct blk_file *f, const struct blk_record *r, size_t size)
{
	const uint8_t *next = f->stream->at + size;

	if (r->cpu >= MAX_CPUS)
		return false;
	if (stream_left(f->stream) < size + f->header_bytes)
		return true;
	if (!has_magic(f, next)) /* the damage may have begun in this one, or be its length */
		return false;
	if (r->action & BLK_NOTIFY ||
	    (r->time_ns - f->last_ns <= BLK_JITTER_NS && r->sequence == f->last_sequence + 1))
		return true;
	return !is_contradicted(f, r, next);
}

/* Gets `bytes` into the window, and the header after them if that takes no wait. */
static int refill(struct blk_file *f, size_t bytes, int wait_ms, struct error *err)
{
	struct stream *s = f->stream;

	if (stream_need(s, bytes + f->header_bytes, 0, err) < 0)
		return -1;

	int status = stream_need(s, bytes, wait_ms, err);

	if (status == 0 && s->ended && stream_left(s) && !reading_stopped(f->reading)) {
		if (stream_left(s) > f->header_bytes &&
		    memmem(s->at + 1, stream_left(s) - 1, f->magic, sizeof(f->magic))) {
			resynchronise(f);
			return 1;
		}
		skip_damage(f, stream_left(s), "the last record is cut short");
	}
	return status;
}

/* Decodes the next sound record, and leaves the window at it. Returns as blk_file_next does. */
static __attribute__((noinline)) int find_record(struct blk_file *f, struct blk_record *out,
						 int wait_ms, struct error *err)
{
	struct stream *s = f->stream;

	for (bool refilled = false;;) {
		size_t size = f->header_bytes;

		if (blk_file_check_limit(f, err) < 0)
			return -1;
		if (stream_left(s) >= size) {
			if (!has_magic(f, s->at)) {
				resynchronise(f);
				continue;
			}
			decode(f, s->at, out);
			size += out->payload_bytes;
		}
		if (stream_left(s) < size + (refilled ? 0 : f->header_bytes)) {
			int status = refill(f, size, wait_ms, err);

			if (status <= 0)
				return status;
			refilled = stream_left(s) < size + f->header_bytes;
			continue;
		}
		if (is_sound(f, out, size))
			return 1;
		resynchronise(f);
	}
}

/* The same, for nearly every record: of the usual format, and agreeing with the next in the window.
 */
static inline bool decode_usual(const struct blk_file *f, struct blk_record *restrict r)
{
	const uint8_t *at = f->stream->at;
	size_t left = stream_left(f->stream);

	if (left < 2 * BLK_HEADER_BYTES_V7 || !f->is_usual || !has_magic(f, at))
		return false;
	__builtin_prefetch(at + MIN(left, PREFETCH_BYTES));
	decode_as(7, ORDER_LITTLE, at, r);

	const uint8_t *next = at + BLK_HEADER_BYTES_V7 + r->payload_bytes;

	if (left < 2 * BLK_HEADER_BYTES_V7 + r->payload_bytes || !has_magic(f, next) ||
	    r->cpu >= MAX_CPUS)
		return false;
	return ((r->action | load_u32(next + 28, ORDER_LITTLE)) & BLK_NOTIFY) ||
	       (load_u32(next + 4, ORDER_LITTLE) == r->sequence + 1 &&
		load_u64(next + 8, ORDER_LITTLE) >= r->time_ns);
}

int blk_file_next(struct blk_file *f, struct blk_record *out, int wait_ms, struct error *err)
{
	struct stream *s = f->stream;
	int status = decode_usual(f, out) ? 1 : find_record(f, out, wait_ms, err);

	if (status <= 0)
		return status;
	out->payload = s->at + f->header_bytes;
	s->at = out->payload + out->payload_bytes;
	if (out->action & ACTION_CGROUP && out->payload_bytes >= CGROUP_ID_BYTES) {
		out->payload += CGROUP_ID_BYTES;
		out->payload_bytes -= CGROUP_ID_BYTES;
	}
	if (!(out->action & BLK_NOTIFY)) {
		f->last_ns = out->time_ns;
		f->last_sequence = out->sequence;
		f->last_dev = out->dev;
		f->last_cpu = out->cpu;
	}
	return 1;
}

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * encoding.c - the inverse of record.c, for names and for the ends of a piece.
 */
#include "input/capture/encoding.h"

#include "base/bytes.h"

#define MAX_BODY_BYTES 255U

/* Returns where the body starts. */
static size_t begin_record(GByteArray *out, uint8_t kind)
{
	const uint8_t start[] = { kind, 0, 0 }; /* no time has passed */

	g_byte_array_append(out, start, kind >= REC_FIRST_TIMED ? 3 : 2);
	return out->len - (kind >= REC_FIRST_TIMED);
}

/* Only what came from a damaged record can be too long. */
static void end_record(GByteArray *out, size_t body)
{
	g_byte_array_set_size(out, MIN(out->len, body + MAX_BODY_BYTES));
	out->data[body - 1] = out->len - body;
}

static void put(GByteArray *out, uint64_t value)
{
	uint8_t bytes[VARINT_BYTES];

	g_byte_array_append(out, bytes, store_varint(bytes, value) - bytes);
}

static void put_all(GByteArray *out, const uint64_t *values, size_t count)
{
	for (size_t i = 0; i < count; i++)
		put(out, values[i]);
}

#define PUT(out, ...)                                                                              \
	put_all(out, (const uint64_t[]){ __VA_ARGS__ },                                            \
		sizeof((const uint64_t[]){ __VA_ARGS__ }) / sizeof(uint64_t))

static void put_string(GByteArray *out, const char *text)
{
	put(out, strlen(text));
	g_byte_array_append(out, (const uint8_t *)text, strlen(text));
}

static void put_text(GByteArray *out, const char *text)
{
	for (size_t left = text ? strlen(text) : 0, part; left; left -= part, text += part) {
		size_t body = begin_record(out, REC_TEXT);

		part = MIN(left, MAX_BODY_BYTES);
		g_byte_array_append(out, (const uint8_t *)text, part);
		end_record(out, body);
	}
}

static size_t begin_thread(GByteArray *out, const struct event *ev)
{
	int64_t apart = (int64_t)ev->tid - ev->pid;
	size_t body = begin_record(out, REC_TASK);

	PUT(out, ev->tid, apart < 0 ? -2 * apart - 1 : 2 * apart);
	end_record(out, body);
	body = begin_record(out, REC_THREAD);
	PUT(out, ev->thread.flags, ev->thread.parent_pid, ev->thread.namespace_pid);
	put_string(out, ev->thread.comm);
	put_string(out, ev->thread.process_comm);
	put(out, ev->thread.uid_plus_one);
	if (ev->thread.title)
		put_string(out, ev->thread.title);
	return body;
}

/* It names no task, which only a rename needs. */
static size_t begin_file_name(GByteArray *out, const struct event *ev)
{
	size_t body = begin_record(out, REC_FILE);

	PUT(out, ev->file_type, ev->file.dev, ev->file.ino, ev->file.generation);
	end_record(out, body);
	body = begin_record(out, REC_FILE_NAME);
	put(out, ev->name.flags & ~NAME_RENAMED);
	put_string(out, ev->name.fs_type);
	return body;
}

static size_t begin_disk_name(GByteArray *out, const struct event *ev)
{
	size_t body = begin_record(out, REC_DISK);

	put(out, ev->disk.dev);
	end_record(out, body);
	body = begin_record(out, REC_DISK_NAME);
	put(out, ev->disk.flags);
	put_string(out, ev->text);
	put(out, ev->disk.serial);
	return body;
}

void encode_name(GByteArray *out, const struct event *ev)
{
	size_t body;

	if (ev->kind == EVENT_THREAD) {
		body = begin_thread(out, ev);
	} else if (ev->kind == EVENT_FILE_NAME) {
		body = begin_file_name(out, ev);
	} else if (ev->kind == EVENT_DISK_NAME) {
		body = begin_disk_name(out, ev);
	} else if (ev->kind == EVENT_STACK) {
		body = begin_record(out, REC_STACK);
		put(out, ev->stack.id);
	} else {
		body = begin_record(out, REC_MOUNT);
		PUT(out, ev->mount.dev, ev->mount.id, ev->mount.client, ev->mount.flags);
		put_string(out, ev->mount.fs_type);
		put_string(out, ev->mount.source);
	}
	end_record(out, body);
	if (ev->kind != EVENT_DISK_NAME)
		put_text(out, ev->text);
}

void encode_cut(GByteArray *out, const struct cut *cut)
{
	size_t body = begin_record(out, CONTROL_CUT);

	PUT(out, cut->flags, cut->window.start, cut->window.end + 1);
	end_record(out, body);
}

void encode_cpu_state(GByteArray *out, const struct cpu_state *state)
{
	size_t body = begin_record(out, CONTROL_CPU_STATE);

	PUT(out, state->cpu, state->sequence, state->made, state->dropped);
	end_record(out, body);
}

void encode_header(GByteArray *out, const struct capture_info *info, uint64_t start_ns,
		   uint64_t time_ns)
{
	size_t body = begin_record(out, CONTROL_HEADER);

	PUT(out, info->start_wall_ns ? info->start_wall_ns + (time_ns - start_ns) : 0, start_ns,
	    info->page_size, info->layers, info->hooks, info->flags, info->target_pid);
	put_string(out, info->host);
	put_string(out, info->kernel);
	put_string(out, info->architecture);
	put_string(out, info->systemtap);
	end_record(out, body);
	put_text(out, info->options);
}

void encode_end(GByteArray *out)
{
	end_record(out, begin_record(out, CONTROL_END));
}

void encode_frame(GByteArray *out, uint64_t capture_id, struct cpu_state *stream, uint64_t base_ns,
		  const uint8_t *records, size_t size)
{
	size_t length = (FRAME_HEADER_BYTES + size + 7) / 8 * 8;

	for (size_t i = 0; i + 1 < size; i += 2 + records[i + 1])
		stream->made++;
	g_byte_array_set_size(out, out->len + length);

	uint8_t *frame = memset(out->data + out->len - length, 0, length);
	uint8_t *at = mempcpy(frame, FRAME_MAGIC, FRAME_MAGIC_BYTES);
	uint8_t *checksum =
		store_u32(store_u32(at, FRAME_HEADER_BYTES << 16 | FRAME_VERSION), length);

	at = store_u64(checksum + sizeof(uint32_t), capture_id);
	at = store_u32(store_u32(at, stream->cpu), stream->sequence++);
	at = store_u64(store_u64(store_u64(at, base_ns), stream->made), stream->dropped);
	memcpy(at, records, size);
	store_u32(checksum, frame_checksum(frame, length));
}

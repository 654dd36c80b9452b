/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * repeat.c - make a large input by repeating a real one with shifted times.
 *
 * Usage: repeat capture|capture-new-files|blktrace ROUNDS PERIOD_NS <INPUT >OUTPUT
 *
 * The input is whole and little-endian: a capture's single stream, or one per-CPU file of
 * version 7. With capture-new-files, each round gives the regular files new inodes and names.
 */
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "input/blktrace/blktrace_file.h"
#include "input/capture/record.h"
#include "input/graph_sniff.h"

#define INODE_STRIDE (1ULL << 24)

struct round {
	uint64_t number, shift_ns;
	bool last, new_files;
	struct cpu_state ends[MAX_CPUS + 1]; /* of the input; the last is the control stream's */
};

/* Both FILE and CPU_STATE have four numbers. */
static uint8_t *shift_fields(const struct round *r, unsigned kind, const uint8_t *at,
			     const uint8_t *end, uint8_t *out)
{
	uint64_t fields[4];

	for (int i = 0; i < 4; i++)
		at += load_varint(at, end - at, &fields[i]);
	if (kind == CONTROL_CPU_STATE) {
		fields[1] += r->number * r->ends[fields[0] % MAX_CPUS].sequence;
		fields[2] += r->number * r->ends[fields[0] % MAX_CPUS].made;
	} else if (fields[0] == FILE_REGULAR) {
		fields[2] += r->number * INODE_STRIDE;
	}
	for (int i = 0; i < 4; i++)
		out = store_varint(out, fields[i]);
	return out;
}

static uint8_t *shift_records(const struct round *r, const struct frame *frame, uint8_t *out)
{
	unsigned previous = 0;

	for (const uint8_t *at = frame->records; at[0]; previous = at[0], at += 2 + at[1]) {
		uint8_t *body = out + 2;

		if (at[0] == CONTROL_END && !r->last)
			continue;
		if (at[0] == CONTROL_CPU_STATE || (at[0] == REC_FILE && r->new_files))
			out = shift_fields(r, at[0], at + 2, at + 2 + at[1], body);
		else
			out = mempcpy(body, at + 2, at[1]);
		if (r->new_files && at[0] == REC_TEXT && previous == REC_FILE_NAME && at[1] < 230)
			out += snprintf((char *)out, 24, ".%" PRIu64, r->number);
		body[-2] = at[0];
		body[-1] = out - body;
	}
	return out;
}

static void write_frame(const struct round *r, const struct frame *frame)
{
	static uint8_t bytes[4 * FRAME_MAX_BYTES];
	const struct cpu_state *end = &r->ends[MIN(frame->cpu, MAX_CPUS)];
	uint8_t *at = shift_records(r, frame, bytes + FRAME_HEADER_BYTES);
	size_t length = (at - bytes + 7) & ~7UL;

	store_u64(at, 0);
	at = mempcpy(bytes, FRAME_MAGIC, FRAME_MAGIC_BYTES);
	at = store_u32(at, FRAME_VERSION | FRAME_HEADER_BYTES << 16);
	at = store_u64(at, length);
	at = store_u64(at, frame->capture_id);
	at = store_u32(at, frame->cpu);
	at = store_u32(at, frame->sequence + r->number * end->sequence);
	at = store_u64(at, frame->base_ns + r->shift_ns);
	at = store_u64(at, frame->made + r->number * end->made);
	store_u64(at, 0);
	store_u32(bytes + 12, frame_checksum(bytes, length));
	fwrite(bytes, 1, length, stdout);
}

static void repeat_capture(struct round *r, const uint8_t *at, const uint8_t *end)
{
	for (size_t length; at < end; at += length) {
		struct frame *frame = frame_parse(at, end - at, &length);

		if (!frame)
			errx(1, "the capture is not whole");
		if (!r->number)
			r->ends[MIN(frame->cpu, MAX_CPUS)] =
				(struct cpu_state){ .sequence = frame->sequence + 1,
						    .made = frame->made };
		write_frame(r, frame);
		free(frame);
	}
}

static void repeat_blktrace(struct round *r, const uint8_t *at, const uint8_t *end)
{
	for (size_t length; at + BLK_HEADER_BYTES_V7 <= end; at += length) {
		uint8_t head[16];

		length = BLK_HEADER_BYTES_V7 + load_u16(at + 46, ORDER_LITTLE);
		if (at[0] != 7 || length > (size_t)(end - at))
			errx(1, "the file is not a whole one of version 7");

		bool note = load_u32(at + 28, ORDER_LITTLE) & BLK_NOTIFY;

		if (note && r->number) /* the kernel names a process once */
			continue;
		memcpy(head, at, sizeof(head));
		if (!note)
			store_u32(head + 4, ++r->ends[0].sequence);
		store_u64(head + 8, load_u64(at + 8, ORDER_LITTLE) + r->shift_ns);
		fwrite(head, 1, sizeof(head), stdout);
		fwrite(at + sizeof(head), 1, length - sizeof(head), stdout);
	}
}

int main(int argc, char **argv)
{
	static struct round r;
	g_autofree char *data = NULL;
	gsize size;

	if (argc != 4 || !g_file_get_contents("/dev/stdin", &data, &size, NULL))
		errx(2,
		     "usage: repeat capture|capture-new-files|blktrace ROUNDS PERIOD_NS <IN >OUT");

	uint64_t rounds = strtoull(argv[2], NULL, 10);

	r.new_files = strcmp(argv[1], "capture-new-files") == 0;
	for (; r.number < rounds; r.number++) {
		r.shift_ns = r.number * strtoull(argv[3], NULL, 10);
		r.last = r.number == rounds - 1;
		(strcmp(argv[1], "blktrace") == 0 ? repeat_blktrace : repeat_capture)(
			&r, (uint8_t *)data, (uint8_t *)data + size);
	}
	return fclose(stdout) != 0;
}

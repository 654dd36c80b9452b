/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * blktrace_file.h - read the records of one of blktrace's binary files, in file order.
 *
 * Versions 7 and 8, in either byte order. What a record means is blktrace_action.c's job.
 */
#ifndef INPUT_BLKTRACE_BLKTRACE_FILE_H
#define INPUT_BLKTRACE_BLKTRACE_FILE_H

#include "base/bytes.h"
#include "input/reading.h"

#define BLK_HEADER_BYTES_V7 48U
#define BLK_HEADER_BYTES_V8 64U

/* The categories of an action, from linux/blktrace_api.h. */
#define BLK_CATEGORY(bit) (1ULL << (16 + (bit)))
#define BLK_NOTIFY BLK_CATEGORY(10)

/* How far a CPU's clock may seem to fall between two of its records. */
#define BLK_JITTER_NS 1000000U

struct blk_record {
	uint64_t time_ns, sector, action;
	uint32_t sequence, bytes, pid, dev, cpu;
	uint16_t error;
	bool wrapped; /* in blkparse's text: a time before its zero, or 0 if that is implausible */
	uint32_t payload_bytes; /* without a cgroup id */
	const uint8_t *payload; /* borrowed until the next record is read */
};

struct blk_file {
	struct stream *stream;
	struct reading *reading;
	enum byte_order order;
	unsigned version, header_bytes;
	uint8_t magic[4];
	uint64_t last_ns; /* of the latest event */
	uint32_t last_sequence, last_dev, last_cpu;
	uint64_t useful_offset; /* the reader sets it past each record that was worth reading */
	bool is_usual;          /* version 7, little-endian */
	bool warned;
};

/* Whether these first bytes of a file are blktrace's, of any version. */
bool blk_file_sniff(const uint8_t *start, size_t size);

/* The stream's window must hold what was sniffed. Returns 0, or -1 for another version. */
int blk_file_open(struct blk_file *f, struct stream *stream, struct reading *reading,
		  struct error *err);

/* Returns 0, or -1 once too much has been read since useful_offset. */
static inline int blk_file_check_limit(const struct blk_file *f, struct error *err)
{
	if (stream_offset(f->stream) - f->useful_offset <= MAX_UNUSABLE_BYTES)
		return 0;
	return error_set(err, "%s: no new event in 1 GiB of data, which is past the limit",
			 f->stream->name);
}

/* Returns 1; 0 if the stream has ended or stayed silent for wait_ms; or -1 with err set. */
int blk_file_next(struct blk_file *f, struct blk_record *out, int wait_ms, struct error *err);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * data_op.h - a data operation: the storage calls that loaded data, saved or restored a
 * checkpoint, or moved a KV cache.
 */
#ifndef TRAINING_DATA_OP_H
#define TRAINING_DATA_OP_H

#include "select/consumer.h"

/* A path that matches patterns of several kinds is of the first. */
enum data_kind {
	DATA_CHECKPOINT,
	DATA_KV_TRANSFER,
	DATA_DATALOADER,
	DATA_KIND_COUNT
};

enum data_grouping {
	BY_PATH,
	BY_SPAN,
	GROUPING_COUNT
};

struct data_io {
	uint64_t calls, errors, faults;
	uint64_t read_bytes, write_bytes;
	uint64_t cache_hit_bytes, cache_unknown_bytes;
	uint64_t prefetched_bytes;                      /* of the hits */
	uint64_t device_read_bytes, device_write_bytes; /* file data alone */
	uint64_t call_ns, device_wait_ns;               /* sums over the calls */
	bool off_devices; /* its files may be on a device that was not traced */
};

enum answer {
	ANSWER_NONE, /* the question does not arise, or the capture cannot tell */
	ANSWER_NO,
	ANSWER_YES,
	ANSWER_COUNT
};

/* Of the files that a checkpoint wrote. */
struct durability {
	uint64_t files;
	uint64_t data[ANSWER_COUNT], renames[ANSWER_COUNT]; /* files, by whether that is durable */
	bool in_memory, by_close;                           /* true of any of them */
	uint64_t first_write_ns, durable_ns;                /* instants */
};

struct data_op {
	uint64_t serial; /* from 1 within its grouping */
	enum data_kind kind;
	enum data_grouping grouping;
	bool writes; /* rather than reads */
	bool unsure; /* something that belongs to it may not have been seen */
	bool of_directory;
	uint32_t pid;
	const char *name; /* a path, or a span's name */
	uint64_t start_ns, end_ns;
	struct data_io io;
	struct durability durability;
	uint64_t files;        /* BY_PATH */
	uint64_t pass, corpus; /* training data BY_PATH: which pass, from 1, and over what */
	uint64_t storage_overlap_ns, device_overlap_ns; /* BY_SPAN */
};

/* Is given each finished data operation, which it may change but must copy to keep. */
struct data_sink {
	void *context;
	void (*put)(void *context, struct data_op *op);
};

const char *data_kind_name(enum data_kind kind);
const char *data_grouping_name(enum data_grouping grouping);

/* Total orders over pointers to operations of one grouping: the earliest, or longest, first. */
int data_op_compare_starts(const void *a, const void *b);
int data_op_compare_lengths(const void *a, const void *b);

void data_io_add_call(struct data_io *io, const struct op *op);
void data_io_add_share(struct data_io *io, const struct op *op, const struct op_share *share);
void data_io_merge(struct data_io *into, const struct data_io *from);

static inline bool data_io_has_devices(const struct data_io *io, const struct known *known)
{
	return known->attribution && !io->off_devices;
}

/* Says whether a share is file data, read or written, on a bottom device. */
bool share_is_file_data(const struct op *op, const struct op_share *share);

/* "memory", "device" or "mixed"; NULL if nothing was read, or the capture cannot tell. */
const char *data_io_read_from(const struct data_io *io, const struct known *known);

enum answer data_op_synced(const struct data_op *op);
enum answer data_op_rename_synced(const struct data_op *op);

/* Whether it saved a checkpoint, and the capture cannot tell if the data or a rename is durable. */
bool data_op_durability_unknown(const struct data_op *op);

enum data_field_type {
	FIELD_NULL,
	FIELD_NUMBER,
	FIELD_BOOLEAN,
	FIELD_WORD
};

/* The figures that the summary and the graph both give, under the same names. */
struct data_field {
	const char *name;
	enum data_field_type type, type_if_known;
	uint64_t number;
	const char *word;
};

struct data_fields {
	struct data_field list[24];
	size_t count;
};

struct data_fields data_io_fields(const struct data_io *io, const struct known *known);
struct data_fields data_op_fields(const struct data_op *op, const struct known *known);

#endif

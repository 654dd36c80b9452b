/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * data_op.c - add calls and requests to a data operation, and say what follows from its figures.
 */
#include "training/data_op.h"

const char *data_kind_name(enum data_kind kind)
{
	static const char *const names[] = {
		[DATA_CHECKPOINT] = "checkpoint",
		[DATA_KV_TRANSFER] = "kv-transfer",
		[DATA_DATALOADER] = "dataloader",
	};

	return names[kind];
}

const char *data_grouping_name(enum data_grouping grouping)
{
	return grouping == BY_PATH ? "path" : "span";
}

int data_op_compare_starts(const void *a, const void *b)
{
	const struct data_op *x = *(struct data_op *const *)a, *y = *(struct data_op *const *)b;

	if (x->start_ns != y->start_ns)
		return x->start_ns < y->start_ns ? -1 : 1;
	return x->serial < y->serial ? -1 : x->serial > y->serial;
}

int data_op_compare_lengths(const void *a, const void *b)
{
	const struct data_op *x = *(struct data_op *const *)a, *y = *(struct data_op *const *)b;

	if (x->end_ns - x->start_ns != y->end_ns - y->start_ns)
		return x->end_ns - x->start_ns > y->end_ns - y->start_ns ? -1 : 1;
	return data_op_compare_starts(a, b);
}

/* Pages that were dirtied through a mapping pass for a write that is no call, and takes no time. */
static bool is_mapped_write(const struct op_call *call)
{
	return call->call == CALL_FAULT && call->op == IO_WRITE;
}

void data_io_add_call(struct data_io *io, const struct op *op)
{
	const struct op_call *call = &op->call;

	if (op->incomplete)
		return;
	/* The other half of a copy may belong elsewhere, so its bytes are taken by themselves. */
	if ((!call->second_half || !io->calls) && !is_mapped_write(call)) {
		io->calls += call->call != CALL_FAULT;
		io->errors += op_call_failed(call);
		io->call_ns += op->end_ns - op->start_ns;
		io->device_wait_ns +=
			op->end_ns - op->start_ns - call->timing.breakdown_ns[PART_OTHER];
	}
	if (call->result <= 0)
		return;
	if (call->op == IO_WRITE)
		io->write_bytes += call->result;
	if (call->op != IO_READ)
		return;
	io->read_bytes += call->result;
	if (call->cache_hit_bytes == BYTES_UNKNOWN) {
		io->cache_unknown_bytes += call->result;
		return;
	}
	io->cache_hit_bytes += call->cache_hit_bytes;
	io->prefetched_bytes += call->prefetched_bytes;
}

bool share_is_file_data(const struct op *op, const struct op_share *share)
{
	return op->block.bottom && share->file &&
	       (op->block.op == BLOCK_READ || op->block.op == BLOCK_WRITE) &&
	       (share->io_class == CLASS_SYSCALL || share->io_class == CLASS_WRITEBACK ||
		share->io_class == CLASS_MMAP);
}

void data_io_add_share(struct data_io *io, const struct op *op, const struct op_share *share)
{
	if (op->block.op == BLOCK_READ)
		io->device_read_bytes += share->size_bytes;
	else
		io->device_write_bytes += share->size_bytes;
}

void data_io_merge(struct data_io *into, const struct data_io *from)
{
	into->off_devices |= from->off_devices;
	into->calls += from->calls;
	into->errors += from->errors;
	into->faults += from->faults;
	into->read_bytes += from->read_bytes;
	into->write_bytes += from->write_bytes;
	into->cache_hit_bytes += from->cache_hit_bytes;
	into->cache_unknown_bytes += from->cache_unknown_bytes;
	into->prefetched_bytes += from->prefetched_bytes;
	into->device_read_bytes += from->device_read_bytes;
	into->device_write_bytes += from->device_write_bytes;
	into->call_ns += from->call_ns;
	into->device_wait_ns += from->device_wait_ns;
}

/*
 * Hits alone would mislead, since what readahead has just fetched is a hit too. Misses without
 * device bytes came from somewhere that the capture does not show, such as the network.
 */
const char *data_io_read_from(const struct data_io *io, const struct known *known)
{
	if (!data_io_has_devices(io, known) || !io->read_bytes)
		return NULL;
	if (io->device_read_bytes >= io->read_bytes)
		return "device";
	if (!known->cache || io->cache_unknown_bytes)
		return NULL;
	if (io->device_read_bytes)
		return "mixed";
	return io->cache_hit_bytes == io->read_bytes && !io->faults ? "memory" : NULL;
}

static bool saves(const struct data_op *op)
{
	return op->kind == DATA_CHECKPOINT && op->writes && op->durability.files;
}

/* No call that was lost could have made memory durable. */
static enum answer of_all(const struct data_op *op, const uint64_t files[ANSWER_COUNT])
{
	if (!saves(op))
		return ANSWER_NONE;
	if (files[ANSWER_NO])
		return op->unsure && !op->durability.in_memory ? ANSWER_NONE : ANSWER_NO;
	return files[ANSWER_YES] && !files[ANSWER_NONE] ? ANSWER_YES : ANSWER_NONE;
}

enum answer data_op_synced(const struct data_op *op)
{
	return of_all(op, op->durability.data);
}

enum answer data_op_rename_synced(const struct data_op *op)
{
	return of_all(op, op->durability.renames);
}

bool data_op_durability_unknown(const struct data_op *op)
{
	const uint64_t *renames = op->durability.renames;

	if (!saves(op) || data_op_synced(op) == ANSWER_NO)
		return false;
	return data_op_synced(op) == ANSWER_NONE || (data_op_rename_synced(op) == ANSWER_NONE &&
						     (renames[ANSWER_NONE] || renames[ANSWER_NO]));
}

static struct data_field *add_field(struct data_fields *f, const char *name,
				    enum data_field_type type, bool known)
{
	g_assert(f->count < G_N_ELEMENTS(f->list));
	f->list[f->count] = (struct data_field){ name, known ? type : FIELD_NULL, type, 0, NULL };
	return &f->list[f->count++];
}

static void add_number(struct data_fields *f, const char *name, bool known, uint64_t value)
{
	add_field(f, name, FIELD_NUMBER, known)->number = value;
}

static void add_answer(struct data_fields *f, const char *name, enum answer answer)
{
	add_field(f, name, FIELD_BOOLEAN, answer != ANSWER_NONE)->number = answer == ANSWER_YES;
}

static void add_word(struct data_fields *f, const char *name, const char *word)
{
	add_field(f, name, FIELD_WORD, word)->word = word;
}

struct data_fields data_io_fields(const struct data_io *io, const struct known *known)
{
	struct data_fields f = { 0 };
	bool hits_known = known->cache && !io->cache_unknown_bytes;

	add_number(&f, "calls", true, io->calls);
	add_number(&f, "errors", true, io->errors);
	add_number(&f, "faults", known->faults, io->faults);
	add_number(&f, "read_bytes", true, io->read_bytes);
	add_number(&f, "write_bytes", true, io->write_bytes);
	add_number(&f, "cache_hit_bytes", hits_known, io->cache_hit_bytes);
	add_number(&f, "prefetched_bytes", hits_known, io->prefetched_bytes);
	add_number(&f, "device_read_bytes", data_io_has_devices(io, known), io->device_read_bytes);
	add_number(&f, "device_write_bytes", data_io_has_devices(io, known),
		   io->device_write_bytes);
	add_number(&f, "call_ns", true, io->call_ns);
	add_number(&f, "device_wait_ns", data_io_has_devices(io, known), io->device_wait_ns);
	return f;
}

struct data_fields data_op_fields(const struct data_op *op, const struct known *known)
{
	struct data_fields f = data_io_fields(&op->io, known);
	bool span = op->grouping == BY_SPAN;
	enum answer synced = data_op_synced(op);

	add_word(&f, "grouped_by", data_grouping_name(op->grouping));
	add_word(&f, "direction", op->writes ? "write" : "read");
	add_word(&f, "link", link_name(span ? LINK_INFERRED : LINK_EXACT));
	add_answer(&f, "unsure", op->unsure ? ANSWER_YES : ANSWER_NO);
	add_number(&f, "files", !span, op->files);
	add_number(&f, "pass", op->pass, op->pass);
	add_word(&f, "read_from", op->writes ? NULL : data_io_read_from(&op->io, known));
	add_answer(&f, "synced", synced);
	add_answer(&f, "rename_synced", data_op_rename_synced(op));
	add_number(&f, "durable_ns", synced == ANSWER_YES,
		   op->durability.durable_ns - op->durability.first_write_ns);
	add_number(&f, "storage_overlap_ns", span, op->storage_overlap_ns);
	add_number(&f, "device_overlap_ns", span && data_io_has_devices(&op->io, known),
		   op->device_overlap_ns);
	return f;
}

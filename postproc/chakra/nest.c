/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * nest.c - copy a graph under new ids, with each data operation just before its first call.
 */
#include "chakra/nest.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/disk_array.h"
#include "chakra/graph.h"

/* A Node's fields. */
#define FIELD_ID 1
#define FIELD_CTRL_DEPS 4
#define FIELD_DATA_DEPS 5
#define WIRE_LENGTH 2

#define SEARCH_NODES 65536U /* for a call that has ended, back from one that has not */

enum table {
	/* By the old id. */
	CALL_OF_NODE,
	START_OF_NODE,
	END_OF_NODE,
	THREAD_OF_NODE, /* pid << 32 | tid; 0 for a call that its thread does not wait for */
	NEW_ID,
	/* By slot_of. */
	RECORD_OF_OP, /* its offset, plus 1 */
	THREAD_OF_OP, /* of a span that has calls of its own process */
	NODE_OF_OP,
	TABLE_COUNT
};

struct span {
	uint64_t start_ns, serial;
};

struct nest {
	const char *scratch;
	FILE *nodes, *records;
	uint64_t records_size;
	int failure; /* an errno */
	struct disk_array *tables[TABLE_COUNT];
	GArray *spans; /* of struct span; while copying, by their start */
	uint32_t span_pid;
	uint64_t last_call_node;
	bool instant;

	/* While copying. */
	struct et_writer *w;
	const struct known *known;
	uint64_t old_id; /* of the current node */
	guint spans_written;
	GHashTable *latest_calls;   /* from a tid to an old id */
	GHashTable *previous_spans; /* from a tid and a kind to a new id */
	GByteArray *message, *fields;
	GArray *ctrl, *data;
};

struct record {
	struct data_op op;
	size_t name_length; /* the name follows */
};

int nest_open(struct nest **out, const char *scratch, struct error *err)
{
	struct nest *n = xcalloc(1, sizeof(*n));

	n->scratch = scratch;
	for (size_t i = 0; i < TABLE_COUNT; i++)
		n->tables[i] = disk_array_new(scratch);
	n->spans = g_array_new(FALSE, FALSE, sizeof(struct span));
	n->latest_calls = g_hash_table_new(NULL, NULL);
	n->previous_spans = g_hash_table_new(NULL, NULL);
	n->message = g_byte_array_new();
	n->fields = g_byte_array_new();
	n->ctrl = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	n->data = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	n->nodes = scratch_file(scratch);
	n->records = n->nodes ? scratch_file(scratch) : NULL;
	if (!n->records) {
		scratch_error(err, scratch, errno);
		nest_free(n);
		return -1;
	}
	*out = n;
	return 0;
}

FILE *nest_stream(const struct nest *n)
{
	return n->nodes;
}

static void note_failure(struct nest *n, bool failed)
{
	if (failed && !n->failure)
		n->failure = errno ? errno : EIO;
}

void nest_make_instant(struct nest *n)
{
	n->instant = true;
}

void nest_note_call(struct nest *n, uint64_t node_id, uint64_t call_id, const struct op *op)
{
	disk_array_set(n->tables[CALL_OF_NODE], node_id, call_id);
	disk_array_set(n->tables[START_OF_NODE], node_id, op->start_ns);
	disk_array_set(n->tables[END_OF_NODE], node_id, op->end_ns);
	if (op->process && !op->call.async)
		disk_array_set(n->tables[THREAD_OF_NODE], node_id,
			       (uint64_t)op->process->pid << 32 | op->tid);
	n->last_call_node = node_id;
}

static void on_op(void *context, const struct op *op)
{
	if (op->kind == OP_CALL && graph_node_id(op->self))
		nest_note_call(context, graph_node_id(op->self), op->self->id, op);
}

static int check(void *context, struct error *err)
{
	struct nest *n = context;

	note_failure(n, fflush(n->nodes) != 0 || ferror(n->nodes));
	return n->failure ? scratch_error(err, n->scratch, n->failure) : 0;
}

struct consumer nest_consumer(struct nest *n)
{
	return (struct consumer){ .context = n, .op = on_op, .check = check };
}

static uint64_t slot_of(enum data_grouping grouping, uint64_t serial)
{
	return serial * GROUPING_COUNT + grouping;
}

static void put_record(void *context, struct data_op *op)
{
	struct nest *n = context;
	struct record record = { *op, strlen(op->name) };

	disk_array_set(n->tables[RECORD_OF_OP], slot_of(op->grouping, op->serial),
		       n->records_size + 1);
	fwrite(&record, sizeof(record), 1, n->records);
	fputs(op->name, n->records);
	note_failure(n, ferror(n->records));
	n->records_size += sizeof(record) + record.name_length;
	if (op->grouping == BY_SPAN) {
		g_array_append_vals(n->spans, &(struct span){ op->start_ns, op->serial }, 1);
		n->span_pid = op->pid;
	}
}

struct data_sink nest_sink(struct nest *n)
{
	return (struct data_sink){ n, put_record };
}

/* Returns the operation's name, for the caller to free, or NULL if there is no such operation. */
static char *get_record(struct nest *n, uint64_t slot, struct data_op *op)
{
	uint64_t offset = disk_array_get(n->tables[RECORD_OF_OP], slot);
	struct record record = { 0 };

	if (!offset)
		return NULL;
	note_failure(n, fseeko(n->records, offset - 1, SEEK_SET) < 0 ||
				fread(&record, sizeof(record), 1, n->records) != 1);
	if (n->failure)
		return NULL;

	char *name = g_malloc0(record.name_length + 1);

	note_failure(n, fread(name, 1, record.name_length, n->records) != record.name_length);
	*op = record.op;
	op->name = name;
	return name;
}

static void begin_data_op(struct nest *n, const struct data_op *op)
{
	static const ChakraProtoMsg__DataOpType types[] = {
		[DATA_CHECKPOINT] = CHAKRA_PROTO_MSG__DATA_OP_TYPE__DATA_OP_CHECKPOINT,
		[DATA_KV_TRANSFER] = CHAKRA_PROTO_MSG__DATA_OP_TYPE__DATA_OP_KV_TRANSFER,
		[DATA_DATALOADER] = CHAKRA_PROTO_MSG__DATA_OP_TYPE__DATA_OP_DATALOADER,
	};
	struct data_fields fields = data_op_fields(op, n->known);
	struct et_writer *w = n->w;

	et_begin(w, op->grouping == BY_SPAN ? op->name : data_kind_name(op->kind),
		 CHAKRA_PROTO_MSG__NODE_TYPE__DATA_OP_NODE, op->start_ns,
		 n->instant ? 0 : op->end_ns - op->start_ns);
	et_data_op(w, types[op->kind]);
	et_uint(w, "start_ns", op->start_ns);
	et_uint(w, "duration_ns", op->end_ns - op->start_ns);
	et_uint(w, "os_pid", op->pid);
	if (op->grouping == BY_PATH)
		et_text(w, "path", op->name);
	for (const struct data_field *f = fields.list; f < fields.list + fields.count; f++) {
		if (f->type == FIELD_NUMBER)
			et_uint(w, f->name, f->number);
		else if (f->type == FIELD_BOOLEAN)
			et_bool(w, f->name, f->number);
		else if (f->type == FIELD_WORD)
			et_text(w, f->name, f->word);
	}
}

static uint64_t get(struct nest *n, enum table table, uint64_t index)
{
	return disk_array_get(n->tables[table], index);
}

static uint64_t node_of(struct nest *n, enum data_grouping grouping, uint64_t serial)
{
	return get(n, NODE_OF_OP, slot_of(grouping, serial));
}

/*
 * Stands in for the previous call of a thread that has none in the graph, so that its data
 * operation does not start with the graph. Returns a new id, or 0.
 */
static uint64_t last_call_ended(struct nest *n, uint64_t by_ns)
{
	for (uint64_t id = n->old_id - 1; id && n->old_id - id < SEARCH_NODES; id--)
		if (get(n, CALL_OF_NODE, id) && get(n, END_OF_NODE, id) <= by_ns)
			return get(n, NEW_ID, id);
	return 0;
}

static int compare_spans(const void *a, const void *b)
{
	const struct span *x = a, *y = b;

	if (x->start_ns != y->start_ns)
		return x->start_ns < y->start_ns ? -1 : 1;
	return (x->serial > y->serial) - (x->serial < y->serial);
}

/* Sorts them, and learns their threads from their calls. */
static void prepare_spans(struct nest *n, const struct data_ops *ops)
{
	g_array_sort(n->spans, compare_spans);
	for (uint64_t id = 1; n->spans->len && id <= n->last_call_node; id++) {
		uint64_t thread = get(n, THREAD_OF_NODE, id);
		uint64_t serial = thread >> 32 == n->span_pid
					  ? data_ops_owner(ops, BY_SPAN, get(n, CALL_OF_NODE, id))
					  : 0;

		if (serial)
			disk_array_set(n->tables[THREAD_OF_OP], slot_of(BY_SPAN, serial),
				       (uint32_t)thread);
	}
}

/* One without a call of its process, as a wait for workers is, is taken for the main thread's. */
static void write_span(struct nest *n, uint64_t slot, const struct data_op *op)
{
	uint32_t tid = get(n, THREAD_OF_OP, slot) ? get(n, THREAD_OF_OP, slot) : op->pid;
	void *lane = GSIZE_TO_POINTER((gsize)tid * DATA_KIND_COUNT + op->kind);
	gsize call = GPOINTER_TO_SIZE(g_hash_table_lookup(n->latest_calls, GUINT_TO_POINTER(tid)));
	bool ended = call && get(n, END_OF_NODE, call) <= op->start_ns;

	begin_data_op(n, op);
	if (ended)
		et_after(n->w, get(n, NEW_ID, call));
	else if (!n->instant)
		et_after(n->w, last_call_ended(n, op->start_ns));
	et_after(n->w, GPOINTER_TO_SIZE(g_hash_table_lookup(n->previous_spans, lane)));

	uint64_t id = et_end(n->w);

	disk_array_set(n->tables[NODE_OF_OP], slot, id);
	g_hash_table_insert(n->previous_spans, lane, GSIZE_TO_POINTER(id));
}

/* A span may have no call at all, so each is written as soon as the calls reach its start. */
static void write_spans(struct nest *n, uint64_t reached_ns)
{
	for (; n->spans_written < n->spans->len; n->spans_written++) {
		const struct span *span = &g_array_index(n->spans, struct span, n->spans_written);
		uint64_t slot = slot_of(BY_SPAN, span->serial);
		struct data_op op;

		if (span->start_ns > reached_ns)
			break;

		g_autofree char *name = get_record(n, slot, &op);

		if (name)
			write_span(n, slot, &op);
	}
}

static void put_order(struct nest *n)
{
	for (guint i = 0; i < n->data->len; i++)
		et_after(n->w, g_array_index(n->data, uint64_t, i));
}

/* It takes the place of its first call, the current node, in that thread's order. */
static uint64_t write_group(struct nest *n, uint64_t serial)
{
	uint64_t id = node_of(n, BY_PATH, serial);
	struct data_op op;
	g_autofree char *name = id ? NULL : get_record(n, slot_of(BY_PATH, serial), &op);

	if (!name)
		return id;
	begin_data_op(n, &op);
	put_order(n);
	if (!n->data->len && !n->instant)
		et_after(n->w, last_call_ended(n, get(n, START_OF_NODE, n->old_id)));
	id = et_end(n->w);
	disk_array_set(n->tables[NODE_OF_OP], slot_of(BY_PATH, serial), id);
	return id;
}

static bool read_message(struct nest *n)
{
	uint64_t length = 0;

	for (int shift = 0, byte = 0x80; byte & 0x80; shift += 7) {
		byte = getc_unlocked(n->nodes);
		if (byte == EOF)
			return false;
		length |= (uint64_t)(byte & 0x7f) << shift;
	}
	g_byte_array_set_size(n->message, length);
	return fread_unlocked(n->message->data, 1, length, n->nodes) == length;
}

static uint64_t take_varint(const uint8_t **at)
{
	uint64_t value = 0;

	for (int shift = 0;; shift += 7) {
		uint8_t byte = *(*at)++;

		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return value;
	}
}

/* Parts a node into its edges, under their new ids, and the rest. et.c wrote it, so it is sound. */
static void take_apart(struct nest *n)
{
	const uint8_t *at = n->message->data, *end = at + n->message->len;

	g_byte_array_set_size(n->fields, 0);
	g_array_set_size(n->ctrl, 0);
	g_array_set_size(n->data, 0);
	while (at < end) {
		const uint8_t *start = at;
		uint64_t tag = take_varint(&at), value = take_varint(&at), field = tag >> 3;
		const uint8_t *next = at + ((tag & 7) == WIRE_LENGTH ? value : 0);

		if (field != FIELD_ID && field != FIELD_CTRL_DEPS && field != FIELD_DATA_DEPS) {
			g_byte_array_append(n->fields, start, next - start);
			at = next;
		}
		while (at < next) {
			uint64_t id = disk_array_get(n->tables[NEW_ID], take_varint(&at));

			g_array_append_val(field == FIELD_CTRL_DEPS ? n->ctrl : n->data, id);
		}
	}
}

static void copy_node(struct nest *n, const struct data_ops *ops)
{
	uint64_t call = get(n, CALL_OF_NODE, n->old_id), span = 0, group = 0;
	uint32_t tid = get(n, THREAD_OF_NODE, n->old_id);

	take_apart(n);
	if (call) {
		write_spans(n, get(n, n->instant ? START_OF_NODE : END_OF_NODE, n->old_id));
		span = node_of(n, BY_SPAN, data_ops_owner(ops, BY_SPAN, call));
		group = write_group(n, data_ops_owner(ops, BY_PATH, call));
	}
	if (tid)
		g_hash_table_insert(n->latest_calls, GUINT_TO_POINTER(tid),
				    GSIZE_TO_POINTER(n->old_id));
	et_begin_encoded(n->w, n->fields->data, n->fields->len);
	put_order(n);
	for (guint i = 0; i < n->ctrl->len; i++)
		et_cause(n->w, g_array_index(n->ctrl, uint64_t, i));
	et_cause(n->w, span);
	et_cause(n->w, group);
	if (span || group)
		et_text(n->w, "link", link_name(span ? LINK_INFERRED : LINK_EXACT));
	disk_array_set(n->tables[NEW_ID], n->old_id, et_end(n->w));
}

int nest_write(struct nest *n, struct et_writer *w, const struct data_ops *ops,
	       const struct known *known, struct error *err)
{
	n->w = w;
	n->known = known;
	note_failure(n, fflush(n->nodes) != 0 || fflush(n->records) != 0 || ferror(n->nodes));
	rewind(n->nodes);
	read_message(n); /* the metadata */
	prepare_spans(n, ops);
	for (n->old_id = 1; !n->failure && read_message(n); n->old_id++)
		copy_node(n, ops);
	write_spans(n, UINT64_MAX);
	note_failure(n, ferror(n->nodes));
	if (n->failure)
		return scratch_error(err, n->scratch, n->failure);
	for (size_t i = 0; i < TABLE_COUNT; i++)
		if (disk_array_check(n->tables[i], err) < 0)
			return -1;
	return data_ops_check(ops, err);
}

void nest_free(struct nest *n)
{
	if (!n)
		return;
	if (n->nodes)
		fclose(n->nodes);
	if (n->records)
		fclose(n->records);
	for (size_t i = 0; i < TABLE_COUNT; i++)
		disk_array_free(n->tables[i]);
	g_array_unref(n->spans);
	g_hash_table_unref(n->latest_calls);
	g_hash_table_unref(n->previous_spans);
	g_byte_array_unref(n->message);
	g_byte_array_unref(n->fields);
	g_array_unref(n->ctrl);
	g_array_unref(n->data);
	free(n);
}

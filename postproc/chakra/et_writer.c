/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * et_writer.c - write a Chakra execution trace, a node at a time.
 *
 * protobuf-c packs the metadata. Nodes are encoded here, because its packer looks at all 32 fields
 * of every attribute, and takes about seven times as long.
 */
#include "config.h"

#include "chakra/et_writer.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/bytes.h"
#include "base/text.h"

#define FLUSH_BYTES (256U << 10)
#define SLACK_BYTES 192 /* more than any one piece of a node takes, but for its text and ids */

/* Field numbers, as in the .proto files. */
enum {
	NODE_ID = 1,
	NODE_NAME = 2,
	NODE_TYPE = 3,
	NODE_CTRL_DEPS = 4,
	NODE_DATA_DEPS = 5,
	NODE_START = 6,
	NODE_DURATION = 7,
	NODE_ATTR = 10,
	NODE_STORAGE = 11,
	NODE_DATA_OP = 12,
	ATTR_NAME = 1,
	ATTR_INT64 = 9,
	ATTR_UINT64 = 13,
	ATTR_BOOL = 27,
	ATTR_STRING = 29,
	STORAGE_LEVEL = 1,
	STORAGE_FS = 10,
	STORAGE_PAGE = 11,
	STORAGE_BLOCK = 12,
};

/* Ascending, and each once. */
struct ids {
	uint64_t *ids;
	size_t count, capacity;
};

struct et_writer {
	FILE *out;
	uint8_t *buffer, *at, *end;
	size_t node_offset; /* in the buffer, of the current node's body */
	uint64_t id;        /* of the current node, or else the last */
	struct ids ctrl, data;
	GString *scratch;
	bool timed;
};

static void grow(struct et_writer *w, size_t size)
{
	size_t used = w->at - w->buffer, capacity = 2 * (used + size + FLUSH_BYTES);

	w->buffer = xreallocarray(w->buffer, capacity, 1);
	w->at = w->buffer + used;
	w->end = w->buffer + capacity;
}

/* Returns where to write. The caller moves w->at past what it wrote. */
static inline uint8_t *room(struct et_writer *w, size_t size)
{
	if ((size_t)(w->end - w->at) < size + SLACK_BYTES)
		grow(w, size + SLACK_BYTES);
	return w->at;
}

static inline uint8_t *put_number(uint8_t *at, unsigned field, uint64_t value)
{
	return store_varint(store_varint(at, field << 3), value);
}

/* Outside a oneof, proto3 leaves a zero out. */
static inline uint8_t *put_nonzero(uint8_t *at, unsigned field, uint64_t value)
{
	return value ? put_number(at, field, value) : at;
}

static inline uint8_t *put_text(uint8_t *at, unsigned field, const char *text, size_t length)
{
	return mempcpy(store_varint(store_varint(at, field << 3 | 2), length), text, length);
}

/* Returns where the body starts, after one byte that is kept for its length. */
static inline uint8_t *open_message(uint8_t *at, unsigned field)
{
	return store_varint(at, field << 3 | 2) + 1;
}

/* Puts the length in the bytes kept before the body, moving the body if it needs more or fewer. */
static uint8_t *put_length(uint8_t *body, size_t kept, const uint8_t *end)
{
	uint8_t varint[VARINT_BYTES];
	size_t length = end - body, needed = store_varint(varint, length) - varint;
	uint8_t *start = body - kept;

	if (needed != kept)
		memmove(start + needed, body, length);
	return store_varint(start, length) + length;
}

static inline uint8_t *close_message(uint8_t *body, uint8_t *end)
{
	if (end - body >= 0x80)
		return put_length(body, 1, end);
	body[-1] = end - body;
	return end;
}

static ChakraProtoMsg__AttributeProto *new_attribute(GPtrArray *list, const char *name)
{
	ChakraProtoMsg__AttributeProto *attr = xmalloc(sizeof(*attr));

	chakra_proto_msg__attribute_proto__init(attr);
	attr->name = (char *)name;
	g_ptr_array_add(list, attr);
	return attr;
}

static void add_number(GPtrArray *list, const char *name, uint64_t value)
{
	ChakraProtoMsg__AttributeProto *attr = new_attribute(list, name);

	attr->value_case = CHAKRA_PROTO_MSG__ATTRIBUTE_PROTO__VALUE_UINT64_VAL;
	attr->uint64_val = value;
}

static void add_text(GPtrArray *list, const char *name, const char *text)
{
	if (!*text)
		return;

	ChakraProtoMsg__AttributeProto *attr = new_attribute(list, name);

	attr->value_case = CHAKRA_PROTO_MSG__ATTRIBUTE_PROTO__VALUE_STRING_VAL;
	attr->string_val = (char *)text;
}

static void write_metadata(struct et_writer *w, const struct capture_info *info, int64_t rank)
{
	ChakraProtoMsg__GlobalMetadata metadata = CHAKRA_PROTO_MSG__GLOBAL_METADATA__INIT;
	g_autoptr(GPtrArray) attrs = g_ptr_array_new_with_free_func(free);
	g_autoptr(GString) host = g_string_new(NULL);

	add_text(attrs, "generator", PACKAGE_NAME);
	add_text(attrs, "profile", w->timed ? ET_TIMED_PROFILE : "");
	add_text(attrs, "host", text_utf8(host, info->host));
	add_text(attrs, "kernel", text_utf8(w->scratch, info->kernel));
	if (info->start_wall_ns)
		add_number(attrs, "start_time_unix_ns", info->start_wall_ns);
	if (info->page_size)
		add_number(attrs, "page_size", info->page_size);
	if (rank >= 0)
		add_number(attrs, "rank", rank);
	metadata.version = (char *)"1.0.0";
	metadata.attr = (ChakraProtoMsg__AttributeProto **)attrs->pdata;
	metadata.n_attr = attrs->len;

	size_t size = chakra_proto_msg__global_metadata__get_packed_size(&metadata);
	uint8_t *at = store_varint(room(w, size), size);

	w->at = at + chakra_proto_msg__global_metadata__pack(&metadata, at);
}

static struct et_writer *start(FILE *out, const struct capture_info *info, int64_t rank, bool timed)
{
	struct et_writer *w = xcalloc(1, sizeof(*w));

	w->out = out;
	w->timed = timed;
	w->scratch = g_string_new(NULL);
	w->buffer = w->at = xmalloc(2 * FLUSH_BYTES);
	w->end = w->buffer + 2 * FLUSH_BYTES;
	write_metadata(w, info, rank);
	return w;
}

struct et_writer *et_new(FILE *out, const struct capture_info *info, int64_t rank)
{
	return start(out, info, rank, false);
}

struct et_writer *et_new_timed(FILE *out, const struct capture_info *info, int64_t rank)
{
	return start(out, info, rank, true);
}

void et_begin(struct et_writer *w, const char *name, ChakraProtoMsg__NodeType type,
	      uint64_t start_ns, uint64_t duration_ns)
{
	name = text_utf8(w->scratch, name);

	/* Both ends are rounded down, so that adjacent nodes add up. */
	uint64_t duration_us = (start_ns % 1000 + duration_ns) / 1000;

	/* Chakra's linter takes many zeros for a trace without timing. */
	if (!duration_us && !w->timed && type == CHAKRA_PROTO_MSG__NODE_TYPE__STORAGE_NODE)
		duration_us = 1;

	size_t length = strlen(name);
	uint8_t *at = room(w, length) + 2; /* most nodes' lengths take two bytes */

	w->node_offset = at - w->buffer;
	at = put_number(at, NODE_ID, ++w->id);
	at = put_text(at, NODE_NAME, name, length);
	at = put_nonzero(at, NODE_TYPE, type);
	at = put_nonzero(at, NODE_START, start_ns / 1000);
	w->at = put_nonzero(at, NODE_DURATION, duration_us);
}

void et_begin_encoded(struct et_writer *w, const uint8_t *fields, size_t size)
{
	uint8_t *at = room(w, size) + 2;

	w->node_offset = at - w->buffer;
	w->at = mempcpy(put_number(at, NODE_ID, ++w->id), fields, size);
}

static void add_id(struct ids *list, uint64_t id)
{
	size_t at = list->count;

	while (at && list->ids[at - 1] > id)
		at--;
	if (at && list->ids[at - 1] == id)
		return;
	if (list->count == list->capacity) {
		list->capacity = 2 * list->capacity + 16;
		list->ids = xreallocarray(list->ids, list->capacity, sizeof(id));
	}
	for (size_t i = list->count++; i > at; i--)
		list->ids[i] = list->ids[i - 1];
	list->ids[at] = id;
}

void et_after(struct et_writer *w, uint64_t id)
{
	assert(id < w->id);
	if (id)
		add_id(w->id - id > ET_DATA_DEP_REACH ? &w->ctrl : &w->data, id);
}

void et_cause(struct et_writer *w, uint64_t id)
{
	et_after(w, id);
	if (id)
		add_id(&w->ctrl, id);
}

static inline void put_attribute(struct et_writer *w, const char *name, unsigned field,
				 uint64_t value)
{
	size_t length = strlen(name);
	uint8_t *body = open_message(room(w, length), NODE_ATTR);

	w->at = close_message(body,
			      put_number(put_text(body, ATTR_NAME, name, length), field, value));
}

void et_uint(struct et_writer *w, const char *name, uint64_t value)
{
	put_attribute(w, name, ATTR_UINT64, value);
}

void et_int(struct et_writer *w, const char *name, int64_t value)
{
	put_attribute(w, name, ATTR_INT64, value);
}

void et_bool(struct et_writer *w, const char *name, bool value)
{
	put_attribute(w, name, ATTR_BOOL, value);
}

void et_text(struct et_writer *w, const char *name, const char *text)
{
	text = text_utf8(w->scratch, text);

	size_t name_length = strlen(name), length = strlen(text);
	uint8_t *body = open_message(room(w, name_length + length), NODE_ATTR);
	uint8_t *at = put_text(body, ATTR_NAME, name, name_length);

	w->at = close_message(body, put_text(at, ATTR_STRING, text, length));
}

/* The bodies of a StorageInfo and of its detail. */
struct storage {
	uint8_t *info, *detail;
};

static inline struct storage open_storage(struct et_writer *w, size_t text_length,
					  ChakraProtoMsg__StorageLevel level, unsigned field)
{
	uint8_t *info = open_message(room(w, text_length), NODE_STORAGE);

	return (struct storage){ info,
				 open_message(put_number(info, STORAGE_LEVEL, level), field) };
}

static inline void close_storage(struct et_writer *w, struct storage storage, uint8_t *end)
{
	w->at = close_message(storage.info, close_message(storage.detail, end));
}

void et_fs(struct et_writer *w, const ChakraProtoMsg__FsOp *fs)
{
	const char *path = text_utf8(w->scratch, fs->pathname ? fs->pathname : "");
	size_t length = strlen(path);
	struct storage storage = open_storage(
		w, length, CHAKRA_PROTO_MSG__STORAGE_LEVEL__STORAGE_LEVEL_FS, STORAGE_FS);
	uint8_t *at = put_nonzero(storage.detail, 1, fs->op);

	at = length ? put_text(at, 2, path, length) : at;
	at = put_nonzero(at, 3, (int64_t)fs->fd);
	at = put_nonzero(at, 4, fs->offset);
	at = put_nonzero(at, 5, fs->size_bytes);
	close_storage(w, storage, put_nonzero(at, 6, fs->flags));
}

void et_page(struct et_writer *w, const ChakraProtoMsg__PageOp *page)
{
	struct storage storage = open_storage(
		w, 0, CHAKRA_PROTO_MSG__STORAGE_LEVEL__STORAGE_LEVEL_PAGE, STORAGE_PAGE);
	uint8_t *at = put_nonzero(storage.detail, 1, page->op);

	at = put_nonzero(at, 2, page->inode);
	at = put_nonzero(at, 3, page->page_index);
	close_storage(w, storage, put_nonzero(at, 4, page->nr_pages));
}

void et_block(struct et_writer *w, const ChakraProtoMsg__BlockOp *block)
{
	const char *device = text_utf8(w->scratch, block->device);
	size_t length = strlen(device);
	struct storage storage = open_storage(
		w, length, CHAKRA_PROTO_MSG__STORAGE_LEVEL__STORAGE_LEVEL_BLOCK, STORAGE_BLOCK);
	uint8_t *at = put_nonzero(storage.detail, 1, block->op);

	at = put_nonzero(at, 2, block->queue_event);
	at = put_text(at, 3, device, length);
	at = put_nonzero(at, 4, block->lba);
	at = put_nonzero(at, 5, block->nr_sectors);
	close_storage(w, storage, put_nonzero(at, 6, block->req_op_flags));
}

void et_device(struct et_writer *w)
{
	uint8_t *info = open_message(room(w, 0), NODE_STORAGE);

	w->at = close_message(info,
			      put_number(info, STORAGE_LEVEL,
					 CHAKRA_PROTO_MSG__STORAGE_LEVEL__STORAGE_LEVEL_DEVICE));
}

void et_data_op(struct et_writer *w, ChakraProtoMsg__DataOpType type)
{
	w->at = put_number(room(w, 0), NODE_DATA_OP, type);
}

/* Empties the list. */
static void put_ids(struct et_writer *w, unsigned field, struct ids *list)
{
	if (!list->count)
		return;

	uint8_t *body = open_message(room(w, list->count * VARINT_BYTES), field), *at = body;

	for (size_t i = 0; i < list->count; i++)
		at = store_varint(at, list->ids[i]);
	w->at = close_message(body, at);
	list->count = 0;
}

static void flush(struct et_writer *w)
{
	fwrite(w->buffer, 1, w->at - w->buffer, w->out);
	w->at = w->buffer;
}

uint64_t et_end(struct et_writer *w)
{
	put_ids(w, NODE_CTRL_DEPS, &w->ctrl);
	put_ids(w, NODE_DATA_DEPS, &w->data);
	room(w, 0);
	w->at = put_length(w->buffer + w->node_offset, 2, w->at);
	if (w->at - w->buffer >= FLUSH_BYTES)
		flush(w);
	return w->id;
}

uint64_t et_node_count(const struct et_writer *w)
{
	return w->id;
}

void et_finish(struct et_writer *w)
{
	if (!w->id) {
		et_begin(w, "no_operations", CHAKRA_PROTO_MSG__NODE_TYPE__METADATA_NODE, 0, 0);
		et_end(w);
	}
	flush(w);
}

void et_free(struct et_writer *w)
{
	if (!w)
		return;
	g_string_free(w->scratch, true);
	free(w->ctrl.ids);
	free(w->data.ids);
	free(w->buffer);
	free(w);
}

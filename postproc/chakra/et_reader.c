/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * et_reader.c - cut a graph at its length prefixes, and let protobuf-c decode the pieces.
 */
#include "chakra/et_reader.h"

#include <glib.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "chakra/et_writer.h"
#include "input/file_kind.h"
#include "input/graph_sniff.h"

#define DECODED_LIMIT ((size_t)256 << 20)

/* protobuf-c does not say how long a string is, so each allocation carries its size. */
struct allocation {
	struct allocation *next;
	size_t size;
	max_align_t bytes[];
};

struct et_reader {
	struct document *document;
	ChakraProtoMsg__GlobalMetadata *metadata;
	struct allocation *allocations; /* of the latest message */
	size_t allocated;
	uint64_t nodes;
};

static void *allocate(void *context, size_t size)
{
	struct et_reader *r = context;

	r->allocated += sizeof(struct allocation) + size;
	if (r->allocated > DECODED_LIMIT)
		return NULL;

	struct allocation *a = xmalloc(sizeof(*a) + size);

	*a = (struct allocation){ r->allocations, size };
	r->allocations = a;
	return a->bytes;
}

static void keep(void *context, void *pointer)
{
	(void)context;
	(void)pointer;
}

static void release_message(struct et_reader *r)
{
	for (struct allocation *next; r->allocations; r->allocations = next) {
		next = r->allocations->next;
		free(r->allocations);
	}
	r->allocated = 0;
}

size_t et_string_length(const char *text)
{
	if (text == protobuf_c_empty_string)
		return 0;
	return ((const struct allocation *)(text - offsetof(struct allocation, bytes)))->size - 1;
}

const void *et_field_values(const ProtobufCMessage *message, const ProtobufCFieldDescriptor *field,
			    size_t *count)
{
	const char *base = (const char *)message;
	const void *member = base + field->offset, *quantifier = base + field->quantifier_offset;

	if (field->label == PROTOBUF_C_LABEL_REPEATED) {
		*count = *(const size_t *)quantifier;
		return *(void *const *)member;
	}
	if (field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF)
		*count = *(const uint32_t *)quantifier == field->id;
	else
		*count = field->type != PROTOBUF_C_TYPE_MESSAGE || *(void *const *)member;
	return *count ? member : NULL;
}

static int fail(const struct et_reader *r, uint64_t offset, const char *cause, struct error *err)
{
	const char *name = document_name(r->document);

	if (!r->metadata)
		return error_set(err, "%s: not a Chakra graph: its first message %s", name, cause);
	return error_set(err, "%s: offset %" PRIu64 ": the message after %" PRIu64 " nodes %s",
			 name, offset, r->nodes, cause);
}

static int read_message(struct et_reader *r, const ProtobufCMessageDescriptor *type,
			ProtobufCMessage **message, struct error *err)
{
	ProtobufCAllocator allocator = { allocate, keep, r };
	struct window *w = document_window(r->document);
	uint64_t offset = document_offset(r->document), length;

	release_message(r);
	if (document_need(r->document, VARINT_BYTES, err) < 0)
		return -1;
	if (w->at == w->end)
		return 0;

	size_t head = load_varint(w->at, w->end - w->at, &length);

	if (length > ET_MESSAGE_LIMIT)
		return fail(r, offset, "has a length over the limit of 16 MiB", err);

	int found = head ? document_need(r->document, head + length, err) : 0;

	if (found <= 0)
		return found < 0 ? -1 : fail(r, offset, "is cut short", err);
	*message = protobuf_c_message_unpack(type, &allocator, length, w->at + head);
	w->at += head + length;
	if (r->allocated > DECODED_LIMIT)
		return fail(r, offset, "decodes to more than the limit of 256 MiB", err);
	return *message ? 1 : fail(r, offset, "does not decode", err);
}

static int start(struct et_reader **out, struct document *document, struct error *err)
{
	struct et_reader *r = xcalloc(1, sizeof(*r));
	ProtobufCMessage *message = NULL;

	r->document = document;

	int found = file_kind_expect(document, KIND_GRAPH, err);

	if (found == 0)
		found = read_message(r, &chakra_proto_msg__global_metadata__descriptor, &message,
				     err);
	if (found == 0)
		error_set(err, "%s: not a Chakra graph: it is empty", document_name(r->document));
	if (found <= 0) {
		et_reader_free(r);
		return -1;
	}
	r->metadata = (ChakraProtoMsg__GlobalMetadata *)message;
	*out = r;
	return 0;
}

int et_reader_open(struct et_reader **out, const char *path, struct error *err)
{
	struct document *document;

	if (document_open(&document, path, ET_FILE_LIMIT_GIB, err) < 0)
		return -1;
	return start(out, document, err);
}

int et_reader_open_take(struct et_reader **out, struct stream *stream, struct error *err)
{
	return start(out, document_take(stream, ET_FILE_LIMIT_GIB), err);
}

ChakraProtoMsg__GlobalMetadata *et_reader_metadata(const struct et_reader *r)
{
	return r->metadata;
}

const ChakraProtoMsg__AttributeProto *et_attribute(ChakraProtoMsg__AttributeProto *const *list,
						   size_t count, const char *name)
{
	for (size_t i = 0; i < count; i++)
		if (strcmp(list[i]->name, name) == 0)
			return list[i];
	return NULL;
}

#define HOLDS(attr, type)                                                                          \
	((attr) && (attr)->value_case == CHAKRA_PROTO_MSG__ATTRIBUTE_PROTO__VALUE_##type##_VAL)

uint64_t et_attribute_number(const ChakraProtoMsg__AttributeProto *attr)
{
	if (HOLDS(attr, UINT64))
		return attr->uint64_val;
	if (HOLDS(attr, INT64))
		return attr->int64_val;
	return HOLDS(attr, BOOL) && attr->bool_val;
}

const char *et_attribute_text(const ChakraProtoMsg__AttributeProto *attr)
{
	return HOLDS(attr, STRING) ? attr->string_val : "";
}

bool et_reader_is_timed(const struct et_reader *r)
{
	return strcmp(et_attribute_text(
			      et_attribute(r->metadata->attr, r->metadata->n_attr, "profile")),
		      ET_TIMED_PROFILE) == 0;
}

int et_reader_next(struct et_reader *r, ChakraProtoMsg__Node **node, struct error *err)
{
	ProtobufCMessage *message = NULL;
	int found = read_message(r, &chakra_proto_msg__node__descriptor, &message, err);

	*node = (ChakraProtoMsg__Node *)message;
	r->nodes += found > 0;
	return found;
}

const struct document *et_reader_document(const struct et_reader *r)
{
	return r->document;
}

void et_reader_free(struct et_reader *r)
{
	if (!r)
		return;
	release_message(r);
	document_free(r->document);
	free(r);
}

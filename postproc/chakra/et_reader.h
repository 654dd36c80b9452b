/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * et_reader.h - read anyone's Chakra execution trace, a message at a time.
 *
 * It checks the framing and the encoding, and nothing of what the messages say.
 */
#ifndef CHAKRA_ET_READER_H
#define CHAKRA_ET_READER_H

#include "base/document.h"
#include "et_def.pb-c.h"

#define ET_FILE_LIMIT_GIB 256U
#define ET_MESSAGE_LIMIT ((size_t)16 << 20)

struct et_reader;

/* Reads the metadata. Returns 0 and a reader for the caller to free, or -1. */
int et_reader_open(struct et_reader **out, const char *path, struct error *err);

/* The same for a stream, as document_take does. */
int et_reader_open_take(struct et_reader **out, struct stream *stream, struct error *err);

/* Borrowed until the first node is read. */
ChakraProtoMsg__GlobalMetadata *et_reader_metadata(const struct et_reader *r);

/* Returns 1, 0 at the end, or -1. The node is the caller's to change, until the next call. */
int et_reader_next(struct et_reader *r, ChakraProtoMsg__Node **node, struct error *err);

const struct document *et_reader_document(const struct et_reader *r);

/* Returns the first attribute with this name, or NULL. */
const ChakraProtoMsg__AttributeProto *et_attribute(ChakraProtoMsg__AttributeProto *const *list,
						   size_t count, const char *name);

/* An attribute's value. They give 0 or "" for NULL, and for one of another type. */
uint64_t et_attribute_number(const ChakraProtoMsg__AttributeProto *attr);
const char *et_attribute_text(const ChakraProtoMsg__AttributeProto *attr);

static inline uint64_t et_micros_to_ns(uint64_t micros)
{
	return micros > UINT64_MAX / 1000 ? UINT64_MAX : micros * 1000;
}

/* Whether the graph says that it is of the timed profile. Before the first node is read. */
bool et_reader_is_timed(const struct et_reader *r);

/* The length of a string in a message that was read, which may have NULs in it. */
size_t et_string_length(const char *text);

/* Returns the values that a message has for a field, and how many; NULL for a oneof's others. */
const void *et_field_values(const ProtobufCMessage *message, const ProtobufCFieldDescriptor *field,
			    size_t *count);

void et_reader_free(struct et_reader *r);

#endif

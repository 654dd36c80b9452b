/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * et_dump.c - walk messages by their descriptors, so that every field of the schema is shown.
 */
#include "chakra/et_dump.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/json_writer.h"
#include "base/text.h"

struct dumper {
	struct json_writer w;
	bool json;
	const struct rewriter *rewriter;
	GString *text, *scratch;
	bool spaced; /* text: the next word needs no space before it */
};

static void put_word(struct dumper *d, const char *key, const char *word)
{
	fprintf(d->w.out, "%s%s%s%s", d->spaced ? "" : " ", key ? key : "", key ? "=" : "", word);
	d->spaced = false;
}

static void open_nest(struct dumper *d, const char *key, bool list)
{
	if (d->json) {
		(list ? jw_array : jw_object)(&d->w, key);
		return;
	}
	put_word(d, key, list ? "[" : "{");
	d->spaced = true;
}

static void close_nest(struct dumper *d, bool list)
{
	if (d->json)
		(list ? jw_array_end : jw_object_end)(&d->w);
	else
		putc(list ? ']' : '}', d->w.out);
	d->spaced = false;
}

static void put_name(struct dumper *d, const char *key, const char *name)
{
	if (d->json)
		jw_string(&d->w, key, name);
	else
		put_word(d, key, name);
}

static void put_signed(struct dumper *d, const char *key, int64_t value)
{
	if (d->json) {
		jw_int(&d->w, key, value);
		return;
	}
	g_string_printf(d->text, "%" PRId64, value);
	put_word(d, key, d->text->str);
}

static void put_unsigned(struct dumper *d, const char *key, uint64_t value)
{
	if (d->json) {
		jw_uint(&d->w, key, value);
		return;
	}
	g_string_printf(d->text, "%" PRIu64, value);
	put_word(d, key, d->text->str);
}

/* JSON has no number for the first three; protocol buffers' own JSON spells them so. */
static void put_real(struct dumper *d, const char *key, double value)
{
	char text[G_ASCII_DTOSTR_BUF_SIZE];

	if (!isfinite(value))
		put_name(d, key, isnan(value) ? "NaN" : value > 0 ? "Infinity" : "-Infinity");
	else if (d->json)
		jw_raw(&d->w, key, g_ascii_dtostr(text, sizeof(text), value));
	else
		put_word(d, key, g_ascii_dtostr(text, sizeof(text), value));
}

/* A NUL is written as any other byte that is not text: \x00. */
static const char *escape(struct dumper *d, const char *text, size_t length, bool secret)
{
	g_string_truncate(d->text, 0);
	for (const char *at = text; at <= text + length; at += strlen(at) + 1) {
		g_autofree char *hashed =
			secret && d->rewriter ? d->rewriter->text(d->rewriter->context, at) : NULL;
		const char *piece = hashed ? hashed : at;

		if (at != text)
			g_string_append(d->text, "\\x00");
		g_string_append(d->text, (d->json ? text_utf8 : text_terminal)(d->scratch, piece));
	}
	return d->text->str;
}

static void put_string(struct dumper *d, const char *key, const char *text, size_t length,
		       bool secret)
{
	text = escape(d, text, length, secret);
	if (d->json) {
		jw_string(&d->w, key, text);
		return;
	}
	put_word(d, key, "\"");
	for (; *text; text++)
		if (*text == '"')
			fputs("\\x22", d->w.out);
		else
			putc(*text, d->w.out);
	putc('"', d->w.out);
}

static void put_bytes(struct dumper *d, const char *key, const ProtobufCBinaryData *bytes)
{
	g_autofree char *text = g_base64_encode(bytes->data, bytes->len);

	put_string(d, key, text, strlen(text), true);
}

static void put_enum(struct dumper *d, const char *key, const ProtobufCEnumDescriptor *type,
		     int value)
{
	const ProtobufCEnumValue *known = protobuf_c_enum_descriptor_get_value(type, value);

	if (known)
		put_name(d, key, known->name);
	else
		put_signed(d, key, value);
}

static void put_fields(struct dumper *d, const ProtobufCMessage *message);

static void put_message(struct dumper *d, const char *key, const ProtobufCMessage *message)
{
	open_nest(d, key, false);
	put_fields(d, message);
	close_nest(d, false);
}

static void put_value(struct dumper *d, const char *key, const ProtobufCFieldDescriptor *field,
		      const void *values, size_t i, bool secret)
{
	switch (field->type) {
	case PROTOBUF_C_TYPE_INT32:
	case PROTOBUF_C_TYPE_SINT32:
	case PROTOBUF_C_TYPE_SFIXED32:
		put_signed(d, key, ((const int32_t *)values)[i]);
		break;
	case PROTOBUF_C_TYPE_INT64:
	case PROTOBUF_C_TYPE_SINT64:
	case PROTOBUF_C_TYPE_SFIXED64:
		put_signed(d, key, ((const int64_t *)values)[i]);
		break;
	case PROTOBUF_C_TYPE_UINT32:
	case PROTOBUF_C_TYPE_FIXED32:
		put_unsigned(d, key, ((const uint32_t *)values)[i]);
		break;
	case PROTOBUF_C_TYPE_UINT64:
	case PROTOBUF_C_TYPE_FIXED64:
		put_unsigned(d, key, ((const uint64_t *)values)[i]);
		break;
	case PROTOBUF_C_TYPE_FLOAT:
		put_real(d, key, ((const float *)values)[i]);
		break;
	case PROTOBUF_C_TYPE_DOUBLE:
		put_real(d, key, ((const double *)values)[i]);
		break;
	case PROTOBUF_C_TYPE_BOOL:
		if (d->json)
			jw_bool(&d->w, key, ((const protobuf_c_boolean *)values)[i]);
		else
			put_word(d, key,
				 ((const protobuf_c_boolean *)values)[i] ? "true" : "false");
		break;
	case PROTOBUF_C_TYPE_ENUM:
		put_enum(d, key, field->descriptor, ((const int *)values)[i]);
		break;
	case PROTOBUF_C_TYPE_STRING:
		put_string(d, key, ((char *const *)values)[i],
			   et_string_length(((char *const *)values)[i]), secret);
		break;
	case PROTOBUF_C_TYPE_BYTES:
		put_bytes(d, key, (const ProtobufCBinaryData *)values + i);
		break;
	case PROTOBUF_C_TYPE_MESSAGE:
		put_message(d, key, ((ProtobufCMessage *const *)values)[i]);
		break;
	}
}

static void put_list(struct dumper *d, const char *key, const ProtobufCFieldDescriptor *field,
		     const void *values, size_t count)
{
	open_nest(d, key, true);
	for (size_t i = 0; i < count; i++)
		put_value(d, NULL, field, values, i, true);
	close_nest(d, true);
}

/* For people, an attribute is NAME=VALUE beside the node's own fields. */
static void put_attribute(struct dumper *d, const ChakraProtoMsg__AttributeProto *attr)
{
	const ProtobufCFieldDescriptor *field =
		protobuf_c_message_descriptor_get_field(attr->base.descriptor, attr->value_case);
	g_autofree char *key = g_strdup(escape(d, attr->name, et_string_length(attr->name), false));
	size_t count;
	const void *value = field ? et_field_values(&attr->base, field, &count) : NULL;

	if (!value) {
		put_word(d, key, "");
	} else if (field->type != PROTOBUF_C_TYPE_MESSAGE) {
		put_value(d, key, field, value, 0, true);
	} else {
		const ProtobufCMessage *list = *(ProtobufCMessage *const *)value;

		value = et_field_values(list, list->descriptor->fields, &count);
		put_list(d, key, list->descriptor->fields, value, count);
	}
}

static bool is_public(const ProtobufCMessage *message, const ProtobufCFieldDescriptor *field)
{
	return field->id == 1 &&
	       (message->descriptor == &chakra_proto_msg__attribute_proto__descriptor ||
		message->descriptor == &chakra_proto_msg__global_metadata__descriptor);
}

static void put_fields(struct dumper *d, const ProtobufCMessage *message)
{
	for (unsigned f = 0; f < message->descriptor->n_fields; f++) {
		const ProtobufCFieldDescriptor *field = &message->descriptor->fields[f];
		size_t count;
		const void *values = et_field_values(message, field, &count);

		if (!d->json && field->descriptor == &chakra_proto_msg__attribute_proto__descriptor)
			for (size_t i = 0; i < count; i++)
				put_attribute(d,
					      ((ChakraProtoMsg__AttributeProto *const *)values)[i]);
		else if (field->label == PROTOBUF_C_LABEL_REPEATED && (count || d->json))
			put_list(d, field->name, field, values, count);
		else if (count &&
			 (strcmp(field->name, "doc_string") != 0 || **(char *const *)values))
			put_value(d, field->name, field, values, 0, !is_public(message, field));
	}
}

static void put_line(struct dumper *d, const char *what, const ProtobufCMessage *message)
{
	if (d->json) {
		put_message(d, NULL, message);
		return;
	}
	fputs(what, d->w.out);
	put_fields(d, message);
	putc('\n', d->w.out);
}

int et_dump(struct et_reader *reader, FILE *out, bool json, const struct rewriter *rewriter,
	    struct error *err)
{
	g_autoptr(GString) text = g_string_new(NULL);
	g_autoptr(GString) scratch = g_string_new(NULL);
	struct dumper d = { { .out = out }, json, rewriter, text, scratch, false };
	ChakraProtoMsg__Node *node;
	int found = 0;

	put_line(&d, "metadata", &et_reader_metadata(reader)->base);
	while (!ferror(out) && (found = et_reader_next(reader, &node, err)) > 0)
		put_line(&d, "node", &node->base);
	return MIN(found, 0);
}

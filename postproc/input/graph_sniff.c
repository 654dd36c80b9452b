/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * graph_sniff.c - walk the wire format of protocol buffers.
 */
#include "input/graph_sniff.h"

#include <glib.h>

#include "base/document.h"

enum wire {
	WIRE_VARINT = 0,
	WIRE_FIXED64 = 1,
	WIRE_BYTES = 2,
	WIRE_FIXED32 = 5
};

#define TAG(field, wire) ((field) << 3 | (wire))
#define NODE_ID TAG(1, WIRE_VARINT)
#define NODE_NAME TAG(2, WIRE_BYTES)
#define NODE_FIELDS 12U
#define METADATA_VERSION TAG(1, WIRE_BYTES)
#define METADATA_ATTRIBUTE TAG(2, WIRE_BYTES)
#define ATTRIBUTE_NAME TAG(1, WIRE_BYTES)

/* Where the current schema has times, storage and a version. */
#define OLD_INPUT_SHAPES TAG(6, WIRE_BYTES)
#define OLD_INPUT_TYPES TAG(7, WIRE_BYTES)
#define OLD_NODE_ATTRIBUTE TAG(11, WIRE_BYTES)
#define OLD_METADATA_ATTRIBUTE TAG(1, WIRE_BYTES)

/* A message that runs past what is looked at is believed only if so much of it is seen. */
#define LONG_MESSAGE_BYTES 60000

enum shape {
	SHAPE_NONE,
	SHAPE_BARE,
	SHAPE_OLD,
	SHAPE_CURRENT
};

struct message {
	bool valid; /* as far as it is seen */
	unsigned fields;
	uint64_t tags[2]; /* of the first fields */
	bool not_metadata, old_metadata, old_node;
};

size_t load_varint(const uint8_t *at, size_t size, uint64_t *value)
{
	*value = 0;
	for (size_t i = 0; i < MIN(size, VARINT_BYTES); i++) {
		*value |= (uint64_t)(at[i] & 0x7f) << 7 * i;
		if (at[i] < 0x80)
			return i + 1;
	}
	return 0;
}

static bool take_varint(struct window *w, uint64_t *value)
{
	size_t used = load_varint(w->at, w->end - w->at, value);

	w->at += used;
	return used;
}

/* Gives the size of the value that follows, having passed a varint. */
static bool take_head(struct window *w, uint64_t *tag, uint64_t *size)
{
	uint64_t ignored;

	*size = 0;
	if (!take_varint(w, tag) || *tag < TAG(1, 0))
		return false;
	if ((*tag & 7) == WIRE_VARINT)
		return take_varint(w, &ignored);
	if ((*tag & 7) == WIRE_BYTES)
		return take_varint(w, size);
	*size = (*tag & 7) == WIRE_FIXED64 ? sizeof(uint64_t) : sizeof(uint32_t);
	return (*tag & 7) == WIRE_FIXED64 || (*tag & 7) == WIRE_FIXED32;
}

static void note_field(struct message *m, uint64_t tag, bool holds_attribute)
{
	if (m->fields < G_N_ELEMENTS(m->tags))
		m->tags[m->fields] = tag;
	m->fields++;
	m->not_metadata |= tag != METADATA_VERSION && tag != METADATA_ATTRIBUTE;
	m->old_metadata |= tag == OLD_METADATA_ATTRIBUTE && holds_attribute;
	m->old_node |= tag == OLD_INPUT_SHAPES || tag == OLD_INPUT_TYPES ||
		       (tag == OLD_NODE_ATTRIBUTE && holds_attribute);
}

static struct message take_message(struct window *file)
{
	struct message m = { 0 };
	uint64_t length, tag, size;

	if (!take_varint(file, &length))
		return m;

	uint64_t seen = MIN(length, (uint64_t)(file->end - file->at));
	struct window w = { file->at, file->at + seen };

	file->at = w.end;
	while (w.at < w.end) {
		if (!take_head(&w, &tag, &size) ||
		    size > (uint64_t)(w.end - w.at) + (length - seen))
			return m;
		note_field(&m, tag, size && w.at < w.end && *w.at == ATTRIBUTE_NAME);
		w.at += MIN(size, (uint64_t)(w.end - w.at));
	}
	m.valid = seen == length || seen >= LONG_MESSAGE_BYTES;
	return m;
}

static bool is_node(const struct message *m)
{
	return m->valid && m->fields >= 2 && m->tags[0] < TAG(NODE_FIELDS + 1, 0) &&
	       m->tags[1] < TAG(NODE_FIELDS + 1, 0);
}

static enum shape shape_of(const uint8_t *start, size_t size)
{
	struct window file = { start, start + size };
	struct message first = take_message(&file);

	if (first.valid && first.tags[0] == NODE_ID && first.tags[1] == NODE_NAME)
		return SHAPE_BARE;
	if (!first.valid || first.not_metadata)
		return SHAPE_NONE;

	struct message node = take_message(&file);

	/* Empty metadata is just a zero byte, so then it takes a whole node to tell. */
	if (!is_node(&node) && !(first.fields && (node.fields || file.at == file.end)))
		return SHAPE_NONE;
	while (node.valid && !node.old_node)
		node = take_message(&file);
	return first.old_metadata || node.valid ? SHAPE_OLD : SHAPE_CURRENT;
}

bool graph_sniff(const uint8_t *start, size_t size)
{
	return shape_of(start, size) == SHAPE_CURRENT;
}

bool graph_sniff_bare(const uint8_t *start, size_t size)
{
	return shape_of(start, size) == SHAPE_BARE;
}

bool graph_sniff_old(const uint8_t *start, size_t size)
{
	return shape_of(start, size) == SHAPE_OLD;
}

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * test_et_writer.c - our encoding of nodes, as protobuf-c reads it.
 */
#include "unit.h"

#include <glib.h>
#include <stdlib.h>

#include "chakra/et_writer.h"

#define STORAGE_NODE CHAKRA_PROTO_MSG__NODE_TYPE__STORAGE_NODE

struct trace {
	FILE *stream;
	char *bytes;
	size_t size;
	struct et_writer *w;
};

static void open_trace(struct trace *t)
{
	t->stream = open_memstream(&t->bytes, &t->size);
	t->w = et_new(t->stream, &(struct capture_info){ 0 }, -1);
}

/* Frees the trace. The caller frees the node. */
static ChakraProtoMsg__Node *last_node(struct trace *t)
{
	size_t at = 0, length = 0;

	et_finish(t->w);
	et_free(t->w);
	fclose(t->stream);
	while (at + length < t->size) {
		unsigned shift = 0;

		at += length;
		for (length = 0; shift == 0 || t->bytes[at - 1] & 0x80; shift += 7)
			length |= (size_t)(t->bytes[at++] & 0x7f) << shift;
	}
	assert_int_equal(at + length, t->size);

	ChakraProtoMsg__Node *node =
		chakra_proto_msg__node__unpack(NULL, length, (uint8_t *)t->bytes + at);

	assert_non_null(node);
	assert_int_equal(node->base.n_unknown_fields, 0);
	assert_int_equal(chakra_proto_msg__node__get_packed_size(node), length);
	free(t->bytes);
	return node;
}

/* Each nested length passes from one byte to two and three, and the last outgrows the buffer. */
static void texts_of_any_length_come_back(void **state)
{
	(void)state;
	for (size_t length = 0; length < 2000000; length += length < 200 ? 1 : length) {
		g_autofree char *text = g_strnfill(length, 'p');
		struct trace t;

		open_trace(&t);
		et_begin(t.w, "read", STORAGE_NODE, 1999, 1002);
		et_text(t.w, "text", text);
		et_fs(t.w, &(ChakraProtoMsg__FsOp){ .op = 3,
						    .pathname = text,
						    .fd = -1,
						    .offset = UINT64_MAX,
						    .flags = UINT32_MAX });
		et_int(t.w, "least", INT64_MIN);
		et_uint(t.w, "zero", 0);
		assert_int_equal(et_end(t.w), 1);

		ChakraProtoMsg__Node *node = last_node(&t);

		assert_int_equal(node->start_time_micros, 1);
		assert_int_equal(node->duration_micros, 2);
		assert_string_equal(node->attr[0]->string_val, text);
		assert_true(node->attr[1]->int64_val == INT64_MIN);
		assert_int_equal(node->attr[2]->value_case,
				 CHAKRA_PROTO_MSG__ATTRIBUTE_PROTO__VALUE_UINT64_VAL);
		assert_string_equal(node->storage->fs->pathname, text);
		assert_int_equal(node->storage->fs->fd, -1);
		assert_int_equal(node->storage->fs->offset, UINT64_MAX);
		assert_int_equal(node->storage->fs->flags, UINT32_MAX);
		chakra_proto_msg__node__free_unpacked(node, NULL);
	}
}

static void edges_are_distinct_and_far_ones_leave_data_deps(void **state)
{
	static const uint64_t ctrl[] = { 1, 2, 3, 900 }, data[] = { 3, 900, 901 };
	struct trace t;

	(void)state;
	open_trace(&t);
	for (int i = 0; i < 1000002; i++) {
		et_begin(t.w, "n", STORAGE_NODE, 0, 0);
		et_end(t.w);
	}
	et_begin(t.w, "n", STORAGE_NODE, 0, 0);
	et_after(t.w, 901);
	et_cause(t.w, 900);
	et_after(t.w, 900);
	et_cause(t.w, 900);
	et_cause(t.w, 3); /* a million back */
	et_cause(t.w, 2);
	et_after(t.w, 1);
	et_cause(t.w, 0);
	et_end(t.w);

	ChakraProtoMsg__Node *node = last_node(&t);

	assert_int_equal(node->id, 1000003);
	assert_int_equal(node->n_ctrl_deps, 4);
	assert_memory_equal(node->ctrl_deps, ctrl, sizeof(ctrl));
	assert_int_equal(node->n_data_deps, 3);
	assert_memory_equal(node->data_deps, data, sizeof(data));
	chakra_proto_msg__node__free_unpacked(node, NULL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(texts_of_any_length_come_back),
		cmocka_unit_test(edges_are_distinct_and_far_ones_leave_data_deps),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * et_store.c - keep nodes and lists of their edges, and sort them depth first.
 */
#include "chakra/torch/et_store.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "chakra/et_writer.h"

#define ID_PENDING UINT32_MAX /* its dependencies are being numbered */

struct edge {
	uint32_t on, next;
	unsigned lists;
};

struct et_store {
	GArray *nodes, *edges; /* the first of each is unused */
	GArray *order;         /* of places, by id */
};

struct visit {
	uint32_t place, edge;
};

struct et_store *store_new(void)
{
	struct et_store *s = xmalloc(sizeof(*s));

	s->nodes = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(struct stored_node)), 1);
	s->edges = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(struct edge)), 1);
	s->order = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	return s;
}

uint32_t store_count(const struct et_store *s)
{
	return s->nodes->len - 1;
}

struct stored_node *store_node(const struct et_store *s, uint32_t place)
{
	return &g_array_index(s->nodes, struct stored_node, place);
}

static const struct edge *edge_at(const struct et_store *s, uint32_t index)
{
	return &g_array_index(s->edges, struct edge, index);
}

static void append_fields(struct stored_node *to, const ChakraProtoMsg__Node *node)
{
	size_t size = chakra_proto_msg__node__get_packed_size(node);

	to->fields = xreallocarray(to->fields, to->size + size + 1, 1);
	to->size += chakra_proto_msg__node__pack(node, to->fields + to->size);
}

uint32_t store_add(struct et_store *s, ChakraProtoMsg__Node *node, uint64_t time_ns)
{
	struct stored_node stored = { .duration_us = node->duration_micros, .time_ns = time_ns };

	node->id = node->duration_micros = 0;
	node->n_ctrl_deps = node->n_data_deps = 0;
	append_fields(&stored, node);
	g_array_append_val(s->nodes, stored);
	return store_count(s);
}

void store_start(struct et_store *s, uint32_t place, uint64_t start_us)
{
	ChakraProtoMsg__Node node = CHAKRA_PROTO_MSG__NODE__INIT;

	node.start_time_micros = start_us;
	append_fields(store_node(s, place), &node);
}

static void add_attribute(struct et_store *s, uint32_t place, const char *name,
			  ChakraProtoMsg__AttributeProto *attr)
{
	ChakraProtoMsg__Node node = CHAKRA_PROTO_MSG__NODE__INIT;

	attr->name = (char *)name;
	node.attr = &attr;
	node.n_attr = 1;
	append_fields(store_node(s, place), &node);
}

void store_uint(struct et_store *s, uint32_t place, const char *name, uint64_t value)
{
	ChakraProtoMsg__AttributeProto attr = CHAKRA_PROTO_MSG__ATTRIBUTE_PROTO__INIT;

	attr.value_case = CHAKRA_PROTO_MSG__ATTRIBUTE_PROTO__VALUE_UINT64_VAL;
	attr.uint64_val = value;
	add_attribute(s, place, name, &attr);
}

void store_bool(struct et_store *s, uint32_t place, const char *name, bool value)
{
	ChakraProtoMsg__AttributeProto attr = CHAKRA_PROTO_MSG__ATTRIBUTE_PROTO__INIT;

	attr.value_case = CHAKRA_PROTO_MSG__ATTRIBUTE_PROTO__VALUE_BOOL_VAL;
	attr.bool_val = value;
	add_attribute(s, place, name, &attr);
}

void store_word(struct et_store *s, uint32_t place, const char *name, const char *word)
{
	ChakraProtoMsg__AttributeProto attr = CHAKRA_PROTO_MSG__ATTRIBUTE_PROTO__INIT;

	attr.value_case = CHAKRA_PROTO_MSG__ATTRIBUTE_PROTO__VALUE_STRING_VAL;
	attr.string_val = (char *)word;
	add_attribute(s, place, name, &attr);
}

void store_depend(struct et_store *s, uint32_t place, uint32_t on, unsigned lists)
{
	struct stored_node *node = store_node(s, place);

	if (!on)
		return;
	g_array_append_vals(s->edges, &(struct edge){ on, node->first_edge, lists }, 1);
	node->first_edge = s->edges->len - 1;
}

static int compare_times(const void *a, const void *b, void *context)
{
	uint32_t x = *(const uint32_t *)a, y = *(const uint32_t *)b;
	uint64_t x_ns = store_node(context, x)->time_ns, y_ns = store_node(context, y)->time_ns;

	if (x_ns != y_ns)
		return x_ns < y_ns ? -1 : 1;
	return (x > y) - (x < y);
}

static void number(struct et_store *s, uint32_t place)
{
	struct stored_node *node = store_node(s, place);
	uint64_t start_us = 0;

	for (uint32_t e = node->first_edge; e; e = edge_at(s, e)->next)
		if (edge_at(s, e)->lists & IN_DATA_DEPS)
			start_us = MAX(start_us, store_node(s, edge_at(s, e)->on)->finish_us);
	if (node->yields_from)
		node->duration_us -= MIN(node->duration_us,
					 start_us - store_node(s, node->yields_from)->finish_us);
	node->finish_us = start_us + MIN(node->duration_us, UINT64_MAX - start_us);
	g_array_append_val(s->order, place);
	node->id = s->order->len;
}

static void begin_visit(struct et_store *s, GArray *stack, uint32_t place)
{
	struct stored_node *node = store_node(s, place);

	node->id = ID_PENDING;
	g_array_append_vals(stack, &(struct visit){ place, node->first_edge }, 1);
}

/* Numbers all that the node on the stack needs, and then that node. Returns false for a cycle. */
static bool finish_visits(struct et_store *s, GArray *stack)
{
	while (stack->len) {
		struct visit *top = &g_array_index(stack, struct visit, stack->len - 1);
		const struct edge *edge = edge_at(s, top->edge);

		if (!top->edge) {
			number(s, top->place);
			g_array_set_size(stack, stack->len - 1);
			continue;
		}
		top->edge = edge->next;
		if (!(edge->lists & IN_DATA_DEPS))
			continue;
		if (store_node(s, edge->on)->id == ID_PENDING)
			return false;
		if (!store_node(s, edge->on)->id)
			begin_visit(s, stack, edge->on);
	}
	return true;
}

bool store_sort(struct et_store *s, uint64_t *path_us)
{
	g_autoptr(GArray) by_time = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	g_autoptr(GArray) stack = g_array_new(FALSE, FALSE, sizeof(struct visit));

	g_array_set_size(s->order, 0);
	for (uint32_t place = 1; place <= store_count(s); place++) {
		store_node(s, place)->id = 0;
		if (!store_node(s, place)->omitted)
			g_array_append_val(by_time, place);
	}
	g_array_sort_with_data(by_time, compare_times, s);
	*path_us = 0;
	for (guint i = 0; i < by_time->len; i++) {
		uint32_t place = g_array_index(by_time, uint32_t, i);

		if (!store_node(s, place)->id)
			begin_visit(s, stack, place);
		if (!finish_visits(s, stack))
			return false;
		if (!store_node(s, place)->beside)
			*path_us = MAX(*path_us, store_node(s, place)->finish_us);
	}
	return true;
}

void et_append_message(GByteArray *to, const void *message)
{
	guint used = to->len;

	g_byte_array_set_size(to, used + protobuf_c_message_get_packed_size(message));
	if (to->len > used)
		protobuf_c_message_pack(message, to->data + used);
}

static void write_message(const GByteArray *message, FILE *out)
{
	guint length = message->len;

	for (; length >= 0x80; length >>= 7)
		putc((int)(length & 0x7f) | 0x80, out);
	putc((int)length, out);
	fwrite(message->data, 1, message->len, out);
}

static int compare_ids(const void *a, const void *b)
{
	uint64_t x = *(const uint64_t *)a, y = *(const uint64_t *)b;

	return (x > y) - (x < y);
}

/* Sorts them, and returns how many are left when each is there once. */
static size_t make_distinct(GArray *ids)
{
	size_t kept = 0;

	g_array_sort(ids, compare_ids);
	for (guint i = 0; i < ids->len; i++)
		if (!kept ||
		    g_array_index(ids, uint64_t, i) != g_array_index(ids, uint64_t, kept - 1))
			g_array_index(ids, uint64_t, kept++) = g_array_index(ids, uint64_t, i);
	return kept;
}

/* Returns how many were left out. */
static uint64_t gather_edges(const struct et_store *s, const struct stored_node *node, GArray *ctrl,
			     GArray *data)
{
	uint64_t left_out = 0;

	g_array_set_size(ctrl, 0);
	g_array_set_size(data, 0);
	for (uint32_t e = node->first_edge; e; e = edge_at(s, e)->next) {
		uint64_t id = store_node(s, edge_at(s, e)->on)->id;
		unsigned lists = edge_at(s, e)->lists;

		if (id >= node->id) {
			left_out++;
			continue;
		}
		if (node->id - id > ET_DATA_DEP_REACH)
			lists = IN_CTRL_DEPS;
		if (lists & IN_CTRL_DEPS)
			g_array_append_val(ctrl, id);
		if (lists & IN_DATA_DEPS)
			g_array_append_val(data, id);
	}
	return left_out;
}

uint64_t store_write(const struct et_store *s, const GByteArray *metadata, FILE *out)
{
	g_autoptr(GByteArray) message = g_byte_array_new();
	g_autoptr(GArray) ctrl = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	g_autoptr(GArray) data = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	uint64_t left_out = 0;

	write_message(metadata, out);
	for (guint i = 0; i < s->order->len; i++) {
		const struct stored_node *node =
			store_node(s, g_array_index(s->order, uint32_t, i));
		ChakraProtoMsg__Node head = CHAKRA_PROTO_MSG__NODE__INIT;

		left_out += gather_edges(s, node, ctrl, data);
		head.id = node->id;
		head.duration_micros = node->duration_us;
		head.n_ctrl_deps = make_distinct(ctrl);
		head.ctrl_deps = (uint64_t *)(void *)ctrl->data;
		head.n_data_deps = make_distinct(data);
		head.data_deps = (uint64_t *)(void *)data->data;
		et_append_message(g_byte_array_set_size(message, 0), &head);
		write_message(g_byte_array_append(message, node->fields, node->size), out);
	}
	return left_out;
}

void store_free(struct et_store *s)
{
	if (!s)
		return;
	for (uint32_t place = 1; place <= store_count(s); place++)
		free(store_node(s, place)->fields);
	g_array_unref(s->nodes);
	g_array_unref(s->edges);
	g_array_unref(s->order);
	free(s);
}

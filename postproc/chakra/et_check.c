/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * et_check.c - the rules, and those of them that one message decides. et_edges.c has the others.
 */
#include "chakra/et_check.h"

#include <glib.h>
#include <inttypes.h>
#include <stdarg.h>
#include <string.h>
#include <unistd.h>

#include "chakra/et_edges.h"

#define MANY_NODES 5000000U
#define FEEDER_BYTES_PER_NODE 1300U
#define MANY_INSTANTS 10U

#define NODE_TYPE(name) CHAKRA_PROTO_MSG__NODE_TYPE__##name
#define FS_OP(name) CHAKRA_PROTO_MSG__FS_OP__OP_TYPE__FS_OP_##name

#define VALUE(type) CHAKRA_PROTO_MSG__ATTRIBUTE_PROTO__VALUE_##type##_VAL

/* Feeder v1 reads this one member of each, whichever is set. */
static const struct {
	const char *name;
	ChakraProtoMsg__AttributeProto__ValueCase type;
} feeder_attributes[] = {
	{ "is_cpu_op", VALUE(BOOL) },      { "num_ops", VALUE(INT64) },
	{ "tensor_size", VALUE(UINT64) },  { "comm_type", VALUE(INT64) },
	{ "comm_priority", VALUE(INT32) }, { "comm_size", VALUE(INT64) },
	{ "comm_src", VALUE(INT32) },      { "comm_dst", VALUE(INT32) },
	{ "comm_tag", VALUE(INT32) },      { "pg_name", VALUE(STRING) },
};

struct checker {
	struct et_verdict *verdict;
	struct et_edges *edges;
	uint64_t storage_nodes, instants;
};

/* Protocol buffers allow a NUL in a string, and GLib stops at one. */
static bool is_utf8(const char *text)
{
	const char *end = text + et_string_length(text);

	for (; text < end; text += strlen(text) + 1)
		if (!g_utf8_validate(text, -1, NULL))
			return false;
	return true;
}

/* Returns the name of a field that holds a bad string, or NULL. The schema does not recurse. */
static const char *find_bad_string(const ProtobufCMessage *message)
{
	for (unsigned f = 0; f < message->descriptor->n_fields; f++) {
		const ProtobufCFieldDescriptor *field = &message->descriptor->fields[f];
		bool is_string = field->type == PROTOBUF_C_TYPE_STRING;
		size_t count;

		if (!is_string && field->type != PROTOBUF_C_TYPE_MESSAGE)
			continue;

		void *const *values = et_field_values(message, field, &count);

		for (size_t i = 0; i < count; i++) {
			const char *found = !is_string           ? find_bad_string(values[i])
					    : is_utf8(values[i]) ? NULL
								 : field->name;

			if (found)
				return found;
		}
	}
	return NULL;
}

static const ChakraProtoMsg__AttributeProto *find_attribute(const ChakraProtoMsg__Node *node,
							    const char *name)
{
	return et_attribute(node->attr, node->n_attr, name);
}

static void object_if(struct checker *c, bool broken, enum et_rule rule,
		      const ChakraProtoMsg__Node *node)
{
	if (broken)
		et_verdict_add(c->verdict, rule, "node %" PRIu64, node->id);
}

static bool is_known(const ProtobufCEnumDescriptor *type, int value)
{
	return value && protobuf_c_enum_descriptor_get_value(type, value);
}

static bool check_detail(struct checker *c, const ChakraProtoMsg__Node *node)
{
	const ChakraProtoMsg__StorageInfo *info = node->storage;

	switch (info->detail_case) {
	case CHAKRA_PROTO_MSG__STORAGE_INFO__DETAIL_FS:
		object_if(c, info->fs->op == FS_OP(OPEN) && !*info->fs->pathname, RULE_NO_PATH,
			  node);
		object_if(c,
			  info->fs->op >= FS_OP(READ) && info->fs->op <= FS_OP(PWRITE) &&
				  !info->fs->size_bytes,
			  RULE_NO_SIZE, node);
		/* The schema has no word for a metadata call, so an attribute names it. */
		return is_known(&chakra_proto_msg__fs_op__op_type__descriptor, info->fs->op) ||
		       (!info->fs->op && find_attribute(node, "syscall"));
	case CHAKRA_PROTO_MSG__STORAGE_INFO__DETAIL_PAGE:
		object_if(c, !info->page->nr_pages, RULE_NO_SIZE, node);
		return is_known(&chakra_proto_msg__page_op__op_type__descriptor, info->page->op);
	case CHAKRA_PROTO_MSG__STORAGE_INFO__DETAIL_BLOCK:
		object_if(c, !*info->block->device, RULE_NO_DEVICE, node);
		object_if(c,
			  info->block->op != CHAKRA_PROTO_MSG__BLOCK_OP__OP_TYPE__BLOCK_OP_FLUSH &&
				  !info->block->nr_sectors,
			  RULE_NO_SIZE, node);
		return is_known(&chakra_proto_msg__block_op__op_type__descriptor,
				info->block->op) &&
		       is_known(&chakra_proto_msg__block_op__queue_event__descriptor,
				info->block->queue_event);
	default:
		return info->level == CHAKRA_PROTO_MSG__STORAGE_LEVEL__STORAGE_LEVEL_DEVICE;
	}
}

static void check_storage(struct checker *c, const ChakraProtoMsg__Node *node)
{
	bool known = node->op_info_case == CHAKRA_PROTO_MSG__NODE__OP_INFO_STORAGE &&
		     check_detail(c, node) &&
		     is_known(&chakra_proto_msg__storage_level__descriptor, node->storage->level);

	object_if(c, !known, RULE_UNKNOWN_VALUE, node);
	object_if(c, find_attribute(node, "tid") || find_attribute(node, "rf_id"),
		  RULE_TORCH_ATTRIBUTE, node);
	c->storage_nodes++;
	c->instants += !node->duration_micros;
}

static const char *value_name(ChakraProtoMsg__AttributeProto__ValueCase type)
{
	const ProtobufCFieldDescriptor *field = protobuf_c_message_descriptor_get_field(
		&chakra_proto_msg__attribute_proto__descriptor, type);

	return field ? field->name : "no value";
}

static void check_attributes(struct checker *c, const ChakraProtoMsg__Node *node)
{
	for (size_t i = 0; i < G_N_ELEMENTS(feeder_attributes); i++) {
		const char *name = feeder_attributes[i].name;
		const ChakraProtoMsg__AttributeProto *found = find_attribute(node, name);

		if (found && found->value_case != feeder_attributes[i].type)
			et_verdict_add(c->verdict, RULE_ATTRIBUTE_TYPE,
				       "node %" PRIu64 ": %s has %s, and needs %s", node->id, name,
				       value_name(found->value_case),
				       value_name(feeder_attributes[i].type));
	}
}

static void check_node(struct checker *c, const ChakraProtoMsg__Node *node)
{
	const char *field = find_bad_string(&node->base);
	bool foreign = (unsigned)node->type >= NODE_TYPE(STORAGE_NODE);

	if (field)
		et_verdict_add(c->verdict, RULE_UTF8, "node %" PRIu64 ": %s", node->id, field);
	check_attributes(c, node);
	if (node->type == NODE_TYPE(STORAGE_NODE))
		check_storage(c, node);
	else if (foreign)
		object_if(c,
			  node->type != NODE_TYPE(DATA_OP_NODE) ||
				  node->op_info_case != CHAKRA_PROTO_MSG__NODE__OP_INFO_DATA_OP ||
				  !is_known(&chakra_proto_msg__data_op_type__descriptor,
					    node->data_op),
			  RULE_UNKNOWN_VALUE, node);
	c->verdict->foreign_nodes += foreign;
	if (!c->verdict->astra_sim)
		return;
	object_if(c, foreign, RULE_ASTRA_TYPE, node);
	if (node->type == NODE_TYPE(MEM_LOAD_NODE) || node->type == NODE_TYPE(MEM_STORE_NODE)) {
		const ChakraProtoMsg__AttributeProto *size = find_attribute(node, "tensor_size");

		object_if(c, !size || size->value_case != VALUE(UINT64), RULE_ASTRA_SIZE, node);
	}
}

static void check_metadata(struct et_verdict *v, const ChakraProtoMsg__GlobalMetadata *metadata)
{
	const char *field = find_bad_string(&metadata->base);

	if (field)
		et_verdict_add(v, RULE_UTF8, "metadata: %s", field);
}

static bool has_sibling_rank(const char *path)
{
	if (!g_str_has_suffix(path, ".et"))
		return false;

	g_autofree char *prefix = g_strndup(path, strlen(path) - strlen(".et"));
	char *dot = strrchr(prefix, '.');

	if (!dot)
		return false;
	*dot = '\0';

	g_autofree char *first = g_strconcat(prefix, ".0.et", NULL);
	g_autofree char *second = g_strconcat(prefix, ".1.et", NULL);

	return access(first, F_OK) == 0 && access(second, F_OK) == 0;
}

static void check_whole(struct checker *c, const char *path, bool compressed)
{
	struct et_verdict *v = c->verdict;

	if (!v->nodes)
		et_verdict_add(v, RULE_EMPTY, "%s", "");
	if (v->nodes > MANY_NODES)
		et_verdict_add(v, RULE_MANY_NODES, "about %.1f GB",
			       (double)v->nodes * FEEDER_BYTES_PER_NODE / 1e9);
	if (c->instants >= MANY_INSTANTS && c->instants > c->storage_nodes / 2)
		et_verdict_add(v, RULE_NO_DURATIONS, "%" PRIu64 " of %" PRIu64, c->instants,
			       c->storage_nodes);
	if (compressed)
		et_verdict_add(v, v->astra_sim ? RULE_ASTRA_COMPRESSED : RULE_COMPRESSED, "%s", "");
	if (v->astra_sim && !has_sibling_rank(path))
		et_verdict_add(v, RULE_ASTRA_ALONE, "%s", "");
	et_edges_check(c->edges, v);
}

int et_check(struct et_verdict *v, const char *path, struct error *err)
{
	struct et_reader *reader;
	ChakraProtoMsg__Node *node;
	int found;

	if (et_reader_open(&reader, path, err) < 0)
		return -1;

	struct checker c = { .verdict = v, .edges = et_edges_new() };

	v->timed = et_reader_is_timed(reader);
	check_metadata(v, et_reader_metadata(reader));
	while ((found = et_reader_next(reader, &node, err)) > 0) {
		v->nodes++;
		v->edges += node->n_ctrl_deps + node->n_data_deps;
		if (v->nodes > CHECK_NODE_LIMIT || v->edges > CHECK_EDGE_LIMIT) {
			found = error_set(err, "%s: over the limit of %u nodes or %u edges", path,
					  CHECK_NODE_LIMIT, CHECK_EDGE_LIMIT);
			break;
		}
		check_node(&c, node);
		et_edges_add(c.edges, node);
	}
	if (found == 0)
		check_whole(&c, path, document_compressed(et_reader_document(reader)));
	et_edges_free(c.edges);
	et_reader_free(reader);
	return found;
}

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * torch_merge.c - choose the operations that belong with PyTorch's graph, and add their nodes to
 * it.
 */
#include "chakra/torch/torch_merge.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "chakra/et_reader.h"
#include "chakra/graph.h"
#include "chakra/torch/splice.h"
#include "input/graph_sniff.h"
#include "training/profiled.h"

struct torch_merge {
	const char *path;
	struct host_graph host;
	struct profiled profiled;
	struct consumer graph;
	GHashTable *kept; /* the ids of operations */
	GArray *calls;    /* of struct spliced_call; first those that have nodes, in their order */
	uint64_t calls_left_out;

	FILE *stream;
	char *bytes;
	size_t size;

	/* While reading that stream back. */
	guint calls_read;
	GArray *data_ops;
	GHashTable *data_op_ids; /* to an index in data_ops, plus 1 */
};

int torch_merge_open(struct torch_merge **out, const char *path, const struct kineto *profile,
		     uint32_t pid, struct error *err)
{
	struct torch_merge *m = xcalloc(1, sizeof(*m));

	m->path = path;
	m->profiled = (struct profiled){ .profile = profile, .given_pid = pid };
	m->kept = g_hash_table_new(NULL, NULL);
	m->calls = g_array_new(FALSE, FALSE, sizeof(struct spliced_call));
	m->data_ops = g_array_new(FALSE, FALSE, sizeof(struct spliced_data_op));
	m->data_op_ids = g_hash_table_new(NULL, NULL);
	m->stream = open_memstream(&m->bytes, &m->size);

	int result = m->stream ? host_graph_read(&m->host, path, profile, err)
			       : error_set(err, "%s: %s", path, strerror(errno));

	if (result < 0)
		torch_merge_free(m);
	else
		*out = m;
	return result;
}

FILE *torch_merge_stream(const struct torch_merge *m)
{
	return m->stream;
}

static struct extent wall_time(const struct torch_merge *m, uint64_t start_ns, uint64_t end_ns)
{
	uint64_t origin_ns = m->profiled.source->info.start_wall_ns;

	return (struct extent){ origin_ns + start_ns, origin_ns + end_ns };
}

static bool has_kept_cause(const struct torch_merge *m, const struct op *op)
{
	for (uint32_t i = 0; i < op->cause_count; i++)
		if (g_hash_table_contains(m->kept, GSIZE_TO_POINTER(op->causes[i].op->id)))
			return true;
	return false;
}

static void on_skipped(void *context, const struct op *op)
{
	struct torch_merge *m = context;

	m->graph.skipped(m->graph.context, op);
}

static void on_op(void *context, const struct op *op)
{
	struct torch_merge *m = context;
	struct extent time = wall_time(m, op->start_ns, op->end_ns);
	bool during = time.end > m->host.start_ns && time.start < m->host.end_ns;
	const struct process *job = during ? profiled_find(&m->profiled, op) : NULL;

	if (op->kind != OP_CALL && op->cause_count ? !has_kept_cause(m, op) : !job) {
		m->calls_left_out += op->kind == OP_CALL && !op->call.second_half;
		on_skipped(m, op);
		return;
	}
	g_hash_table_add(m->kept, GSIZE_TO_POINTER(op->self->id));
	m->graph.op(m->graph.context, op);
	if (op->kind != OP_CALL || !graph_node_id(op->self))
		return;

	struct spliced_call call = {
		.time = time,
		.tid = op->tid,
		.profile_tid = job == op->process ? profiled_tid(&m->profiled, op) : 0,
		.in_child = job != op->process,
		.blocks = !op->call.async && !op->call.second_half,
	};

	g_array_append_val(m->calls, call);
}

static void finish(void *context)
{
	struct torch_merge *m = context;

	m->graph.finish(m->graph.context);
}

static int check(void *context, struct error *err)
{
	struct torch_merge *m = context;

	if (g_hash_table_size(m->kept) <= MERGE_NODE_LIMIT)
		return 0;
	return error_set(err,
			 "%s: more storage operations go with it than the limit of %u; choose some "
			 "with --path, or profile fewer steps",
			 m->path, MERGE_NODE_LIMIT);
}

struct consumer torch_merge_consumer(struct torch_merge *m, const struct source *source,
				     struct consumer graph)
{
	m->profiled.source = source;
	m->graph = graph;
	return (struct consumer){
		.context = m, .op = on_op, .skipped = on_skipped, .finish = finish, .check = check
	};
}

static uint64_t number_of(const ChakraProtoMsg__Node *node, const char *name)
{
	return et_attribute_number(et_attribute(node->attr, node->n_attr, name));
}

/* Adds a call or a data operation, whose edges, and so whose link, the splicer gives anew. */
static uint32_t add_bare(struct torch_merge *m, const ChakraProtoMsg__Node *node, uint64_t time_ns)
{
	g_autoptr(GPtrArray) attrs = g_ptr_array_new();
	ChakraProtoMsg__Node bare = *node;

	for (size_t i = 0; i < node->n_attr; i++)
		if (strcmp(node->attr[i]->name, "link") != 0)
			g_ptr_array_add(attrs, node->attr[i]);
	bare.attr = (ChakraProtoMsg__AttributeProto **)attrs->pdata;
	bare.n_attr = attrs->len;
	if (node->type == CHAKRA_PROTO_MSG__NODE_TYPE__DATA_OP_NODE)
		bare.duration_micros = 0;
	return store_add(m->host.store, &bare, time_ns);
}

static void add_data_op(struct torch_merge *m, const ChakraProtoMsg__Node *node, struct extent time)
{
	struct spliced_data_op op = {
		.place = add_bare(m, node, time.start),
		.time = time,
		.name_hash = kineto_name_hash(node->name),
		.is_span = !et_attribute(node->attr, node->n_attr, "path"),
		.is_loader = node->data_op == CHAKRA_PROTO_MSG__DATA_OP_TYPE__DATA_OP_DATALOADER,
	};

	g_array_append_val(m->data_ops, op);
	g_hash_table_insert(m->data_op_ids, GSIZE_TO_POINTER(node->id),
			    GUINT_TO_POINTER(m->data_ops->len));
}

static void add_call(struct torch_merge *m, const ChakraProtoMsg__Node *node)
{
	struct spliced_call *call = &g_array_index(m->calls, struct spliced_call, m->calls_read++);

	call->place = add_bare(m, node, call->time.start);
	for (size_t i = 0; i < node->n_ctrl_deps; i++) {
		guint index = GPOINTER_TO_UINT(
			g_hash_table_lookup(m->data_op_ids, GSIZE_TO_POINTER(node->ctrl_deps[i])));

		if (index && g_array_index(m->data_ops, struct spliced_data_op, index - 1).is_span)
			call->span = index;
		else if (index)
			call->group = index;
	}
}

/* Pages and requests keep their causes. */
static void add_effect(struct torch_merge *m, const ChakraProtoMsg__Node *node, struct extent time)
{
	ChakraProtoMsg__Node copy = *node;
	uint32_t place = store_add(m->host.store, &copy, time.start);

	for (size_t i = 0; i < node->n_ctrl_deps; i++)
		store_depend(m->host.store, place, m->host.nodes + node->ctrl_deps[i],
			     IN_DATA_DEPS | IN_CTRL_DEPS);
	if (!node->n_ctrl_deps && node->type == CHAKRA_PROTO_MSG__NODE_TYPE__STORAGE_NODE)
		g_array_append_vals(m->calls,
				    &(struct spliced_call){ .place = place, .time = time }, 1);
}

static void add_node(struct torch_merge *m, const ChakraProtoMsg__Node *node)
{
	uint64_t start_ns = number_of(node, "start_ns");
	struct extent time = wall_time(m, start_ns, start_ns + number_of(node, "duration_ns"));

	if (node->type == CHAKRA_PROTO_MSG__NODE_TYPE__DATA_OP_NODE)
		add_data_op(m, node, time);
	else if (node->op_info_case == CHAKRA_PROTO_MSG__NODE__OP_INFO_STORAGE &&
		 node->storage->level == CHAKRA_PROTO_MSG__STORAGE_LEVEL__STORAGE_LEVEL_FS)
		add_call(m, node);
	else
		add_effect(m, node, time);
	store_node(m->host.store, store_count(m->host.store))->beside = true;
}

/* Our own writer made the bytes, so they are sound. Its metadata adds to PyTorch's. */
static void read_back(struct torch_merge *m)
{
	const uint8_t *at = (const uint8_t *)m->bytes, *end = at + m->size;
	uint64_t length;

	at += load_varint(at, end - at, &length);
	g_byte_array_append(m->host.metadata, at, length);
	for (at += length; at < end; at += length) {
		at += load_varint(at, end - at, &length);

		ChakraProtoMsg__Node *node = chakra_proto_msg__node__unpack(NULL, length, at);

		g_assert(node);
		add_node(m, node);
		chakra_proto_msg__node__free_unpacked(node, NULL);
	}
}

static void give_start(struct torch_merge *m, uint32_t place)
{
	uint64_t origin_ns = m->profiled.source->info.start_wall_ns;

	if (place && store_node(m->host.store, place)->time_ns >= origin_ns)
		store_start(m->host.store, place,
			    (store_node(m->host.store, place)->time_ns - origin_ns) / 1000);
}

/* Operators, and the nodes that are cut from them, get starts on the clock of the storage nodes. */
static void splice_and_time(struct torch_merge *m)
{
	uint32_t before = store_count(m->host.store);

	splice_calls(&m->host, m->profiled.profile->pid, m->calls, m->data_ops);
	for (guint i = 0; i < m->host.operators->len; i++)
		give_start(m, m->host.places[i]);
	for (uint32_t place = before + 1; place <= store_count(m->host.store); place++)
		give_start(m, place);
}

static bool reaches_outside(const struct torch_merge *m)
{
	const struct source *source = m->profiled.source;
	struct extent seen = wall_time(m, source->start_ns, source->now_ns);

	return m->host.start_ns < seen.start || m->host.end_ns > seen.end;
}

int torch_merge_write(struct torch_merge *m, FILE *out, struct merge_totals *totals,
		      struct error *err)
{
	struct host_graph *host = &m->host;
	uint64_t path_us;

	if (fflush(m->stream) != 0 || ferror(m->stream))
		return error_set(err, "%s: no memory for the storage nodes", m->path);
	read_back(m);
	splice_and_time(m);
	if (!store_sort(host->store, &path_us))
		return error_set(err,
				 "%s: its nodes depend on others that the profile has after them",
				 m->path);
	*totals = (struct merge_totals){
		.host_nodes = host->nodes,
		.calls = m->calls_read,
		.calls_left_out = m->calls_left_out,
		.edges_left_out =
			host->dangling_edges + store_write(host->store, host->metadata, out),
		.path_ns = et_micros_to_ns(path_us),
		.host_path_ns = et_micros_to_ns(host->path_us),
		.span_ns = host->end_ns - host->start_ns,
		.reaches_outside = reaches_outside(m),
	};
	for (uint32_t place = 1; place <= store_count(host->store); place++)
		totals->nodes += !store_node(host->store, place)->omitted;
	return 0;
}

void torch_merge_free(struct torch_merge *m)
{
	if (!m)
		return;
	if (m->stream)
		fclose(m->stream);
	free(m->bytes);
	host_graph_clear(&m->host);
	g_hash_table_unref(m->kept);
	g_hash_table_unref(m->data_op_ids);
	g_array_unref(m->calls);
	g_array_unref(m->data_ops);
	free(m);
}

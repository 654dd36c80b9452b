/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * astra.c - put calls in the order of their starts, and lay them end to end.
 */
#include "chakra/astra.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/heap.h"
#include "base/pool.h"

/* Calls arrive as they end. One that outlasts this many others is cut to the time after them. */
#define HELD_CALLS 65536U

#define NODE_TYPE(name) CHAKRA_PROTO_MSG__NODE_TYPE__##name

struct link_call {
	enum call call;
	ChakraProtoMsg__NodeType type;
	uint64_t start_ns, end_ns;
	uint64_t bytes;      /* of a memory node */
	uint64_t charged_ns; /* of a sync, what the writes before it now stand for */
	uint32_t tid;
	char *path;
};

struct astra {
	struct et_writer *w;
	const struct source *source;
	enum astra_variant variant;
	struct heap held;
	struct pool calls;
	uint64_t reached_ns;
};

struct astra *astra_new(struct et_writer *writer, const struct source *source,
			enum astra_variant variant)
{
	struct astra *a = xcalloc(1, sizeof(*a));

	*a = (struct astra){ .w = writer, .source = source, .variant = variant };
	return a;
}

/* The writer rounds both ends down, so the roundings of a chain do not add up. */
static void begin_link(struct astra *a, const char *name, ChakraProtoMsg__NodeType type,
		       uint64_t start_ns, uint64_t end_ns)
{
	uint64_t previous = et_node_count(a->w);

	et_begin(a->w, name, type, start_ns, end_ns - start_ns);
	et_after(a->w, previous);
	et_bool(a->w, "is_cpu_op", true);
}

static void write_take(struct astra *a, struct link_call *c)
{
	if (et_node_count(a->w) && c->start_ns / 1000 > a->reached_ns / 1000) {
		begin_link(a, "gap", NODE_TYPE(COMP_NODE), a->reached_ns, c->start_ns);
		et_end(a->w);
	}

	uint64_t start_ns = MAX(c->start_ns, a->reached_ns);

	a->reached_ns = MAX(c->end_ns, start_ns);
	begin_link(a, call_name(c->call), c->type, start_ns,
		   a->reached_ns - MIN(c->charged_ns, a->reached_ns - start_ns));
	if (c->bytes)
		et_uint(a->w, "tensor_size", c->bytes);
	et_uint(a->w, "os_tid", c->tid);
	if (c->path)
		et_text(a->w, "path", c->path);
	et_end(a->w);
	g_clear_pointer(&c->path, g_free);
	pool_put(&a->calls, c);
}

/* Faster storage does nothing for a hit, unless it was readahead that brought the bytes. */
static uint64_t storage_bytes(const struct op_call *call)
{
	uint64_t moved = MAX(call->result, 0);

	if (!io_op_transfers(call->op))
		return 0;
	if (call->op == IO_WRITE || call->cache_hit_bytes == BYTES_UNKNOWN)
		return moved;
	return MIN(moved, moved - MIN(moved, call->cache_hit_bytes) + call->readahead_used_bytes);
}

static void on_op(void *context, const struct op *op)
{
	struct astra *a = context;

	if (op->kind != OP_CALL || op->incomplete || op->call.op == IO_METADATA ||
	    op->call.op == IO_FAULT)
		return;

	const struct op_call *call = &op->call;
	struct link_call *c = pool_get(&a->calls, sizeof(*c));

	*c = (struct link_call){
		.call = call->call,
		.type = NODE_TYPE(COMP_NODE),
		.start_ns = op->start_ns,
		.end_ns = op->end_ns,
		.bytes = a->variant == ASTRA_BANDWIDTH ? storage_bytes(call) : 0,
		.tid = op->tid,
		.path = g_strdup(op_path(op)),
	};
	if (c->bytes)
		c->type =
			call->op == IO_READ ? NODE_TYPE(MEM_LOAD_NODE) : NODE_TYPE(MEM_STORE_NODE);
	if (a->variant == ASTRA_BANDWIDTH && call->op == IO_SYNC)
		c->charged_ns = call->timing.breakdown_ns[PART_DATA] +
				call->timing.breakdown_ns[PART_QUEUED];
	heap_push(&a->held, op->start_ns, op->self->id, c);
	if (a->held.count > HELD_CALLS)
		write_take(a, heap_pop(&a->held));
}

/* ASTRA-sim's statistics know no METADATA_NODE, so the last word is a node that takes no time. */
static void finish(void *context)
{
	struct astra *a = context;
	struct loss loss = source_loss(a->source);

	while (a->held.count)
		write_take(a, heap_pop(&a->held));
	if (loss_complete(&loss) && et_node_count(a->w))
		return;
	begin_link(a, loss_complete(&loss) ? "no_operations" : "loss", NODE_TYPE(COMP_NODE),
		   a->reached_ns, a->reached_ns);
	for (int i = 0; i < LOSS_COUNT; i++)
		if (loss.counts[i] && loss_harms(i))
			et_uint(a->w, loss_name(i), loss.counts[i]);
	et_end(a->w);
}

struct consumer astra_consumer(struct astra *a)
{
	return (struct consumer){ .context = a, .op = on_op, .finish = finish };
}

void astra_free(struct astra *a)
{
	if (!a)
		return;
	for (size_t i = 0; i < a->held.count; i++) {
		struct link_call *c = a->held.entries[i].item;

		g_free(c->path);
		free(c);
	}
	pool_clear(&a->calls);
	free(a->held.entries);
	free(a);
}

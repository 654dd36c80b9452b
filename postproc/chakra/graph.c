/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * graph.c - turn operations into Chakra's storage nodes.
 */
#include "chakra/graph.h"

#include <stdlib.h>

#include "base/alloc.h"

#define FS_OP(name) CHAKRA_PROTO_MSG__FS_OP__OP_TYPE__FS_OP_##name
#define PAGE_OP(name) CHAKRA_PROTO_MSG__PAGE_OP__OP_TYPE__PAGE_OP_##name
#define BLOCK_OP(name) CHAKRA_PROTO_MSG__BLOCK_OP__OP_TYPE__BLOCK_OP_##name
#define BLOCK_EVENT(name) CHAKRA_PROTO_MSG__BLOCK_OP__QUEUE_EVENT__BLOCK_EVENT_##name

/* An operation without a node keeps another's id in its node_id, with these marks. */
#define MARK_PREVIOUS (1ULL << 63) /* a call: the nearest earlier call that has a node */
#define MARK_CAUSE (1ULL << 62)    /* pages or a bio: its first cause that has one */
#define MARK_INFERRED (1ULL << 61) /* the way to that cause is inferred */
#define MARKS (MARK_PREVIOUS | MARK_CAUSE | MARK_INFERRED)

struct graph {
	struct et_writer *w;
	const struct source *source;
	struct graph_settings settings;
};

struct graph *graph_new(struct et_writer *writer, const struct source *source,
			const struct graph_settings *settings)
{
	struct graph *g = xmalloc(sizeof(*g));

	*g = (struct graph){ writer, source, *settings };
	if (!settings->block_stages)
		g->settings.block_stages = 1U << STAGE_COMPLETE;
	return g;
}

uint64_t graph_node_id(const struct op_ref *ref)
{
	return ref->node_id & MARKS ? 0 : ref->node_id;
}

static uint64_t previous_id(const struct op *op)
{
	return op->call.previous ? op->call.previous->node_id & ~MARKS : 0;
}

static uint64_t cause_id(const struct op_cause *cause)
{
	return cause->op->node_id & MARK_PREVIOUS ? 0 : cause->op->node_id & ~MARKS;
}

static bool is_inferred(const struct op_cause *cause)
{
	return cause->link == LINK_INFERRED || cause->op->node_id & MARK_INFERRED;
}

static void leave_out(void *context, const struct op *op)
{
	(void)context;
	if (op->kind == OP_CALL) {
		op->self->node_id = previous_id(op) | MARK_PREVIOUS;
		return;
	}
	for (uint32_t i = 0; i < op->cause_count && !op->self->node_id; i++)
		if (cause_id(&op->causes[i]))
			op->self->node_id = cause_id(&op->causes[i]) | MARK_CAUSE |
					    (is_inferred(&op->causes[i]) ? MARK_INFERRED : 0);
}

static void put_causes(struct et_writer *w, const struct op *op)
{
	bool any = false, inferred = false;

	for (uint32_t i = 0; i < op->cause_count; i++) {
		const struct op_cause *cause = &op->causes[i];

		if (!cause_id(cause))
			continue;
		et_cause(w, cause_id(cause));
		any = true;
		inferred |= is_inferred(cause);
	}
	if (any)
		et_text(w, "link", link_name(inferred ? LINK_INFERRED : LINK_EXACT));
}

static void put_operation(struct et_writer *w, const struct op *op, uint64_t start_ns,
			  uint64_t end_ns)
{
	et_uint(w, "start_ns", start_ns);
	et_uint(w, "duration_ns", end_ns - start_ns);
	if (op->process)
		et_uint(w, "os_pid", op->process->pid);
	if (op->incomplete)
		et_bool(w, "incomplete", true);
	if (op->unsure)
		et_bool(w, "unsure", true);
	if (op->background)
		et_bool(w, "background", true);
}

static void begin_node(struct et_writer *w, const char *name, const struct op *op,
		       uint64_t start_ns, uint64_t end_ns)
{
	et_begin(w, name, CHAKRA_PROTO_MSG__NODE_TYPE__STORAGE_NODE, start_ns, end_ns - start_ns);
	put_operation(w, op, start_ns, end_ns);
}

#define CALL_FS_OP(id, number, name, kind, fs_op, ...) [CALL_##id] = FS_OP(fs_op),
static const ChakraProtoMsg__FsOp__OpType fs_ops[] = { CALL_TABLE(CALL_FS_OP) };

/* Returns FS_OP_UNKNOWN for a call that the schema has no operation for. */
static ChakraProtoMsg__FsOp__OpType fs_op(const struct op_call *call)
{
	const struct call_info *info = &call_infos[call->call];

	if (fs_ops[call->call] == FS_OP(UNKNOWN))
		return FS_OP(UNKNOWN);
	if (call->op == IO_SYNC && info->syncs != SYNCS_RANGE && op_call_data_only(call))
		return FS_OP(FDATASYNC);
	if (call->op == info->op)
		return fs_ops[call->call];
	/* The write of a copy, or an asynchronous request that is no read. */
	if (call->op == IO_WRITE)
		return info->has_offset ? FS_OP(PWRITE) : FS_OP(WRITE);
	return call->op == IO_SYNC ? FS_OP(FSYNC) : FS_OP(UNKNOWN);
}

static void put_call_attributes(struct et_writer *w, const struct op *op)
{
#define PART_KEY(id, name) [PART_##id] = name "_ns",
#define REASON_KEY(id, name, ...) [REASON_##id] = "reason_" name "_ns",
	static const char *const reasons[] = { REASON_TABLE(REASON_KEY) };
	static const char *const parts[] = { PART_TABLE(PART_KEY) };
	const struct op_call *call = &op->call;
	bool moves_bytes = io_op_transfers(call->op);

	et_uint(w, "os_tid", op->tid);
	if (op->process && *op->process->comm)
		et_text(w, "comm", op->process->comm);
	et_text(w, "syscall", call_name(call->call));
	if (call->second_path)
		et_text(w, "second_path", call->second_path);
	if (!op->incomplete)
		et_int(w, "result", call->result);
	if (moves_bytes && call->mode & MODE_DIRECT)
		et_bool(w, "direct", true);
	if (moves_bytes && call->offset == OFFSET_UNKNOWN)
		et_bool(w, "offset_unknown", true);
	if (call->op == IO_READ && call->result > 0 && call->cache_hit_bytes != BYTES_UNKNOWN)
		et_uint(w, "cache_hit_bytes", call->cache_hit_bytes);
	if (call->timing.foreign_wait_ns)
		et_uint(w, "foreign_wait_ns", call->timing.foreign_wait_ns);
	for (int part = 0; part < PART_COUNT; part++)
		if (part != PART_OTHER && call->timing.breakdown_ns[part])
			et_uint(w, parts[part], call->timing.breakdown_ns[part]);
	EACH_REASON_UNROLLED
	for (int reason = 0; reason < REASON_COUNT; reason++)
		if (call->timing.reasons_ns[reason])
			et_uint(w, reasons[reason], call->timing.reasons_ns[reason]);
}

void graph_put_call(struct et_writer *w, const struct op *op)
{
	const struct op_call *call = &op->call;

	put_operation(w, op, op->start_ns, op->end_ns);
	put_call_attributes(w, op);
	et_fs(w, &(ChakraProtoMsg__FsOp){
			 .op = fs_op(call),
			 .pathname = (char *)op_path(op),
			 .fd = call->fd,
			 .offset = call->offset == OFFSET_UNKNOWN ? 0 : call->offset,
			 .size_bytes = call->size_bytes,
			 .flags = call->flags,
		 });
}

static void write_call(struct graph *g, const struct op *op)
{
	const struct op_call *call = &op->call;

	if (fs_op(call) == FS_OP(UNKNOWN) && (!g->settings.all_calls || call->op == IO_UNKNOWN)) {
		leave_out(g, op);
		return;
	}
	et_begin(g->w, call_name(call->call), CHAKRA_PROTO_MSG__NODE_TYPE__STORAGE_NODE,
		 op->start_ns, op->end_ns - op->start_ns);
	et_after(g->w, previous_id(op));
	graph_put_call(g->w, op);
	op->self->node_id = et_end(g->w);
}

static void write_pages(struct graph *g, const struct op *op)
{
	static const struct {
		const char *name;
		ChakraProtoMsg__PageOp__OpType type;
	} kinds[PAGE_OP_COUNT] = {
		[PAGE_ADD] = { "page_add_to_cache", PAGE_OP(ADD_TO_CACHE) },
		[PAGE_DIRTY] = { "page_dirty", PAGE_OP(DIRTY) },
		[PAGE_READAHEAD_SYNC] = { "page_readahead_sync", PAGE_OP(READAHEAD_SYNC) },
		[PAGE_READAHEAD_ASYNC] = { "page_readahead_async", PAGE_OP(READAHEAD_ASYNC) },
	};
	const struct op_page *page = &op->page;
	uint64_t page_size = g->source->info.page_size;

	if (!page_size || !page->size_bytes) {
		leave_out(g, op);
		return;
	}

	uint64_t count = (page->offset % page_size + page->size_bytes - 1) / page_size + 1;

	begin_node(g->w, kinds[page->op].name, op, op->start_ns, op->end_ns);
	put_causes(g->w, op);
	if (page->io_class != CLASS_SYSCALL)
		et_text(g->w, "io_class", io_class_name(page->io_class));
	if (op->background && op_path(op))
		et_text(g->w, "path", op_path(op));
	et_page(g->w, &(ChakraProtoMsg__PageOp){
			      .op = kinds[page->op].type,
			      .inode = op->file ? op->file->id.ino : 0,
			      .page_index = page->offset / page_size,
			      .nr_pages = MIN(count, UINT32_MAX),
		      });
	op->self->node_id = et_end(g->w);
}

/* The file that all of a request's bytes are the data of, or NULL. */
static const struct file *sole_file(const struct op_block *block)
{
	const struct file *file = block->share_count ? block->shares[0].file : NULL;

	for (uint32_t i = 0; file && i < block->share_count; i++) {
		const struct op_share *share = &block->shares[i];

		if (!share->file || !file_id_equal(&share->file->id, &file->id) ||
		    share->io_class == CLASS_JOURNAL || share->io_class == CLASS_METADATA)
			return NULL;
	}
	return block->op == BLOCK_FLUSH ? NULL : file;
}

static void put_request(struct graph *g, const struct op *op, enum stage stage)
{
	static const ChakraProtoMsg__BlockOp__OpType types[] = {
		[BLOCK_READ] = BLOCK_OP(READ),
		[BLOCK_WRITE] = BLOCK_OP(WRITE),
		[BLOCK_FLUSH] = BLOCK_OP(FLUSH),
	};
	static const ChakraProtoMsg__BlockOp__QueueEvent events[STAGE_COUNT] = {
		BLOCK_EVENT(QUEUE),    BLOCK_EVENT(GET),      BLOCK_EVENT(INSERT),
		BLOCK_EVENT(DISPATCH), BLOCK_EVENT(COMPLETE),
	};
	const struct op_block *block = &op->block;
	const struct file *file = sole_file(block);
	bool flush = block->op == BLOCK_FLUSH;

	if (block->share_count && !(g->source->info.lacks & LACKS_FILES))
		et_text(g->w, "io_class", io_class_name(block->shares[0].io_class));
	if (file)
		et_uint(g->w, "inode", file->id.ino);
	if (file && file->path && op->background)
		et_text(g->w, "path", file->path);
	if (block->device->stacked)
		et_bool(g->w, "stacked", true);
	if (block->error)
		et_uint(g->w, "errno", block->error);
	if (block->requeues)
		et_uint(g->w, "requeues", block->requeues);
	et_block(g->w, &(ChakraProtoMsg__BlockOp){
			       .op = types[block->op],
			       .queue_event = events[stage],
			       .device = (char *)block->device->name,
			       .lba = flush ? 0 : block->sector,
			       .nr_sectors = flush ? 0 : block->size_bytes / SECTOR_BYTES,
			       .req_op_flags = block->opf,
		       });
}

static void write_commands(struct graph *g, const struct op *op, uint64_t request_node)
{
	for (uint32_t i = 0; i < op->block.command_count; i++) {
		const struct device_command *command = &op->block.commands[i];
		const struct command_result *result = &command->result;

		begin_node(g->w,
			   result->protocol == PROTOCOL_SCSI ? "scsi_command" : "nvme_command", op,
			   command->time.start, command->time.end);
		et_cause(g->w, request_node);
		et_text(g->w, "link", link_name(LINK_EXACT));
		et_text(g->w, "device", op->block.device->name);
		et_text(g->w, "command", command_name(result).text);
		et_uint(g->w, "opcode", result->opcode);
		et_uint(g->w, "queue", result->queue);
		et_uint(g->w, "status", result->status);
		if (result->sense)
			et_uint(g->w, "sense", result->sense);
		if (result->timed_out)
			et_bool(g->w, "timed_out", true);
		if (i)
			et_uint(g->w, "retry", i);
		et_device(g->w);
		et_end(g->w);
	}
}

/* For the file system, its server stands where a disk would. */
static void write_rpc(struct graph *g, const struct op *op)
{
	const struct op_rpc *rpc = &op->rpc;
	g_autofree char *name = g_strconcat("nfs_", rpc->request.procedure, NULL);

	begin_node(g->w, name, op, op->start_ns, op->end_ns);
	put_causes(g->w, op);
	et_text(g->w, "io_class", io_class_name(rpc->io_class));
	if (rpc->mount && rpc->mount->source)
		et_text(g->w, "device", rpc->mount->source);
	if (op_path(op))
		et_text(g->w, "path", op_path(op));
	if (rpc->direction != DIRECTION_NONE) {
		et_uint(g->w, "offset", rpc->request.offset);
		et_uint(g->w, "size_bytes", rpc->reply.done_bytes);
	}
	et_uint(g->w, "backlog_ns", rpc->reply.backlog_ns);
	et_uint(g->w, "round_trip_ns", rpc->reply.round_trip_ns);
	et_uint(g->w, "retransmissions", op_rpc_retransmissions(rpc));
	et_int(g->w, "result", rpc->reply.status);
	et_device(g->w);
	et_end(g->w);
}

static void write_request(struct graph *g, const struct op *op)
{
	static const char *const names[] = {
		[BLOCK_READ] = "block_read",
		[BLOCK_WRITE] = "block_write",
		[BLOCK_FLUSH] = "block_flush",
	};
	const struct op_block *block = &op->block;
	uint64_t start_ns = op->start_ns, last = 0;
	bool in_schema = block->op == BLOCK_FLUSH ||
			 (block_op_transfers(block->op) && block->size_bytes >= SECTOR_BYTES);

	for (int stage = 0; in_schema && stage < STAGE_COUNT; stage++) {
		uint64_t end_ns = stage == STAGE_COMPLETE ? op->end_ns : block->stage_ns[stage];

		if (!(g->settings.block_stages >> stage & 1) || end_ns == TIME_UNKNOWN)
			continue;
		end_ns = MAX(end_ns, start_ns);
		begin_node(g->w, names[block->op], op, start_ns, end_ns);
		if (last) {
			et_cause(g->w, last);
			et_text(g->w, "link", link_name(LINK_EXACT));
		} else {
			put_causes(g->w, op);
		}
		put_request(g, op, stage);
		last = et_end(g->w);
		if (!op->self->node_id)
			op->self->node_id = last;
		start_ns = end_ns;
	}
	if (!last)
		leave_out(g, op);
	else if (g->source->info.flags & CAPTURE_ALL_COMMANDS)
		write_commands(g, op, last);
}

static bool serves_a_fault(const struct op *op)
{
	if (op->kind == OP_RPC)
		return op->rpc.io_class == CLASS_MMAP;
	return op->kind == OP_BLOCK && op->block.share_count &&
	       op->block.shares->io_class == CLASS_MMAP;
}

static void write_op(void *context, const struct op *op)
{
	struct graph *g = context;

	if (op->background && !g->settings.background &&
	    !(g->settings.all_calls && serves_a_fault(op)))
		leave_out(g, op);
	else if (op->kind == OP_CALL)
		write_call(g, op);
	else if (op->kind == OP_PAGE)
		write_pages(g, op);
	else if (op->kind == OP_BLOCK)
		write_request(g, op);
	else if (op->kind == OP_RPC && g->settings.all_calls)
		write_rpc(g, op);
}

void graph_write_loss(struct et_writer *w, const struct source *source)
{
	struct loss loss = source_loss(source);

	if (loss_complete(&loss))
		return;
	et_begin(w, "loss", CHAKRA_PROTO_MSG__NODE_TYPE__METADATA_NODE, source->now_ns, 0);
	for (int i = 0; i < LOSS_COUNT; i++)
		if (loss.counts[i] && loss_harms(i))
			et_uint(w, loss_name(i), loss.counts[i]);
	et_end(w);
}

static void finish(void *context)
{
	struct graph *g = context;

	graph_write_loss(g->w, g->source);
}

struct consumer graph_consumer(struct graph *g)
{
	return (struct consumer){
		.context = g, .op = write_op, .skipped = leave_out, .finish = finish
	};
}

void graph_free(struct graph *g)
{
	free(g);
}

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * op_dump.c - operations as JSON lines.
 */
#include "export/op_dump.h"

#include "base/text.h"
#include "summary/op_json.h"

static void put_file(struct json_writer *w, const struct file *file, const char *path)
{
	jw_name(w, "path", path);
	jw_string(w, "dev", file ? text_device(file->id.dev).text : NULL);
	jw_uint_if(w, "ino", file, file ? file->id.ino : 0);
}

static void put_call(struct json_writer *w, const struct op_call *call, uint32_t known_reasons)
{
	jw_string(w, "syscall", call_name(call->call));
	jw_string(w, "op", io_op_name(call->op));
	jw_int(w, "fd", call->fd);
	if (call->second_path)
		jw_name(w, "second_path", call->second_path);
	jw_uint_if(w, "offset", call->offset != OFFSET_UNKNOWN, call->offset);
	jw_uint(w, "size_bytes", call->size_bytes);
	jw_int(w, "result", call->result);
	jw_uint_if(w, "cache_hit_bytes", call->cache_hit_bytes != BYTES_UNKNOWN,
		   call->cache_hit_bytes);
	op_json_breakdown(w, call->timing.breakdown_ns);
	jw_uint(w, "foreign_wait_ns", call->timing.foreign_wait_ns);
	op_json_waits(w, call, known_reasons);
}

static void put_page(struct json_writer *w, const struct op_page *page)
{
	jw_string(w, "op", page_op_name(page->op));
	jw_uint(w, "offset", page->offset);
	jw_uint(w, "size_bytes", page->size_bytes);
}

static void put_share(struct json_writer *w, const struct op_share *share)
{
	jw_object(w, NULL);
	jw_string(w, "class", io_class_name(share->io_class));
	jw_string(w, "link", link_name(share->link));
	op_json_process(w, share->process);
	put_file(w, share->file, share->file ? share->file->path : NULL);
	jw_uint_if(w, "file_offset", share->file_offset != OFFSET_UNKNOWN, share->file_offset);
	jw_uint(w, "request_offset", share->request_offset);
	jw_uint(w, "size_bytes", share->size_bytes);
	jw_uint(w, "readahead_bytes", share->readahead_bytes);
	jw_name(w, "added_by", share->added_by ? share->added_by->name : NULL);
	jw_object_end(w);
}

static void put_rpc(struct json_writer *w, const struct op_rpc *rpc)
{
	jw_string(w, "op", rpc->request.procedure);
	jw_uint(w, "version", rpc->request.version);
	jw_name(w, "mount", rpc->mount ? rpc->mount->path : NULL);
	jw_string(w, "class", io_class_name(rpc->io_class));
	jw_uint_if(w, "offset", rpc->request.offset != OFFSET_UNKNOWN, rpc->request.offset);
	jw_uint(w, "size_bytes", rpc->request.size_bytes);
	jw_uint(w, "bytes_done", rpc->reply.done_bytes);
	jw_uint(w, "readahead_bytes", rpc->readahead_bytes);
	jw_uint(w, "backlog_ns", rpc->reply.backlog_ns);
	jw_uint(w, "round_trip_ns", rpc->reply.round_trip_ns);
	jw_uint(w, "retransmissions", op_rpc_retransmissions(rpc));
	jw_int(w, "status", rpc->reply.status);
}

static void put_command(struct json_writer *w, const struct device_command *command)
{
	const struct command_result *result = &command->result;

	jw_object(w, NULL);
	jw_uint(w, "start_ns", command->time.start);
	jw_uint(w, "duration_ns", extent_size(command->time));
	jw_word(w, "protocol", protocol_name(result->protocol));
	jw_uint(w, "opcode", result->opcode);
	jw_string(w, "name", command_name(result).text);
	jw_uint(w, "queue", result->queue);
	jw_uint(w, "status", result->status);
	jw_uint(w, "sense", result->sense);
	jw_bool(w, "timed_out", result->timed_out);
	jw_string(w, "answer", command_answer(result).text);
	jw_object_end(w);
}

static void put_block(struct json_writer *w, const struct op_block *block)
{
	jw_string(w, "op", block_op_name(block->op));
	jw_name(w, "device", block->device->name);
	jw_bool(w, "bottom", block->bottom);
	jw_uint(w, "opf", block->opf);
	jw_uint(w, "sector", block->sector);
	jw_uint(w, "size_bytes", block->size_bytes);
	jw_uint(w, "bytes_done", block->done_bytes);
	jw_uint(w, "error", block->error);
	jw_uint(w, "requeues", block->requeues);
	jw_object(w, "stages_ns");
	for (enum stage stage = 0; stage < STAGE_COUNT; stage++) {
		const char key[] = { STAGE_LETTERS[stage], '\0' };

		jw_uint_if(w, key, block->stage_ns[stage] != TIME_UNKNOWN, block->stage_ns[stage]);
	}
	jw_object_end(w);
	jw_array(w, "shares");
	for (uint32_t i = 0; i < block->share_count; i++)
		put_share(w, &block->shares[i]);
	jw_array_end(w);
	if (!block->command_count)
		return;
	jw_array(w, "commands");
	for (uint32_t i = 0; i < block->command_count; i++)
		put_command(w, &block->commands[i]);
	jw_array_end(w);
}

static void put_causes(struct json_writer *w, const struct op *op)
{
	jw_array(w, "causes");
	for (uint32_t i = 0; i < op->cause_count; i++) {
		jw_object(w, NULL);
		jw_uint(w, "id", op->causes[i].op->id);
		jw_string(w, "link", link_name(op->causes[i].link));
		jw_object_end(w);
	}
	jw_array_end(w);
}

static void put_stuck(struct json_writer *w, const struct stuck *stuck)
{
	if (!stuck)
		return;
	jw_object(w, "stuck");
	jw_uint(w, "duration_ns", stuck->ns);
	jw_word(w, "layer", depth_name(stuck->depth));
	jw_name(w, "device", stuck->device ? stuck->device->name : NULL);
	jw_bool(w, "unsure", stuck->unsure);
	jw_object_end(w);
}

static void put_op(void *context, const struct op *op)
{
	static const char *const kinds[] = {
		[OP_CALL] = "call",   [OP_PAGE] = "page",     [OP_BLOCK] = "block",
		[OP_FAULT] = "fault", [OP_RENAME] = "rename", [OP_RPC] = "rpc"
	};
	struct op_dump *d = context;
	struct json_writer *w = d->writer;

	jw_object(w, NULL);
	jw_uint(w, "id", op->self->id);
	jw_string(w, "kind", op_is_timed_fault(op) ? "timed_fault" : kinds[op->kind]);
	jw_uint(w, "start_ns", op->start_ns);
	jw_uint(w, "duration_ns", op->end_ns - op->start_ns);
	jw_bool(w, "incomplete", op->incomplete);
	jw_bool(w, "unsure", op->unsure);
	jw_bool(w, "background", op->background);
	op_json_process(w, op->process);
	jw_uint_if(w, "tid", op->tid, op->tid);
	put_file(w, op->file, op_path(op));
	put_causes(w, op);
	put_stuck(w, op_stuck(op));
	if (op->kind == OP_CALL)
		put_call(w, &op->call,
			 reasons_known(d->source->info.layers, d->source->info.hooks));
	else if (op->kind == OP_BLOCK)
		put_block(w, &op->block);
	else if (op->kind == OP_RPC)
		put_rpc(w, &op->rpc);
	else if (op->kind == OP_RENAME)
		jw_name(w, "old_path", op->old_path);
	else
		put_page(w, &op->page);
	jw_object_end(w);
}

static bool has_enough(void *context)
{
	const struct op_dump *d = context;

	return source_is_past(d->source, source_window(d->source).end, PENDING_RUNS);
}

struct consumer op_dump_consumer(struct op_dump *d)
{
	return (struct consumer){ .context = d, .op = put_op, .has_enough = has_enough };
}

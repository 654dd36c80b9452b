/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * event_dump.c - name the fields of every kind of event.
 */
#include "export/event_dump.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"

#define SECOND_NS 1000000000U

/* Fields. In text each is " key=value", and one without a key is a member of a list. */

static FILE *put_key(const struct event_dump *d, const char *key)
{
	fprintf(d->writer.out, key ? " %s=" : " ", key);
	return d->writer.out;
}

static void put_known(struct event_dump *d, const char *key, bool known, uint64_t value)
{
	if (d->json)
		jw_uint_if(&d->writer, key, known, value);
	else if (known)
		fprintf(put_key(d, key), "%" PRIu64, value);
	else
		fputc('-', put_key(d, key));
}

static void put_uint(struct event_dump *d, const char *key, uint64_t value)
{
	put_known(d, key, true, value);
}

static void put_offset(struct event_dump *d, uint64_t offset)
{
	put_known(d, "offset", offset != OFFSET_UNKNOWN, offset);
}

static void put_int(struct event_dump *d, const char *key, int64_t value)
{
	if (d->json)
		jw_int(&d->writer, key, value);
	else
		fprintf(put_key(d, key), "%" PRId64, value);
}

static void put_bits(struct event_dump *d, const char *key, uint64_t value)
{
	if (d->json)
		jw_uint(&d->writer, key, value);
	else
		fprintf(put_key(d, key), "%#" PRIx64, value);
}

static void put_bool(struct event_dump *d, const char *key, bool value)
{
	if (d->json)
		jw_bool(&d->writer, key, value);
	else
		fputs(value ? "yes" : "no", put_key(d, key));
}

/* In text, a name that could pass for further fields is quoted. */
static void put_name(struct event_dump *d, const char *key, const char *name)
{
	if (d->json) {
		jw_name(&d->writer, key, name);
		return;
	}

	g_autoptr(GString) scratch = g_string_new(NULL);
	const char *text = name ? text_terminal(scratch, name) : "-";
	FILE *out = put_key(d, key);

	if (*text && !strpbrk(text, " \"")) {
		fputs(text, out);
		return;
	}
	fputc('"', out);
	for (; *text; text++)
		if (*text == '"')
			fputs("\\x22", out);
		else
			fputc(*text, out);
	fputc('"', out);
}

static void put_device(struct event_dump *d, const char *key, uint32_t dev)
{
	put_name(d, key, text_device(dev).text);
}

/* A list has a key, and an object in it has none. */
static void put_open(struct event_dump *d, const char *key)
{
	if (!d->json)
		fputc(key ? '[' : '{', put_key(d, key));
	else if (key)
		jw_array(&d->writer, key);
	else
		jw_object(&d->writer, NULL);
}

static void put_close(struct event_dump *d, bool list)
{
	if (!d->json)
		fputs(list ? " ]" : " }", d->writer.out);
	else if (list)
		jw_array_end(&d->writer);
	else
		jw_object_end(&d->writer);
}

/* Events */

static void put_file(struct event_dump *d, enum file_type type, const struct file_id *file)
{

	if (type == FILE_NONE)
		return;
	put_name(d, "type", file_type_name(type));
	put_device(d, "dev", file->dev);
	put_uint(d, "ino", file->ino);
	put_uint(d, "generation", file->generation);
}

static void put_header(struct event_dump *d)
{
	const struct capture_info *info = &d->source->info;

	put_name(d, "format", info->format);
	put_name(d, "start_time",
		 info->start_wall_ns ? text_wall_time(info->start_wall_ns).text : NULL);
	put_open(d, "layers");
	for (uint32_t bit = 1; layer_name(bit); bit <<= 1)
		if (info->layers & bit)
			put_name(d, NULL, layer_name(bit));
	put_close(d, true);
	if (info->lacks & LACKS_SETTINGS)
		return;
	put_open(d, "hooks");
	for (int hook = 0; hook < HOOK_COUNT; hook++)
		if (info->hooks >> hook & 1)
			put_name(d, NULL, hook_name(hook));
	put_close(d, true);
	put_name(d, "host", info->host);
	put_name(d, "kernel", info->kernel);
	put_name(d, "architecture", info->architecture);
	put_name(d, "systemtap", info->systemtap);
	put_uint(d, "page_size", info->page_size);
	put_bits(d, "flags", info->flags);
	put_uint(d, "target_pid", info->target_pid);
	put_name(d, "options", info->options);
}

static void put_call(struct event_dump *d, const struct event *ev)
{
	bool async = ev->kind == EVENT_ASYNC_SUBMIT;

	if (async)
		put_uint(d, "id", ev->call.id);
	if (async || ev->kind == EVENT_CALL_ENTER)
		put_name(d, "call", call_name(ev->call.call));
	if (async || ev->kind == EVENT_VFS)
		put_name(d, "op", io_op_name(ev->call.op));
	if (ev->kind != EVENT_VFS)
		put_int(d, "fd", ev->call.fd);
	if (ev->kind != EVENT_CALL_TARGET)
		put_uint(d, "size", ev->call.size_bytes);
	put_offset(d, ev->call.offset);
	put_bits(d, "mode", ev->call.mode);
	if (ev->kind == EVENT_CALL_ENTER)
		put_bits(d, "flags", ev->call.flags);
}

static void put_devname(struct event_dump *d, uint32_t dev)
{
	const struct device *device;
	uint32_t index = 0;

	while ((device = join_device(d->source->join, index++)) && device->dev != dev)
		continue;
	put_device(d, "dev", dev);
	put_name(d, "devname", device ? device->name : text_device(dev).text);
}

/* The record by itself lacks the inode, and for a bio the size and sector too. */
static void put_completion(struct event_dump *d, const struct block_event *b)
{
	const struct completion *done = join_completion(d->source->join);

	put_uint(d, "sector", done->device ? done->sector : b->sector);
	put_uint(d, "size", done->device ? done->size_bytes : b->size_bytes);
	put_bits(d, "opf", done->device ? done->opf : b->opf);
	put_known(d, "ino", done->device && done->has_ino, done->ino);
	put_uint(d, "bytes_done", done->device ? done->done_bytes : b->complete.done_bytes);
	put_uint(d, "error", b->complete.error);
}

static void put_queue(struct event_dump *d, const struct block_event *b)
{

	put_name(d, "owner", bio_owner_name(b->queue.owner));
	if (b->queue.memory)
		put_uint(d, "memory", b->queue.memory);
	put_open(d, "ranges");
	for (uint32_t i = 0; i < b->queue.range_count; i++) {
		const struct bio_range *range = &b->queue.ranges[i];

		put_open(d, NULL);
		put_file(d, range->file_type, &range->file);
		put_uint(d, "offset", range->file_offset);
		put_uint(d, "size", range->size_bytes);
		put_uint(d, "bio_offset", range->bio_offset);
		put_close(d, false);
	}
	put_close(d, true);
}

static void put_block(struct event_dump *d, const struct event *ev)
{
	const struct block_event *b = &ev->block;

	put_devname(d, b->dev);
	put_known(d, "id", b->id, b->id);
	if (ev->kind == EVENT_RQ_COMPLETE || ev->kind == EVENT_BIO_COMPLETE) {
		put_completion(d, b);
		return;
	}
	put_uint(d, "sector", b->sector);
	put_uint(d, "size", b->size_bytes);
	put_bits(d, "opf", b->opf);
	if (ev->kind == EVENT_BIO_QUEUE || ev->kind == EVENT_BIO_HOLD) {
		put_queue(d, b);
	} else if (ev->kind == EVENT_BIO_MERGE) {
		put_bool(d, "front", b->front);
	} else if (ev->kind == EVENT_BIO_SPLIT) {
		put_known(d, "rest_id", b->rest_id, b->rest_id);
	} else if (ev->kind == EVENT_BIO_REMAP || ev->kind == EVENT_RQ_REMAP) {
		put_device(d, "from_dev", b->from.dev);
		put_uint(d, "from_sector", b->from.sector);
	} else if (ev->kind == EVENT_RQ_ISSUE) {
		put_open(d, "bios");
		for (uint32_t i = 0; i < b->issue.bio_count; i++)
			put_uint(d, NULL, b->issue.bios[i]);
		put_close(d, true);
	}
}

static void put_thread(struct event_dump *d, const struct event *ev)
{
	put_name(d, "comm", ev->thread.comm);
	put_name(d, "process_comm", ev->thread.process_comm);
	put_uint(d, "parent_pid", ev->thread.parent_pid);
	put_uint(d, "namespace_pid", ev->thread.namespace_pid);
	put_bits(d, "flags", ev->thread.flags);
	if (ev->thread.uid_plus_one)
		put_uint(d, "uid", ev->thread.uid_plus_one - 1);
	if (ev->text)
		put_name(d, "cgroup", ev->text);
	if (ev->thread.title)
		put_name(d, "title", ev->thread.title);
}

static void put_throttle(struct event_dump *d, const struct event *ev)
{
	put_uint(d, "pause_ns", ev->throttle.pause_ns);
	if (!ev->throttle.limit_bytes)
		return;
	put_uint(d, "limit_bytes", ev->throttle.limit_bytes);
	put_uint(d, "host_limit_bytes", ev->throttle.host_limit_bytes);
}

static void put_away(struct event_dump *d, const struct event *ev)
{
	put_uint(d, "away_ns", ev->away.ns);
	put_uint(d, "runnable_ns", ev->away.runnable_ns);
	put_bits(d, "flags", ev->away.flags);
	put_known(d, "stack", ev->away.stack, ev->away.stack);
}

static void put_wake(struct event_dump *d, const struct event *ev)
{
	put_uint(d, "woken_tid", ev->wake.tid);
	put_uint(d, "slept_ns", ev->wake.slept_ns);
	put_known(d, "stack", ev->wake.stack, ev->wake.stack);
}

static void put_mount(struct event_dump *d, const struct event *ev)
{
	put_device(d, "dev", ev->mount.dev);
	put_uint(d, "id", ev->mount.id);
	put_known(d, "client", ev->mount.client, ev->mount.client);
	put_bits(d, "flags", ev->mount.flags);
	put_name(d, "fs_type", ev->mount.fs_type);
	put_name(d, "source", ev->mount.source);
}

static void put_rpc(struct event_dump *d, const struct event *ev)
{
	put_uint(d, "id", ev->rpc.id);
	if (ev->kind == EVENT_RPC_BEGIN) {
		put_uint(d, "client", ev->rpc.client);
		put_uint(d, "version", ev->rpc.request.version);
		put_name(d, "procedure", ev->rpc.request.procedure);
		put_offset(d, ev->rpc.request.offset);
		put_uint(d, "size", ev->rpc.request.size_bytes);
	} else if (ev->kind == EVENT_RPC_REPLY) {
		put_uint(d, "backlog_ns", ev->rpc.reply.backlog_ns);
		put_uint(d, "round_trip_ns", ev->rpc.reply.round_trip_ns);
		put_uint(d, "transmissions", ev->rpc.reply.transmissions);
		put_uint(d, "bytes_done", ev->rpc.reply.done_bytes);
		put_int(d, "status", ev->rpc.reply.status);
	}
}

static void put_command(struct event_dump *d, const struct event *ev)
{
	const struct command_result *command = &ev->command.result;

	put_uint(d, "id", ev->command.request);
	put_name(d, "protocol", protocol_name(command->protocol));
	put_bits(d, "opcode", command->opcode);
	put_uint(d, "queue", command->queue);
	put_bits(d, "status", command->status);
	put_bits(d, "sense", command->sense);
	put_bool(d, "timed_out", command->timed_out);
}

/* NOLINTNEXTLINE(readability-function-size): one flat switch, so that no kind can be left out */
static void put_fields(struct event_dump *d, const struct event *ev)
{
	switch (ev->kind) {
	case EVENT_HEADER:
		put_header(d);
		break;
	case EVENT_GAP:
		put_uint(d, "until_ns", ev->gap.until_ns);
		break;
	case EVENT_THREAD:
		put_thread(d, ev);
		break;
	case EVENT_FORK:
		put_uint(d, "child_tid", ev->fork.tid);
		put_uint(d, "child_pid", ev->fork.pid);
		break;
	case EVENT_EXEC:
		put_uint(d, "old_tid", ev->exec.old_tid);
		break;
	case EVENT_TASK_EXIT:
		put_bool(d, "last", ev->task_exit.last);
		break;
	case EVENT_FILE_NAME:
		put_bits(d, "flags", ev->name.flags);
		if (ev->name.fs_type[0])
			put_name(d, "fs_type", ev->name.fs_type);
		break;
	case EVENT_DISK_NAME:
		put_device(d, "dev", ev->disk.dev);
		put_bits(d, "flags", ev->disk.flags);
		if (ev->disk.serial)
			put_uint(d, "serial", ev->disk.serial);
		break;
	case EVENT_CALL_ENTER:
	case EVENT_VFS:
	case EVENT_CALL_TARGET:
	case EVENT_ASYNC_SUBMIT:
		put_call(d, ev);
		break;
	case EVENT_CALL_EXIT:
		put_int(d, "result", ev->result.value);
		put_uint(d, "elapsed_ns", ev->result.elapsed_ns);
		put_offset(d, ev->result.offset);
		if (ev->result.lingers)
			put_bool(d, "lingers", true);
		break;
	case EVENT_ASYNC_DONE:
		put_uint(d, "id", ev->result.id);
		put_int(d, "result", ev->result.value);
		break;
	case EVENT_PAGE:
		put_name(d, "op", page_op_name(ev->page.op));
		put_offset(d, ev->page.offset);
		put_uint(d, "size", ev->page.size_bytes);
		put_uint(d, "duration_ns", ev->page.duration_ns);
		break;
	case EVENT_THROTTLE:
		put_throttle(d, ev);
		break;
	case EVENT_CALL_PATH:
		put_bool(d, "second", ev->path.second);
		break;
	case EVENT_STACK:
		put_uint(d, "id", ev->stack.id);
		break;
	case EVENT_AWAY:
		put_away(d, ev);
		break;
	case EVENT_WAKE:
		put_wake(d, ev);
		break;
	case EVENT_RECLAIM:
		put_name(d, "kind", reclaim_name(ev->reclaim));
		break;
	case EVENT_BIO_QUEUE:
	case EVENT_BIO_HOLD:
	case EVENT_BIO_MERGE:
	case EVENT_BIO_SPLIT:
	case EVENT_BIO_REMAP:
	case EVENT_RQ_GET:
	case EVENT_RQ_INSERT:
	case EVENT_RQ_ISSUE:
	case EVENT_RQ_REQUEUE:
	case EVENT_RQ_REMAP:
	case EVENT_RQ_COMPLETE:
	case EVENT_BIO_COMPLETE:
		put_block(d, ev);
		break;
	case EVENT_COMMIT_START:
	case EVENT_COMMIT_END:
	case EVENT_COMMIT_WAIT:
		put_device(d, "dev", ev->journal.dev);
		put_uint(d, "transaction", ev->journal.transaction);
		break;
	case EVENT_LOG_FORCE:
		put_device(d, "dev", ev->journal.dev);
		put_device(d, "disk", ev->journal.disk);
		break;
	case EVENT_MOUNT:
		put_mount(d, ev);
		break;
	case EVENT_FAULT:
		put_bool(d, "executable", ev->fault.executable);
		break;
	case EVENT_RPC_BEGIN:
	case EVENT_RPC_REPLY:
	case EVENT_RPC_END:
		put_rpc(d, ev);
		break;
	case EVENT_COMMAND:
		put_command(d, ev);
		break;
	case EVENT_CALL_END:
	case EVENT_WATERMARK:
		break;
	}
}

/* The exit of a call that is not an open has whatever file its frame named last. */
static bool has_own_file(struct event_dump *d, const struct event *ev)
{
	void *thread = GUINT_TO_POINTER(ev->tid); /* NOLINT(performance-no-int-to-ptr) */

	if (ev->kind == EVENT_CALL_ENTER && call_infos[ev->call.call].op == IO_OPEN)
		g_hash_table_add(d->opening, thread);
	return ev->kind != EVENT_CALL_EXIT || g_hash_table_remove(d->opening, thread);
}

/* The filters keep all that is about the capture itself, whenever it comes. */
static bool is_outside_window(struct event_dump *d, const struct event *ev)
{
	struct extent window = source_window(d->source);

	if (!d->begun) {
		d->begun = true;
		return false;
	}
	return ev->time_ns >= window.end ||
	       (ev->kind == EVENT_GAP ? ev->gap.until_ns : ev->time_ns) < window.start;
}

static void dump_event(void *context, const struct event *ev)
{
	struct event_dump *d = context;

	if (is_outside_window(d, ev))
		return;
	if (d->json) {
		jw_object(&d->writer, NULL);
		jw_uint(&d->writer, "time_ns", ev->time_ns);
		jw_uint(&d->writer, "cpu", ev->cpu);
		jw_string(&d->writer, "event", event_name(ev->kind));
	} else {
		fprintf(d->writer.out, "%5" PRIu64 ".%09" PRIu64 " %3" PRIu32 " %s",
			ev->time_ns / SECOND_NS, ev->time_ns % SECOND_NS, ev->cpu,
			event_name(ev->kind));
	}
	if (ev->tid) {
		put_uint(d, "tid", ev->tid);
		put_uint(d, "pid", ev->pid);
	}
	put_fields(d, ev);
	if (has_own_file(d, ev))
		put_file(d, ev->file_type, &ev->file);
	if (ev->kind == EVENT_STACK)
		put_name(d, "functions", ev->text);
	else if (ev->kind == EVENT_RPC_REPLY)
		put_name(d, "procedure", ev->text);
	else if (ev->text)
		put_name(d, ev->kind == EVENT_DISK_NAME ? "devname" : "path", ev->text);
	if (d->json)
		jw_object_end(&d->writer);
	else
		fputc('\n', d->writer.out);
}

static bool has_enough(void *context)
{
	const struct event_dump *d = context;

	return d->source->now_ns >= source_window(d->source).end;
}

struct consumer event_dump_consumer(struct event_dump *d)
{
	d->opening = g_hash_table_new(NULL, NULL);
	return (struct consumer){ .context = d, .event = dump_event, .has_enough = has_enough };
}

void event_dump_clear(struct event_dump *d)
{
	g_clear_pointer(&d->opening, g_hash_table_unref);
}

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The converter's decoder reads back what the tapset's encoder writes.
 */
#include <stdlib.h>

#include "input/capture/record.h"
#include "model/loss.h"
#include "unit.h"

#include "kernel_shim.h"

#include "embedded/record_encode.stpm.h"

#define CPU 2
#define MAX_FRAMES 256
#define TIME_ANY 0

/* The frames that the encoder has sent, and how far they have been decoded. */
static struct {
	struct frame *frames[MAX_FRAMES];
	size_t count, next;
	struct record_cursor cursor;
	struct loss loss;
	struct decoded decoded;
	bool kinds_seen[TABLE_ROWS(EVENT_TABLE)];
} sent;

/* A value for each sort of field. */
static const struct sample {
	u64 wide, other_wide;
	s64 result;
	u32 word, other_word, third_word;
	int fd;
	struct iot_file file;
	struct iot_extent extent;
	const char *name;
} samples[] = {
	/* Trailing fields of 0 are left out. */
	{ .name = "" },
	/* Both sides of a varint's steps, and no two alike. */
	{ 1ULL << 35,
	  (1ULL << 14) - 1,
	  -64,
	  127,
	  128,
	  1 << 21,
	  64,
	  { 12, 8 << 20, 7, IOT_FILE_REGULAR },
	  { 2048, 4096, IOT_OPF_WRITE | IOT_OPF_FUA },
	  "dd" },
	{ ~0ULL,
	  ~0ULL - 1,
	  INT64_MIN,
	  ~0U,
	  ~0U - 1,
	  ~0U - 2,
	  INT32_MIN,
	  { ~0ULL, ~0U, ~0U, IOT_FILE_BLOCK_DEVICE },
	  { 1ULL << 63, ~0U << 9, ~0U },
	  "fifteen letters" },
};

static char stack_text[IOT_MAX_STACK_TEXT];

static void iot_send_first_header(void)
{
}

static void iot_count_for_ring(struct iot_stream *s, size_t length)
{
	(void)s, (void)length;
}

/* The kernel would look the names up. */
static void iot_name_stacks(struct iot_stream *s)
{
	while (s->unnamed_count) {
		s->unnamed_count--;
		iot_insert_stack(s, s->unnamed[s->unnamed_count].place,
				 s->unnamed[s->unnamed_count].stack.id, stack_text,
				 strlen(stack_text));
	}
}

static void iot_transport_send(const void *bytes, size_t length)
{
	size_t taken;

	assert_in_range(length, 0, IOT_FRAME_BYTES);
	assert_in_range(sent.count, 0, MAX_FRAMES - 1);
	sent.frames[sent.count] = frame_parse(bytes, length, &taken);
	assert_non_null(sent.frames[sent.count++]);
	assert_int_equal(taken, length);
}

/* Forgets what was sent, and gives the stream an empty frame. */
static struct iot_stream *restart(struct iot_stream *s)
{
	assert_true(loss_complete(&sent.loss));
	while (sent.count)
		free(sent.frames[--sent.count]);
	sent.next = sent.cursor.kind = 0;
	memset(s, 0, sizeof(*s));
	s->now_ns = 5000000000;
	iot_make_room(s, 0);
	s->now_ns += 1000;
	return s;
}

/* Sends the open frame, and returns the next event, which must have this kind and time. */
static const struct event *next_at(enum event_kind kind, u64 time_ns)
{
	iot_send_frame(&iot_streams[CPU]);
	while (!sent.cursor.kind) {
		assert_true(sent.next < sent.count);
		assert_int_equal(sent.frames[sent.next]->cpu, CPU);
		assert_int_equal(sent.frames[sent.next]->sequence, sent.next);
		record_start(&sent.cursor, sent.frames[sent.next++], &sent.loss);
		record_first(&sent.cursor);
	}
	if (time_ns != TIME_ANY)
		assert_int_equal(sent.cursor.time_ns, time_ns);
	assert_true(record_decode(&sent.cursor, &sent.decoded));
	assert_int_equal(sent.decoded.event.kind, kind);
	sent.kinds_seen[kind] = true;
	return &sent.decoded.event;
}

static const struct event *next(enum event_kind kind)
{
	return next_at(kind, iot_streams[CPU].now_ns);
}

static struct control next_control(enum control_kind kind)
{
	struct control control = { 0 };

	iot_send_frame(&iot_control);
	assert_int_equal(sent.frames[0]->cpu, FRAME_CONTROL);
	record_start(&sent.cursor, sent.frames[0], &sent.loss);
	assert_true(record_control(&sent.cursor, &control));
	assert_int_equal(control.kind, kind);
	return control;
}

static void assert_file(enum file_type type, struct file_id id, const struct iot_file *file)
{
	assert_int_equal(type, file->type);
	assert_int_equal(id.dev, file->dev);
	assert_int_equal(id.ino, file->ino);
	assert_int_equal(id.generation, file->generation);
}

static void try_header(const struct sample *v)
{
	struct iot_stream *s = restart(&iot_control);
	const struct iot_header header = {
		.wall_ns = 1700000000000000000,
		.start_ns = s->now_ns - 300,
		.hooks = v->wide,
		.page_size = 65536,
		.layers = v->word,
		.flags = v->other_word,
		.target_pid = v->third_word,
		.host = "db1",
		.release = "5.14.0",
		.architecture = "s390x",
		.systemtap = "5.2",
		.options = v->name,
	};

	iot_encode_header(s, &header);

	struct control got = next_control(CONTROL_HEADER);
	const struct capture_info *info = &got.header.info;

	assert_int_equal(got.header.start_ns, header.start_ns);
	assert_int_equal(info->start_wall_ns, header.wall_ns - 300);
	assert_int_equal(info->hooks, header.hooks);
	assert_int_equal(info->page_size, header.page_size);
	assert_int_equal(info->layers, header.layers);
	assert_int_equal(info->flags, header.flags);
	assert_int_equal(info->target_pid, header.target_pid);
	assert_string_equal(info->host, header.host);
	assert_string_equal(info->kernel, header.release);
	assert_string_equal(info->architecture, header.architecture);
	assert_string_equal(info->systemtap, header.systemtap);
	assert_string_equal(info->options, header.options);
}

static void try_progress(const struct sample *v)
{
	struct control got;

	iot_encode_cpu_state(restart(&iot_control), v->word, v->other_word, v->wide);
	got = next_control(CONTROL_CPU_STATE);
	assert_int_equal(got.state.cpu, v->word);
	assert_int_equal(got.state.sequence, v->other_word);
	assert_int_equal(got.state.made, v->wide);

	iot_encode_watermark(restart(&iot_control), v->word, v->wide, v->other_wide);
	got = next_control(CONTROL_WATERMARK);
	assert_int_equal(got.time_ns, iot_control.now_ns);
	assert_int_equal(got.watermark.skipped_probes, v->word);
	assert_int_equal(got.watermark.overflows, v->wide);
	assert_int_equal(got.watermark.unsupported_calls, v->other_wide);

	iot_encode_numbers(restart(&iot_control), IOT_REC_END, 0, 0);
	next_control(CONTROL_END);
}

static void try_ring(const struct sample *v)
{
	const struct iot_trigger trigger = { IOT_CAUSE_REQUEST,
					     v->word,
					     v->other_word,
					     { v->wide, v->wide + 7, true },
					     "db",
					     "/log" };
	struct trigger got;

	iot_encode_numbers(restart(&iot_control), IOT_REC_RESUME, 0, 0);
	next_control(CONTROL_RESUME);

	iot_encode_saved(restart(&iot_control), &trigger);
	got = next_control(CONTROL_SAVED).trigger;
	assert_int_equal(got.cause, CAUSE_REQUEST);
	assert_int_equal(got.subject, v->word);
	assert_int_equal(got.pid, v->other_word);
	assert_int_equal(got.start_ns, v->wide);
	assert_int_equal(got.duration_ns, 7);
	assert_true(got.ended);
	assert_string_equal(got.comm, "db");
	assert_string_equal(got.path, "/log");
}

static void try_tasks(struct iot_stream *s, const struct sample *v)
{
	const struct event *ev;

	iot_set_task(s, v->word, v->other_word);
	iot_encode_thread(s, &(struct iot_thread){ IOT_THREAD_TRACER, v->third_word, v->word,
						   v->other_word, v->name, "a name that is cut",
						   "db: writer" });
	iot_put_text(s, "/db.service", strlen("/db.service"));
	iot_encode_numbers(s, IOT_REC_FORK, v->word, v->other_word);
	iot_encode_numbers(s, IOT_REC_EXEC, v->third_word, 0);
	iot_encode_numbers(s, IOT_REC_TASK_EXIT, 1, 0);

	ev = next(EVENT_THREAD);
	assert_int_equal(ev->tid, v->word);
	assert_int_equal(ev->pid, v->other_word);
	assert_int_equal(ev->thread.flags, THREAD_TRACER);
	assert_int_equal(ev->thread.parent_pid, v->third_word);
	assert_int_equal(ev->thread.namespace_pid, v->word);
	assert_string_equal(ev->thread.comm, v->name);
	assert_string_equal(ev->thread.process_comm, "a name that is ");
	assert_int_equal((uint32_t)(ev->thread.uid_plus_one - 1), v->other_word);
	assert_string_equal(ev->thread.title, "db: writer");
	assert_string_equal(ev->text, "/db.service");
	ev = next(EVENT_FORK);
	assert_int_equal(ev->fork.tid, v->word);
	assert_int_equal(ev->fork.pid, v->other_word);
	assert_int_equal(next(EVENT_EXEC)->exec.old_tid, v->third_word);
	assert_true(next(EVENT_TASK_EXIT)->task_exit.last);
}

static void try_names(struct iot_stream *s, const struct sample *v)
{
	const struct event *ev;

	iot_set_file(s, &v->file);
	iot_encode_file_name(s, IOT_NAME_RENAMED, "fifteen_letters");
	iot_put_text(s, v->name, strlen(v->name));
	iot_set_disk(s, v->word);
	iot_encode_disk_name(s, IOT_DISK_STACKED, v->name, 32, v->word);

	ev = next(EVENT_FILE_NAME);
	assert_file(ev->file_type, ev->file, &v->file);
	assert_int_equal(ev->name.flags, NAME_RENAMED);
	assert_string_equal(ev->name.fs_type, "fifteen_letters");
	assert_string_equal(ev->text, v->name);
	ev = next(EVENT_DISK_NAME);
	assert_int_equal(ev->disk.dev, v->word);
	assert_int_equal(ev->disk.flags, DISK_STACKED);
	assert_int_equal(ev->disk.serial, v->word);
	assert_string_equal(ev->text, v->name);
}

static void try_calls(struct iot_stream *s, const struct sample *v)
{
	const struct event *ev;

	iot_encode_call_enter(s, CALL_SPLICE, v->fd, v->other_wide, v->wide, v->word,
			      v->other_word);
	iot_encode_call_target(s, v->fd, v->wide, v->word);
	iot_encode_call_exit(s, v->other_wide, v->result, v->wide, false);

	ev = next(EVENT_CALL_ENTER);
	assert_int_equal(ev->call.call, CALL_SPLICE);
	assert_int_equal(ev->call.fd, v->fd);
	assert_int_equal(ev->call.size_bytes, v->other_wide);
	assert_int_equal(ev->call.offset, v->wide);
	assert_int_equal(ev->call.mode, v->word);
	assert_int_equal(ev->call.flags, v->other_word);
	ev = next(EVENT_CALL_TARGET);
	assert_int_equal(ev->call.fd, v->fd);
	assert_int_equal(ev->call.offset, v->wide);
	assert_int_equal(ev->call.mode, v->word);
	ev = next(EVENT_CALL_EXIT);
	assert_int_equal(ev->result.elapsed_ns, v->other_wide);
	assert_int_equal(ev->result.value, v->result);
	assert_int_equal(ev->result.offset, v->wide);
}

static void try_vfs(struct iot_stream *s, const struct sample *v)
{
	const struct event *ev;

	iot_encode_vfs(s, IOT_IO_SYNC, v->wide, v->other_wide, v->word);
	iot_encode_async_submit(s, v->other_word, CALL_IO_SUBMIT, IOT_IO_WRITE, v->other_wide,
				v->wide, v->word);
	iot_encode_async_done(s, v->other_word, v->result);

	ev = next(EVENT_VFS);
	assert_int_equal(ev->call.op, IO_SYNC);
	assert_int_equal(ev->call.offset, v->wide);
	assert_int_equal(ev->call.size_bytes, v->other_wide);
	assert_int_equal(ev->call.mode, v->word);
	ev = next(EVENT_ASYNC_SUBMIT);
	assert_int_equal(ev->call.id, v->other_word);
	assert_int_equal(ev->call.call, CALL_IO_SUBMIT);
	assert_int_equal(ev->call.op, IO_WRITE);
	assert_int_equal(ev->call.size_bytes, v->other_wide);
	assert_int_equal(ev->call.offset, v->wide);
	assert_int_equal(ev->call.mode, v->word);
	ev = next(EVENT_ASYNC_DONE);
	assert_int_equal(ev->result.id, v->other_word);
	assert_int_equal(ev->result.value, v->result);
}

static void try_pages(struct iot_stream *s, const struct sample *v)
{
	const struct iot_run run = {
		.file = v->file,
		.offset = v->wide & ~4095ULL,
		.size_bytes = v->other_wide & ~4095ULL,
		.first_ns = s->now_ns - 700,
		.last_ns = s->now_ns - 200,
		.tid = v->word,
		.pid = v->other_word,
		.op = IOT_PAGE_DIRTY,
	};
	const struct event *ev;

	s->runs[s->run_count++] = run;
	iot_encode_runs(s);
	iot_encode_numbers(s, IOT_REC_THROTTLE, v->wide, 0);

	ev = next_at(EVENT_PAGE, run.first_ns);
	assert_int_equal(ev->tid, run.tid);
	assert_int_equal(ev->pid, run.pid);
	assert_file(ev->file_type, ev->file, &run.file);
	assert_int_equal(ev->page.op, PAGE_DIRTY);
	assert_int_equal(ev->page.offset, run.offset);
	assert_int_equal(ev->page.size_bytes, run.size_bytes);
	assert_int_equal(ev->page.duration_ns, 500);
	assert_int_equal(next(EVENT_THROTTLE)->throttle.pause_ns, v->wide);
}

static const struct block_event *next_block(enum event_kind kind, const struct sample *v)
{
	const struct block_event *b = &next(kind)->block;

	assert_int_equal(b->dev, v->third_word);
	assert_int_equal(b->sector, v->extent.sector);
	assert_int_equal(b->size_bytes, v->extent.size_bytes);
	assert_int_equal(b->opf, v->extent.opf);
	assert_int_equal(b->id, v->word);
	return b;
}

/* Writes the record twice, so that the second has the short form, and returns the second. */
static const struct block_event *try_block(const struct sample *v, enum iot_kind kind,
					   enum event_kind event, u64 first, u64 second)
{
	struct iot_stream *s = restart(&iot_streams[CPU]);

	iot_set_disk(s, v->third_word);
	iot_encode_block(s, kind, v->extent, v->word, first, second);

	const u8 *repeat = s->next;

	iot_encode_block(s, kind, v->extent, v->word, first, second);
	assert_int_equal(*repeat, kind + 32);
	next_block(event, v);
	return next_block(event, v);
}

static void try_blocks(const struct sample *v)
{
	u32 left_sectors = v->extent.size_bytes / 512 / 4;
	const struct block_event *b;

	b = try_block(v, IOT_REC_BIO_QUEUE, EVENT_BIO_QUEUE, IOT_OWNER_LOG, v->other_word);
	assert_int_equal(b->queue.owner, OWNER_LOG);
	assert_int_equal(b->queue.memory, v->other_word);
	assert_true(try_block(v, IOT_REC_BIO_MERGE, EVENT_BIO_MERGE, 1, 0)->front);
	b = try_block(v, IOT_REC_BIO_SPLIT, EVENT_BIO_SPLIT, v->other_word, 0);
	assert_int_equal(b->rest_id, v->other_word);
	b = try_block(v, IOT_REC_BIO_REMAP, EVENT_BIO_REMAP, v->other_word, v->wide);
	assert_int_equal(b->from.dev, v->other_word);
	assert_int_equal(b->from.sector, v->wide);
	b = try_block(v, IOT_REC_RQ_REMAP, EVENT_RQ_REMAP, v->other_word, v->wide);
	assert_int_equal(b->from.dev, v->other_word);
	assert_int_equal(b->from.sector, v->wide);
	try_block(v, IOT_REC_RQ_GET, EVENT_RQ_GET, 0, 0);
	try_block(v, IOT_REC_RQ_INSERT, EVENT_RQ_INSERT, 0, 0);
	try_block(v, IOT_REC_RQ_REQUEUE, EVENT_RQ_REQUEUE, 0, 0);
	b = try_block(v, IOT_REC_RQ_COMPLETE, EVENT_RQ_COMPLETE, left_sectors, v->other_word);
	assert_int_equal(b->complete.done_bytes, v->extent.size_bytes - left_sectors * 512);
	assert_int_equal(b->complete.error, v->other_word);
	b = try_block(v, IOT_REC_BIO_COMPLETE, EVENT_BIO_COMPLETE, v->other_word, 0);
	assert_int_equal(b->complete.error, v->other_word);
}

static void try_issue(struct iot_stream *s, const struct sample *v)
{
	u32 bios[IOT_MAX_ISSUED_BIOS];

	for (u32 i = 0; i < IOT_MAX_ISSUED_BIOS; i++)
		bios[i] = (1 << 28) - 1 - i;
	iot_set_disk(s, v->third_word);
	iot_encode_issue(s, v->extent, v->word, bios, IOT_MAX_ISSUED_BIOS);

	const struct block_event *b = next_block(EVENT_RQ_ISSUE, v);

	assert_int_equal(b->issue.bio_count, IOT_MAX_ISSUED_BIOS);
	for (u32 i = 0; i < IOT_MAX_ISSUED_BIOS; i++)
		assert_int_equal(b->issue.bios[i], bios[i]);
}

static void try_ranges(struct iot_stream *s, const struct sample *v)
{
	struct iot_file file = v->file;

	file.type = IOT_FILE_REGULAR;
	iot_set_disk(s, v->third_word);
	iot_encode_block(s, IOT_REC_BIO_QUEUE, v->extent, v->word, IOT_OWNER_CACHE, 0);
	for (u32 i = 0; i < IOT_MAX_RANGES; i++) {
		const u8 *start = s->next;

		file.ino = v->file.ino ^ (i + 1);
		iot_encode_range(s, &file, v->word, v->wide, v->other_word);
		assert_in_range(s->next - start, 0, IOT_RANGE_BYTES);
	}

	const struct block_event *b = next_block(EVENT_BIO_QUEUE, v);

	assert_int_equal(b->queue.range_count, IOT_MAX_RANGES);
	for (u32 i = 0; i < IOT_MAX_RANGES; i++) {
		const struct bio_range *range = &b->queue.ranges[i];

		file.ino = v->file.ino ^ (i + 1);
		assert_file(range->file_type, range->file, &file);
		assert_int_equal(range->size_bytes, v->word);
		assert_int_equal(range->file_offset, v->wide);
		assert_int_equal(range->bio_offset, v->other_word);
	}
}

static void try_journal(struct iot_stream *s, const struct sample *v, enum iot_kind kind,
			enum event_kind event)
{
	iot_encode_numbers(s, kind, v->word, v->other_word);

	const struct event *ev = next(event);

	assert_int_equal(ev->journal.dev, v->word);
	assert_int_equal(event == EVENT_LOG_FORCE ? ev->journal.disk : ev->journal.transaction,
			 v->other_word);
}

static void try_call_path(struct iot_stream *s, const struct sample *v)
{
	iot_set_file(s, &v->file);
	iot_encode_numbers(s, IOT_REC_CALL_PATH, v->word & 1, 0);
	iot_put_text(s, v->name, strlen(v->name));

	const struct event *ev = next(EVENT_CALL_PATH);

	assert_int_equal(ev->path.second, v->word & 1);
	assert_string_equal(ev->text, v->name);
	assert_file(ev->file_type, ev->file, &v->file);
}

/* The block record after it still counts from the one before it. */
static void try_hold(struct iot_stream *s, const struct sample *v)
{
	iot_set_disk(s, v->third_word);
	iot_encode_hold(s, v->extent, v->word, IOT_OWNER_USER, v->other_word);
	iot_encode_block(s, IOT_REC_BIO_QUEUE, v->extent, v->word, 0, 0);

	const struct block_event *b = next_block(EVENT_BIO_HOLD, v);

	assert_int_equal(b->queue.owner, OWNER_USER);
	assert_int_equal(b->queue.memory, v->other_word);
	next_block(EVENT_BIO_QUEUE, v);
}

static void try_sched(struct iot_stream *s, const struct sample *v)
{
	const struct event *ev;

	iot_encode_away(s, v->wide, v->other_wide, v->word, v->other_word);
	iot_encode_wake(s, v->word, v->wide, v->other_word);
	iot_encode_numbers(s, IOT_REC_RECLAIM, IOT_RECLAIM_CGROUP, 0);
	iot_encode_throttle(s, v->wide, (u64)v->word << 12, (u64)v->other_word << 12);
	ev = next(EVENT_AWAY);
	assert_int_equal(ev->away.ns, v->wide);
	assert_int_equal(ev->away.runnable_ns, v->other_wide);
	assert_int_equal(ev->away.flags, v->word);
	assert_int_equal(ev->away.stack, v->other_word);
	ev = next(EVENT_WAKE);
	assert_int_equal(ev->wake.tid, v->word);
	assert_int_equal(ev->wake.slept_ns, v->wide);
	assert_int_equal(ev->wake.gives_cpu, !v->wide);
	assert_int_equal(ev->wake.stack, v->other_word);
	assert_int_equal(next(EVENT_RECLAIM)->reclaim, RECLAIM_CGROUP);
	ev = next(EVENT_THROTTLE);
	assert_int_equal(ev->throttle.limit_bytes, (u64)v->word << 12);
	assert_int_equal(ev->throttle.host_limit_bytes, (u64)v->other_word << 12);
}

static void try_lingering(struct iot_stream *s, const struct sample *v)
{
	iot_encode_call_exit(s, v->wide, v->result, IOT_OFFSET_UNKNOWN, true);
	iot_encode_numbers(s, IOT_REC_CALL_END, 0, 0);
	iot_encode_numbers(s, IOT_REC_FAULT, v->word & 1, 0);
	assert_true(next(EVENT_CALL_EXIT)->result.lingers);
	next(EVENT_CALL_END);
	assert_int_equal(next(EVENT_FAULT)->fault.executable, v->word & 1);
}

/* The longest source must fit beside the largest numbers. */
static void try_mount(struct iot_stream *s, const struct sample *v)
{
	char source[IOT_MAX_SOURCE + 1] = "";

	memset(source, 's', v->word ? IOT_MAX_SOURCE : 0);
	iot_encode_mount(s, v->word, v->other_word, v->third_word, IOT_MOUNT_WHOLE, v->name,
			 source);
	iot_put_text(s, v->name, strlen(v->name));

	const struct event *ev = next(EVENT_MOUNT);

	assert_int_equal(ev->mount.dev, v->word);
	assert_int_equal(ev->mount.id, v->other_word);
	assert_int_equal(ev->mount.client, v->third_word);
	assert_int_equal(ev->mount.flags, MOUNT_WHOLE);
	assert_string_equal(ev->mount.fs_type, v->name);
	assert_string_equal(ev->mount.source, source);
	assert_string_equal(ev->text, v->name);
}

static void try_rpc(struct iot_stream *s, const struct sample *v)
{
	const struct event *ev;

	iot_encode_rpc_begin(s, v->word, v->other_word, 4, "BIND_CONN_TO_SESSION", v->wide,
			     v->third_word);
	iot_encode_rpc_reply(
		s, v->word,
		&(struct iot_reply){ v->wide, v->other_wide, v->other_word, v->third_word, v->fd });
	iot_encode_numbers(s, IOT_REC_RPC_END, v->word, 0);
	ev = next(EVENT_RPC_BEGIN);
	assert_int_equal(ev->rpc.id, v->word);
	assert_int_equal(ev->rpc.client, v->other_word);
	assert_int_equal(ev->rpc.request.version, 4);
	assert_string_equal(ev->rpc.request.procedure, "BIND_CONN_TO_SESSION");
	assert_int_equal(ev->rpc.request.offset, v->wide);
	assert_int_equal(ev->rpc.request.size_bytes, v->third_word);
	ev = next(EVENT_RPC_REPLY);
	assert_int_equal(ev->rpc.reply.backlog_ns, v->wide);
	assert_int_equal(ev->rpc.reply.round_trip_ns, v->other_wide);
	assert_int_equal(ev->rpc.reply.transmissions, v->other_word);
	assert_int_equal(ev->rpc.reply.done_bytes, v->third_word);
	assert_int_equal(ev->rpc.reply.status, v->fd);
	assert_int_equal(next(EVENT_RPC_END)->rpc.id, v->word);
}

static void try_command(struct iot_stream *s, const struct sample *v)
{
	iot_encode_command(s, v->word,
			   &(struct iot_command){ IOT_PROTOCOL_NVME, v->other_word, v->third_word,
						  v->word, v->extent.opf, v->word & 1 });

	const struct event *ev = next(EVENT_COMMAND);

	assert_int_equal(ev->command.request, v->word);
	assert_int_equal(ev->command.result.protocol, PROTOCOL_NVME);
	assert_int_equal(ev->command.result.opcode, v->other_word);
	assert_int_equal(ev->command.result.queue, v->third_word);
	assert_int_equal(ev->command.result.status, v->word);
	assert_int_equal(ev->command.result.sense, v->extent.opf);
	assert_int_equal(ev->command.result.timed_out, v->word & 1);
}

/* Notes a stack before each of many records, as the scheduler's handlers do, and names it late. */
static void try_stacks(struct iot_stream *s, const struct sample *v)
{
	size_t length = v->word ? v->word % (sizeof(stack_text) - 1) : sizeof(stack_text) - 1;
	u64 first_ns = s->now_ns;

	memset(stack_text, 0, sizeof(stack_text));
	memset(stack_text, 'f', length);
	s->in_scheduler = true;
	for (u32 i = 0; i < 100; i++, s->now_ns += 7) {
		if (s->unnamed_count == IOT_MAX_UNNAMED)
			iot_name_stacks(s);
		iot_make_room(s, IOT_STACK_BYTES(IOT_MAX_STACK_TEXT));
		s->unnamed[s->unnamed_count].place = s->next;
		s->unnamed[s->unnamed_count++].stack.id = 1U << 31 | i;
		s->limit = NULL;
		iot_encode_away(s, v->wide, i, 0, 1U << 31 | i);
	}
	iot_send_frame(s);
	for (u32 i = 0; i < 100; i++) {
		const struct event *ev = next_at(EVENT_STACK, TIME_ANY);

		assert_int_equal(ev->stack.id, 1U << 31 | i);
		assert_string_equal(ev->text, stack_text);
		assert_int_equal(next_at(EVENT_AWAY, first_ns + 7ULL * i)->away.runnable_ns, i);
	}
}

/* With no default, so that a new kind does not compile until it has a case. */
/* NOLINTNEXTLINE(readability-function-size) */
static void try_kind(enum iot_kind kind, const struct sample *v)
{
	struct iot_stream *s = restart(&iot_streams[CPU]);

	switch (kind) {
	case IOT_REC_HEADER:
		return try_header(v);
	case IOT_REC_CPU_STATE:
	case IOT_REC_WATERMARK:
	case IOT_REC_END:
		return try_progress(v);
	case IOT_REC_RESUME:
	case IOT_REC_SAVED:
		return try_ring(v);
	case IOT_REC_TASK:
	case IOT_REC_THREAD:
	case IOT_REC_FORK:
	case IOT_REC_EXEC:
	case IOT_REC_TASK_EXIT:
		return try_tasks(s, v);
	case IOT_REC_FILE:
	case IOT_REC_DISK:
	case IOT_REC_TEXT:
	case IOT_REC_FILE_NAME:
	case IOT_REC_DISK_NAME:
		return try_names(s, v);
	case IOT_REC_CALL_ENTER:
	case IOT_REC_CALL_TARGET:
	case IOT_REC_CALL_EXIT:
		return try_calls(s, v);
	case IOT_REC_VFS:
	case IOT_REC_ASYNC_SUBMIT:
	case IOT_REC_ASYNC_DONE:
		return try_vfs(s, v);
	case IOT_REC_PAGE:
	case IOT_REC_THROTTLE:
		return try_pages(s, v);
	case IOT_REC_BIO_QUEUE:
	case IOT_REC_BIO_MERGE:
	case IOT_REC_BIO_SPLIT:
	case IOT_REC_BIO_REMAP:
	case IOT_REC_RQ_GET:
	case IOT_REC_RQ_INSERT:
	case IOT_REC_RQ_REQUEUE:
	case IOT_REC_RQ_REMAP:
	case IOT_REC_RQ_COMPLETE:
	case IOT_REC_BIO_COMPLETE:
		return try_blocks(v);
	case IOT_REC_RQ_ISSUE:
		return try_issue(s, v);
	case IOT_REC_RANGE:
		return try_ranges(s, v);
	case IOT_REC_COMMIT_START:
		return try_journal(s, v, kind, EVENT_COMMIT_START);
	case IOT_REC_COMMIT_END:
		return try_journal(s, v, kind, EVENT_COMMIT_END);
	case IOT_REC_COMMIT_WAIT:
		return try_journal(s, v, kind, EVENT_COMMIT_WAIT);
	case IOT_REC_LOG_FORCE:
		return try_journal(s, v, kind, EVENT_LOG_FORCE);
	case IOT_REC_CALL_PATH:
		return try_call_path(s, v);
	case IOT_REC_BIO_HOLD:
		return try_hold(s, v);
	case IOT_REC_AWAY:
	case IOT_REC_WAKE:
	case IOT_REC_RECLAIM:
		return try_sched(s, v);
	case IOT_REC_CALL_END:
	case IOT_REC_FAULT:
		return try_lingering(s, v);
	case IOT_REC_MOUNT:
		return try_mount(s, v);
	case IOT_REC_RPC_BEGIN:
	case IOT_REC_RPC_REPLY:
	case IOT_REC_RPC_END:
		return try_rpc(s, v);
	case IOT_REC_COMMAND:
		return try_command(s, v);
	case IOT_REC_STACK:
		return try_stacks(s, v);
	}
}

static void every_field_of_every_kind_comes_back(void **state)
{
	(void)state;
	for (size_t i = 0; i < sizeof(samples) / sizeof(*samples); i++)
		for (unsigned kind = 0; kind <= UINT8_MAX; kind++)
			try_kind(kind, &samples[i]);
	restart(&iot_streams[CPU]);
	for (unsigned kind = 0; kind < TABLE_ROWS(EVENT_TABLE); kind++) {
		/* The converter makes these three itself, from the control stream. */
		bool derived = kind == EVENT_HEADER || kind == EVENT_WATERMARK || kind == EVENT_GAP;

		if (!derived && !sent.kinds_seen[kind])
			fail_msg("no record of the tapset gives an event %s", event_name(kind));
	}
}

/* Each frame must set the task and the file again, and a text must never straddle two. */
static void paths_of_every_length_survive_the_ends_of_frames(void **state)
{
	const struct sample *v = &samples[2];
	char path[RECORD_MAX_TEXT];

	(void)state;
	for (size_t i = 0; i < sizeof(path); i++)
		path[i] = (char)(1 + i % 251);
	for (size_t length = 0; length <= sizeof(path); length++) {
		struct iot_stream *s = restart(&iot_streams[CPU]);
		size_t count = 2 + IOT_FRAME_BYTES / (length + 4);
		u64 time_ns = s->now_ns;

		for (size_t i = 0; i < count; i++, s->now_ns += 3) {
			iot_make_room(s, IOT_TEXT_BYTES(length));
			iot_set_task(s, v->word, v->other_word);
			iot_set_file(s, &v->file);
			iot_encode_file_name(s, IOT_NAME_DELETED, "fifteen_letters");
			iot_put_text(s, path, length);
		}
		for (size_t i = 0; i < count; i++, time_ns += 3) {
			const struct event *ev = next_at(EVENT_FILE_NAME, time_ns);

			assert_int_equal(ev->tid, v->word);
			assert_file(ev->file_type, ev->file, &v->file);
			assert_int_equal(strlen(ev->text), length);
			assert_memory_equal(ev->text, path, length);
		}
		assert_in_range(sent.count, 2, MAX_FRAMES);
		assert_int_equal(sent.frames[sent.count - 1]->made, s->made);
	}
	restart(&iot_streams[CPU]);
}

/* In the kernel, an event that outgrew its room would overwrite the next CPU's stream. */
static void the_largest_events_fit_their_room(void **state)
{
	const struct sample *v = &samples[2];
	char name[IOT_MAX_HOST_OR_RELEASE + 1] = { 0 };
	const struct iot_header header = {
		~0ULL, ~0ULL, ~0ULL, ~0U, ~0U, ~0U, ~0U, name, name, name, name, "",
	};
	struct iot_stream *s = restart(&iot_streams[CPU]);
	u32 bios[IOT_MAX_ISSUED_BIOS];

	(void)state;
	memset(name, 'x', sizeof(name) - 1);
	for (u32 i = 0; i < IOT_MAX_ISSUED_BIOS; i++)
		bios[i] = (1 << 28) - 1;
	s->now_ns = ~0ULL;
	iot_set_task(s, v->word, 0);
	iot_encode_thread(
		s, &(struct iot_thread){ v->word, v->word, v->word, v->word, name, name, "" });
	iot_set_disk(s, v->word);
	iot_encode_disk_name(s, v->word, name, 32, v->word);
	iot_encode_issue(s, v->extent, v->word, bios, IOT_MAX_ISSUED_BIOS);
	assert_in_range(s->next - s->records, 0, IOT_EVENT_BYTES);

	char title[2 * IOT_MAX_BODY] = "";

	memset(title, 'x', sizeof(title) - 1);
	s = restart(&iot_streams[CPU]);
	s->now_ns = ~0ULL;
	iot_encode_thread(s, &(struct iot_thread){ ~0U, ~0U, ~0U, ~0U, name, name, title });
	assert_in_range(s->next - s->records, IOT_MAX_TITLE, 2 + IOT_MAX_BODY);

	s = restart(&iot_control);
	s->now_ns = ~0ULL;
	iot_encode_header(s, &header);
	assert_in_range(s->next - s->records, 0, 2 + IOT_MAX_BODY);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_field_of_every_kind_comes_back),
		cmocka_unit_test(paths_of_every_length_survive_the_ends_of_frames),
		cmocka_unit_test(the_largest_events_fit_their_room),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * record.c - turn records into events. iotrace-capture(5) is the specification.
 */
#include "input/capture/record.h"

#include <string.h>

#include "base/alloc.h"

#define PAGE_UNIT_BYTES 4096U /* whatever the host's page size */
#define MAX_SECTORS (UINT32_MAX / SECTOR_BYTES)

/* A record's body. After a field that overruns it, at is past end. */
struct fields {
	const uint8_t *at, *end;
};

static inline uint64_t get(struct fields *f)
{
	if (f->at >= f->end)
		return 0;

	uint64_t value = *f->at++;

	if (value < 0x80)
		return value;
	value &= 0x7f;
	for (unsigned shift = 7; shift < 64; shift += 7) {
		uint64_t byte = *f->at++;

		value |= (byte & 0x7f) << shift;
		if (byte < 0x80)
			return value;
	}
	f->at = f->end + 1;
	return 0;
}

static inline int64_t get_signed(struct fields *f)
{
	uint64_t value = get(f);

	return (int64_t)(value >> 1 ^ (0 - (value & 1)));
}

/* 0 stands for unknown, and wraps to OFFSET_UNKNOWN. */
static inline uint64_t get_offset(struct fields *f)
{
	return get(f) - 1;
}

/* The text is cut to fit, and has been zeroed. */
static void get_string(struct fields *f, char *text, size_t room)
{
	uint64_t length = get(f);

	if (f->at > f->end || length > (size_t)(f->end - f->at)) {
		f->at = f->end + 1;
		return;
	}
	memcpy(text, f->at, MIN(length, room - 1));
	f->at += length;
}

/* Returns the next record's kind and body, or REC_PADDING at the frame's end. */
static inline unsigned next_record(struct record_cursor *c, struct fields *f)
{
	const uint8_t *at = c->at;

	if (at[0] == REC_PADDING) /* which the slack after the frame also reads as */
		return REC_PADDING;
	if (2 + at[1] > c->end - at) {
		c->loss->counts[LOSS_DAMAGED_BYTES] += c->end - at;
		c->at = c->end;
		return REC_PADDING;
	}
	*f = (struct fields){ at + 2, at + 2 + at[1] };
	c->at = f->end;
	return at[0];
}

void record_start(struct record_cursor *c, const struct frame *frame, struct loss *loss)
{
	*c = (struct record_cursor){
		.at = frame->records,
		.end = frame->records + frame->size_bytes,
		.time_ns = frame->base_ns,
		.loss = loss,
	};
}

/* Returns a value of an enum that has `count`, or else counts the record and returns `unknown`. */
static inline unsigned get_enum(const struct record_cursor *c, struct fields *f, unsigned count,
				unsigned unknown)
{
	uint64_t value = get(f);

	if (value < count)
		return value;
	c->loss->counts[LOSS_UNKNOWN_RECORDS]++;
	return unknown;
}

static void set_file(struct record_cursor *c, struct fields *f)
{
	c->file_type = get_enum(c, f, FILE_TYPE_COUNT, FILE_NONE);
	c->file.dev = get(f);
	c->file.ino = get(f);
	c->file.generation = get(f);
	if (c->file_type == FILE_NONE)
		c->file = (struct file_id){ 0 };
}

static void add_range(const struct record_cursor *c, struct fields *f, struct decoded *d)
{
	uint32_t *count = &d->event.block.queue.range_count;

	if ((d->event.kind != EVENT_BIO_QUEUE && d->event.kind != EVENT_BIO_HOLD) ||
	    *count == RECORD_MAX_RANGES || c->file_type == FILE_NONE)
		return;

	struct bio_range *range = &d->ranges[(*count)++];

	range->file = c->file;
	range->file_type = c->file_type;
	range->size_bytes = get(f);
	range->file_offset = get(f);
	range->bio_offset = get(f);
}

static void add_text(const struct fields *f, struct decoded *d)
{
	size_t length = MIN((size_t)(f->end - f->at), RECORD_MAX_TEXT - d->text_bytes);

	memcpy(d->text + d->text_bytes, f->at, length);
	d->text_bytes += length;
	d->text[d->text_bytes] = '\0';
	d->event.text = d->text;
}

/* Takes in the untimed records, some of which belong to d, up to the next timed one. */
static inline void advance(struct record_cursor *c, struct decoded *d)
{
	struct fields f;

	while ((c->kind = next_record(c, &f)) != REC_PADDING) {
		if (c->kind >= REC_FIRST_TIMED) {
			c->time_ns += get(&f);
			c->fields = f.at;
			return;
		}
		if (c->kind == REC_TASK) {
			c->tid = get(&f);
			c->pid = c->tid - (uint32_t)get_signed(&f);
		} else if (c->kind == REC_FILE) {
			set_file(c, &f);
		} else if (c->kind == REC_DISK) {
			c->disk = get(&f);
		} else if (c->kind == REC_RANGE && d) {
			add_range(c, &f, d);
		} else if (c->kind == REC_TEXT && d) {
			add_text(&f, d);
		} else {
			c->loss->counts[LOSS_UNKNOWN_RECORDS]++;
		}
	}
}

void record_first(struct record_cursor *c)
{
	advance(c, NULL);
}

static inline enum call get_call(const struct record_cursor *c, struct fields *f)
{
	uint64_t call = get(f);

	if (call != CALL_UNKNOWN && call != CALL_FAULT && call < CALL_COUNT)
		return call;
	c->loss->counts[LOSS_UNKNOWN_RECORDS]++;
	return CALL_UNKNOWN;
}

/* Returns false for an operation that this version does not know in such a record. */
static inline bool get_io_op(struct fields *f, struct event *ev)
{
	uint64_t op = get(f);

	ev->call.op = MIN(op, IO_UNKNOWN);
	return op < IO_UNKNOWN && op != IO_METADATA && op != IO_FAULT;
}

static inline bool decode_submit(const struct record_cursor *c, struct fields *f, struct event *ev)
{
	ev->call.id = get(f);
	ev->call.call = get_call(c, f);

	bool known = get_io_op(f, ev);

	ev->call.size_bytes = get(f);
	ev->call.offset = get(f);
	ev->call.mode = get(f);
	ev->call.fd = (int32_t)(get(f) - 1);
	return known;
}

static inline bool decode_vfs(struct fields *f, struct event *ev)
{
	bool known = get_io_op(f, ev);

	ev->call.fd = -1;
	ev->call.offset = get(f);
	ev->call.size_bytes = get(f);
	ev->call.mode = get(f);
	return known;
}

static inline bool decode_page(struct fields *f, struct event *ev)
{
	uint64_t op = get(f);

	ev->page.op = op < PAGE_OP_COUNT ? op : PAGE_ADD;
	ev->page.offset = get(f) * PAGE_UNIT_BYTES;
	ev->page.size_bytes = get(f) * PAGE_UNIT_BYTES;
	ev->page.duration_ns = get(f);
	return op < PAGE_OP_COUNT;
}

static inline void decode_enter(const struct record_cursor *c, struct fields *f, struct event *ev)
{
	ev->call.call = get_call(c, f);
	ev->call.fd = (int32_t)get_signed(f);
	ev->call.size_bytes = get(f);
	ev->call.offset = get_offset(f);
	ev->call.mode = get(f);
	ev->call.flags = get(f);
}

static void decode_thread(struct fields *f, struct decoded *d)
{
	struct event *ev = &d->event;

	ev->thread.flags = get(f);
	ev->thread.parent_pid = get(f);
	ev->thread.namespace_pid = get(f);
	get_string(f, ev->thread.comm, sizeof(ev->thread.comm));
	get_string(f, ev->thread.process_comm, sizeof(ev->thread.process_comm));
	ev->thread.uid_plus_one = get(f);
	if (f->at < f->end) {
		ev->thread.title = memset(d->source, 0, sizeof(d->source));
		get_string(f, d->source, sizeof(d->source));
	}
}

static void decode_disk_name(const struct record_cursor *c, struct fields *f, struct decoded *d)
{
	d->event.disk.dev = c->disk;
	d->event.disk.flags = get(f);
	d->event.text = memset(d->text, 0, UINT8_MAX);
	get_string(f, d->text, UINT8_MAX);
	d->text_bytes = strlen(d->text);
	d->event.disk.serial = get(f);
}

static inline void decode_owner(const struct record_cursor *c, struct fields *f, struct decoded *d)
{
	d->event.block.queue.owner = get_enum(c, f, OWNER_COUNT, OWNER_UNKNOWN);
	d->event.block.queue.memory = get(f);
	d->event.block.queue.ranges = d->ranges;
}

static void decode_hold(const struct record_cursor *c, struct fields *f, struct decoded *d)
{
	struct block_event *b = &d->event.block;
	uint64_t sectors;

	b->dev = c->disk;
	b->sector = get(f);
	sectors = get(f);
	b->size_bytes = MIN(sectors, MAX_SECTORS) * SECTOR_BYTES;
	b->opf = get(f);
	b->id = get(f);
	decode_owner(c, f, d);
}

static inline void decode_away(struct fields *f, struct event *ev)
{
	ev->away.ns = get(f);
	ev->away.runnable_ns = get(f);
	ev->away.flags = get(f);
	ev->away.stack = get(f);
}

static void decode_wake(struct fields *f, struct event *ev)
{
	ev->wake.tid = get(f);
	ev->wake.slept_ns = get(f);
	ev->wake.gives_cpu = !ev->wake.slept_ns;
	ev->wake.stack = get(f);
}

static void decode_throttle(struct fields *f, struct event *ev)
{
	ev->throttle.pause_ns = get(f);
	ev->throttle.limit_bytes = get(f) * PAGE_UNIT_BYTES;
	ev->throttle.host_limit_bytes = get(f) * PAGE_UNIT_BYTES;
}

/* For a record whose text may be empty, and then has no TEXT record. */
static void expect_text(struct decoded *d)
{
	d->text[0] = '\0';
	d->event.text = d->text;
}

static void decode_mount(struct fields *f, struct decoded *d)
{
	d->event.mount.dev = get(f);
	d->event.mount.id = get(f);
	d->event.mount.client = get(f);
	d->event.mount.flags = get(f);
	get_string(f, d->event.mount.fs_type, sizeof(d->event.mount.fs_type));
	d->event.mount.source = memset(d->source, 0, sizeof(d->source));
	get_string(f, d->source, sizeof(d->source));
	expect_text(d);
}

static void decode_rpc(struct fields *f, struct event *ev)
{
	char procedure[PROCEDURE_BYTES] = "";

	ev->rpc.id = get(f);
	if (ev->kind == EVENT_RPC_BEGIN) {
		ev->rpc.client = get(f);
		ev->rpc.request.version = get(f);
		get_string(f, procedure, sizeof(procedure));
		rpc_request_name(&ev->rpc.request, procedure);
		ev->rpc.request.offset = get_offset(f);
		ev->rpc.request.size_bytes = get(f);
	} else if (ev->kind == EVENT_RPC_REPLY) {
		ev->rpc.reply.backlog_ns = get(f);
		ev->rpc.reply.round_trip_ns = get(f);
		ev->rpc.reply.transmissions = get(f);
		ev->rpc.reply.done_bytes = get(f);
		ev->rpc.reply.status = (int32_t)get_signed(f);
	}
}

static bool decode_command(struct fields *f, struct event *ev)
{
	struct command_result *result = &ev->command.result;
	uint64_t protocol;

	ev->command.request = get(f);
	protocol = get(f);
	result->protocol = protocol < PROTOCOL_COUNT ? protocol : PROTOCOL_SCSI;
	result->opcode = get(f);
	result->queue = get(f);
	result->status = get(f);
	result->sense = get(f);
	result->timed_out = get(f);
	return protocol < PROTOCOL_COUNT;
}

static inline void decode_block(struct record_cursor *c, struct fields *f, struct decoded *d)
{
	struct block_event *b = &d->event.block;
	enum event_kind kind = d->event.kind;
	uint64_t value;

	if (c->kind < REC_FIRST_SHORT) {
		c->sector += (uint64_t)get_signed(f);
		value = get(f);
		c->size_bytes = MIN(value, MAX_SECTORS) * SECTOR_BYTES;
		c->opf = get(f);
	}
	b->dev = c->disk;
	b->sector = c->sector;
	b->size_bytes = c->size_bytes;
	b->opf = c->opf;
	b->id = get(f);
	if (kind == EVENT_BIO_QUEUE) {
		decode_owner(c, f, d);
	} else if (kind == EVENT_BIO_MERGE) {
		b->front = get(f);
	} else if (kind == EVENT_BIO_SPLIT) {
		b->rest_id = get(f);
	} else if (kind == EVENT_BIO_REMAP || kind == EVENT_RQ_REMAP) {
		b->from.dev = get(f);
		b->from.sector = get(f);
	} else if (kind == EVENT_RQ_ISSUE) {
		value = get(f);
		b->issue.bio_count = MIN(value, RECORD_MAX_BIOS);
		b->issue.bios = d->bios;
		for (uint32_t i = 0; i < b->issue.bio_count; i++)
			d->bios[i] = get(f);
	} else if (kind == EVENT_RQ_COMPLETE) {
		value = get(f);
		b->complete.done_bytes =
			b->size_bytes - MIN(value, b->size_bytes / SECTOR_BYTES) * SECTOR_BYTES;
		b->complete.error = get(f);
	} else if (kind == EVENT_BIO_COMPLETE) {
		b->complete.done_bytes = b->size_bytes;
		b->complete.error = get(f);
	}
}

/* Returns false if the record means nothing to this version, so that it gives no event. */
/* NOLINTNEXTLINE(readability-function-size): one flat switch, so that no kind can be left out */
static inline bool decode_fields(struct record_cursor *c, struct fields *f, struct decoded *d)
{
	struct event *ev = &d->event;

	switch (ev->kind) {
	case EVENT_HEADER:
	case EVENT_WATERMARK:
	case EVENT_GAP:
		return false;
	case EVENT_THREAD:
		decode_thread(f, d);
		break;
	case EVENT_FORK:
		ev->fork.tid = get(f);
		ev->fork.pid = get(f);
		break;
	case EVENT_EXEC:
		ev->exec.old_tid = get(f);
		break;
	case EVENT_TASK_EXIT:
		ev->task_exit.last = get(f);
		break;
	case EVENT_FILE_NAME:
		ev->name.flags = get(f);
		get_string(f, ev->name.fs_type, sizeof(ev->name.fs_type));
		expect_text(d);
		break;
	case EVENT_STACK:
		ev->stack.id = get(f);
		expect_text(d);
		break;
	case EVENT_CALL_PATH:
		ev->path.second = get(f);
		expect_text(d);
		break;
	case EVENT_MOUNT:
		decode_mount(f, d);
		break;
	case EVENT_CALL_END:
		break;
	case EVENT_FAULT:
		ev->fault.executable = get(f);
		break;
	case EVENT_RPC_BEGIN:
	case EVENT_RPC_REPLY:
	case EVENT_RPC_END:
		decode_rpc(f, ev);
		break;
	case EVENT_COMMAND:
		return decode_command(f, ev);
	case EVENT_AWAY:
		decode_away(f, ev);
		break;
	case EVENT_WAKE:
		decode_wake(f, ev);
		break;
	case EVENT_RECLAIM:
		ev->reclaim = get_enum(c, f, RECLAIM_COUNT, RECLAIM_HOST);
		break;
	case EVENT_BIO_HOLD:
		decode_hold(c, f, d);
		break;
	case EVENT_DISK_NAME:
		decode_disk_name(c, f, d);
		break;
	case EVENT_CALL_ENTER:
		decode_enter(c, f, ev);
		break;
	case EVENT_CALL_EXIT:
		ev->result.elapsed_ns = get(f);
		ev->result.value = get_signed(f);
		ev->result.offset = get_offset(f);
		ev->result.lingers = get(f);
		break;
	case EVENT_VFS:
		return decode_vfs(f, ev);
	case EVENT_CALL_TARGET:
		ev->call.fd = (int32_t)get_signed(f);
		ev->call.offset = get_offset(f);
		ev->call.mode = get(f);
		break;
	case EVENT_ASYNC_SUBMIT:
		return decode_submit(c, f, ev);
	case EVENT_ASYNC_DONE:
		ev->result.id = get(f);
		ev->result.value = get_signed(f);
		ev->result.offset = OFFSET_UNKNOWN;
		break;
	case EVENT_PAGE:
		return decode_page(f, ev);
	case EVENT_THROTTLE:
		decode_throttle(f, ev);
		break;
	case EVENT_BIO_QUEUE:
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
		decode_block(c, f, d);
		break;
	case EVENT_COMMIT_START:
	case EVENT_COMMIT_END:
	case EVENT_COMMIT_WAIT:
		ev->journal.dev = get(f);
		ev->journal.transaction = get(f);
		break;
	case EVENT_LOG_FORCE:
		ev->journal.dev = get(f);
		ev->journal.disk = get(f);
		break;
	}
	return true;
}

enum {
	WITH_TASK = 1,
	WITH_FILE = 2
};

/* By record kind. An unknown kind has the event 0, which no CPU's record has. */
_Static_assert(EVENT_HEADER == 0, "decode_fields takes it for an unknown kind");
static const struct meaning {
	uint8_t event, context;
	uint16_t layer;
} kinds[256] = {
	[REC_THREAD] = { EVENT_THREAD, WITH_TASK, 0 },
	[20] = { EVENT_FORK, WITH_TASK, LAYER_SYSCALL },
	[21] = { EVENT_EXEC, WITH_TASK, LAYER_SYSCALL },
	[22] = { EVENT_TASK_EXIT, WITH_TASK, LAYER_SYSCALL },
	[REC_FILE_NAME] = { EVENT_FILE_NAME, WITH_TASK | WITH_FILE, 0 },
	[REC_DISK_NAME] = { EVENT_DISK_NAME, 0, 0 },
	[REC_STACK] = { EVENT_STACK, 0, LAYER_SCHED },
	[REC_MOUNT] = { EVENT_MOUNT, 0, 0 },
	[32] = { EVENT_CALL_ENTER, WITH_TASK | WITH_FILE, LAYER_SYSCALL },
	[33] = { EVENT_CALL_EXIT, WITH_TASK | WITH_FILE, LAYER_SYSCALL },
	[34] = { EVENT_VFS, WITH_TASK | WITH_FILE, LAYER_VFS },
	[35] = { EVENT_CALL_TARGET, WITH_TASK | WITH_FILE, LAYER_SYSCALL },
	[36] = { EVENT_ASYNC_SUBMIT, WITH_TASK | WITH_FILE, LAYER_VFS },
	[37] = { EVENT_ASYNC_DONE, 0, LAYER_VFS },
	[38] = { EVENT_CALL_PATH, WITH_TASK | WITH_FILE, LAYER_METADATA },
	[39] = { EVENT_CALL_END, WITH_TASK, LAYER_SCHED },
	[48] = { EVENT_PAGE, WITH_TASK | WITH_FILE, LAYER_PAGE },
	[49] = { EVENT_THROTTLE, WITH_TASK, LAYER_PAGE },
	[50] = { EVENT_FAULT, WITH_TASK | WITH_FILE, LAYER_PAGE },
	[56] = { EVENT_RPC_BEGIN, WITH_TASK | WITH_FILE, LAYER_NFS },
	[57] = { EVENT_RPC_REPLY, 0, LAYER_NFS },
	[58] = { EVENT_RPC_END, 0, LAYER_NFS },
	[64] = { EVENT_BIO_QUEUE, WITH_TASK, LAYER_BLOCK },
	[65] = { EVENT_BIO_MERGE, 0, LAYER_BLOCK },
	[66] = { EVENT_BIO_SPLIT, 0, LAYER_BLOCK },
	[67] = { EVENT_BIO_REMAP, WITH_TASK, LAYER_BLOCK },
	[68] = { EVENT_RQ_GET, 0, LAYER_BLOCK },
	[69] = { EVENT_RQ_INSERT, 0, LAYER_BLOCK },
	[70] = { EVENT_RQ_ISSUE, 0, LAYER_BLOCK },
	[71] = { EVENT_RQ_REQUEUE, 0, LAYER_BLOCK },
	[72] = { EVENT_RQ_REMAP, 0, LAYER_BLOCK },
	[73] = { EVENT_RQ_COMPLETE, 0, LAYER_BLOCK },
	[74] = { EVENT_BIO_COMPLETE, 0, LAYER_BLOCK },
	[80] = { EVENT_COMMIT_START, WITH_TASK, LAYER_JOURNAL },
	[81] = { EVENT_COMMIT_END, WITH_TASK, LAYER_JOURNAL },
	[82] = { EVENT_COMMIT_WAIT, WITH_TASK, LAYER_JOURNAL },
	[83] = { EVENT_LOG_FORCE, WITH_TASK, LAYER_JOURNAL },
	[84] = { EVENT_BIO_HOLD, WITH_TASK, LAYER_BLOCK },
	[85] = { EVENT_COMMAND, 0, LAYER_DRIVER },
	[88] = { EVENT_AWAY, WITH_TASK, LAYER_SCHED },
	[89] = { EVENT_WAKE, WITH_TASK, LAYER_SCHED },
	[90] = { EVENT_RECLAIM, WITH_TASK, LAYER_SCHED },
};

static inline const struct meaning *meaning_of(unsigned kind)
{
	bool is_short = kind >= REC_FIRST_SHORT && kind <= REC_LAST_SHORT;

	return &kinds[is_short ? kind - REC_FIRST_SHORT + REC_FIRST_BLOCK : kind];
}

bool record_decode(struct record_cursor *c, struct decoded *out)
{
	static const struct event blank;
	const struct meaning *meaning = meaning_of(c->kind);
	struct fields f = { c->fields, c->at };
	struct event *ev = &out->event;
	bool known;

	*ev = blank;
	out->text_bytes = 0;
	ev->kind = meaning->event;
	if (meaning->context & WITH_TASK) {
		ev->tid = c->tid;
		ev->pid = c->pid;
	}
	if (meaning->context & WITH_FILE) {
		ev->file_type = c->file_type;
		ev->file = c->file;
	}
	known = decode_fields(c, &f, out);
	if (f.at > f.end)
		c->loss->counts[LOSS_DAMAGED_BYTES] += MAX(f.end - c->fields, 1);
	else if (!known)
		c->loss->counts[LOSS_UNKNOWN_RECORDS]++;
	advance(c, out);
	return known && f.at <= f.end;
}

/* The text has been zeroed. */
static void get_control_text(struct record_cursor *c, char *text, size_t room)
{
	size_t used = 0;

	for (struct fields part; c->at[0] == REC_TEXT && next_record(c, &part);) {
		size_t length = MIN((size_t)(part.end - part.at), room - 1 - used);

		memcpy(text + used, part.at, length);
		used += length;
	}
}

static void decode_trigger(struct record_cursor *c, struct fields *f, struct trigger *t)
{
	t->known = true;
	t->cause = get_enum(c, f, CAUSE_COUNT, CAUSE_ASKED);
	t->subject = t->cause == CAUSE_CALL ? get_enum(c, f, CALL_COUNT, CALL_UNKNOWN) : get(f);
	t->start_ns = get(f);
	t->duration_ns = get(f) & INT64_MAX;
	t->ended = get(f);
	t->pid = get(f);
	get_string(f, t->comm, sizeof(t->comm));
	get_control_text(c, t->path, sizeof(t->path));
}

static void decode_header(struct record_cursor *c, struct fields *f, struct control *out)
{
	struct capture_info *info = &out->header.info;
	uint64_t wall_ns = get(f);

	info->format = CAPTURE_FORMAT_NAME;
	out->header.start_ns = get(f);
	info->start_wall_ns = wall_ns ? wall_ns - (out->time_ns - out->header.start_ns) : 0;
	info->page_size = get(f);
	info->layers = get(f);
	info->hooks = get(f);
	info->flags = get(f);
	info->target_pid = get(f);
	get_string(f, info->host, sizeof(info->host));
	get_string(f, info->kernel, sizeof(info->kernel));
	get_string(f, info->architecture, sizeof(info->architecture));
	get_string(f, info->systemtap, sizeof(info->systemtap));
	get_control_text(c, info->options, sizeof(info->options));
}

bool record_control(struct record_cursor *c, struct control *out)
{
	struct fields f;
	unsigned kind;

	while ((kind = next_record(c, &f)) != REC_PADDING) {
		size_t length = f.end - f.at;

		if (kind >= REC_FIRST_TIMED)
			c->time_ns += get(&f);
		memset(out, 0, sizeof(*out));
		out->time_ns = c->time_ns;
		if (kind == CONTROL_CPU_STATE) {
			out->state.cpu = (uint32_t)get(&f);
			out->state.sequence = (uint32_t)get(&f);
			out->state.made = get(&f);
			out->state.dropped = get(&f);
		} else if (kind == CONTROL_HEADER) {
			decode_header(c, &f, out);
		} else if (kind == CONTROL_WATERMARK) {
			out->watermark.skipped_probes = get(&f);
			out->watermark.overflows = get(&f);
			out->watermark.unsupported_calls = get(&f);
		} else if (kind == CONTROL_SAVED) {
			decode_trigger(c, &f, &out->trigger);
		} else if (kind == CONTROL_CUT) {
			out->cut.flags = get(&f);
			out->cut.window.start = get(&f);
			out->cut.window.end = get_offset(&f);
		} else if (kind != CONTROL_END && kind != CONTROL_RESUME) {
			c->loss->counts[LOSS_UNKNOWN_RECORDS]++;
			continue;
		}
		out->kind = kind;
		if (f.at <= f.end)
			return true;
		c->loss->counts[LOSS_DAMAGED_BYTES] += length;
	}
	return false;
}

struct frame_survey record_survey(const struct frame *frame)
{
	struct frame_survey survey = { .last_ns = frame->base_ns };
	struct loss uncounted = { 0 };
	struct record_cursor c;
	struct fields f;

	record_start(&c, frame, &uncounted);
	for (unsigned kind; (kind = next_record(&c, &f)) != REC_PADDING; survey.records++) {
		if (kind >= REC_FIRST_TIMED)
			survey.last_ns += get(&f);
		survey.layers |= meaning_of(kind)->layer;
		survey.has_names |= event_gives_a_name(meaning_of(kind)->event);
	}
	return survey;
}

struct cpu_state frame_state_before(const struct frame *frame)
{
	return (struct cpu_state){ frame->cpu, frame->sequence,
				   frame->made - MIN(frame->made, record_survey(frame).records),
				   frame->dropped };
}

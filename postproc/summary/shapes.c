/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * shapes.c - the fields of a summary, one a line, in the order in which they are written.
 *
 * A shape must give the same fields whatever its source holds, since blanks are made from zeros.
 * Where context->merged changes an order or a line break, it keeps that of release 1.0.0.
 */
#include "summary/shapes.h"

#include <math.h>

#include "base/text.h"
#include "summary/data_summary.h"

#define WAITS_SHOWN 16U

static const char *unless_empty(const char *text)
{
	return *text ? text : NULL;
}

static void describe_trigger(struct fields *parent, const struct trigger *trigger)
{
	static const char *const causes[CAUSE_COUNT] = { "signal", "call", "request" };
	struct fields *f = field_object(parent, "trigger", SUM_NONE, trigger->known);

	f->one_line = true;
	field_word(f, "cause", causes[trigger->cause]);
	field_word(f, "syscall", trigger->cause == CAUSE_CALL ? call_name(trigger->subject) : NULL);
	field_word(f, "dev",
		   trigger->cause == CAUSE_REQUEST ? text_device(trigger->subject).text : NULL);
	field_name(f, "path", TEXT_REWRITTEN, unless_empty(trigger->path));
	field_count(f, "pid", SUM_SAME, trigger->pid, trigger->pid);
	field_name(f, "comm", TEXT_REWRITTEN, unless_empty(trigger->comm));
	field_count(f, "start_ns", SUM_SAME, true, trigger->start_ns);
	field_count(f, "duration_ns", SUM_SAME, true, trigger->duration_ns);
	field_bool(f, "ended", SUM_SAME, trigger->ended || trigger->cause == CAUSE_ASKED);
}

static void describe_capture(struct fields *f, const struct totals *t)
{
	const struct capture_info *info = &t->info;

	field_word(f, "format", info->format);
	field_name(f, "host", TEXT_REWRITTEN, unless_empty(info->host));
	field_name(f, "kernel", TEXT_KEPT, unless_empty(info->kernel));
	field_name(f, "architecture", TEXT_KEPT, unless_empty(info->architecture));
	field_name(f, "systemtap", TEXT_KEPT, unless_empty(info->systemtap));
	field_name(f, "options", TEXT_REMOVED, unless_empty(info->options));
	field_count(f, "page_size", SUM_SAME, info->page_size, info->page_size);
	field_count(f, "target_pid", SUM_SAME, info->target_pid, info->target_pid);
	field_word(f, "start_time",
		   info->start_wall_ns ? text_wall_time(info->start_wall_ns).text : NULL);
	field_count(f, "from_ns", SUM_MAX, true, t->start_ns);
	field_count(f, "duration_ns", SUM_MAX, true, t->end_ns - t->start_ns);
	field_count(f, "events", SUM_ADD, true, t->events);

	struct fields *layers = field_words(f, "layers"), *hooks = field_words(f, "hooks");

	for (uint32_t bit = 1; layer_name(bit); bit <<= 1)
		if (info->layers & bit)
			field_word(layers, NULL, layer_name(bit));
	for (int hook = 0; hook < HOOK_COUNT; hook++)
		if (info->hooks >> hook & 1)
			field_word(hooks, NULL, hook_name(hook));
	if (f->context->merged)
		field_bool(f, "filtered", SUM_ANY, t->filter);
	field_bool(f, "all_devices", SUM_ALL,
		   !(info->lacks & LACKS_SETTINGS) && !(info->flags & CAPTURE_DEVICE_FILTER));
	if (!f->context->merged)
		field_bool(f, "filtered", SUM_ANY, t->filter);
	describe_trigger(f, &info->trigger);
}

static void describe_loss(struct fields *f, const struct totals *t)
{
	field_bool(f, "complete", SUM_ALL, loss_complete(&t->loss));
	for (int i = 0; i < LOSS_COUNT; i++)
		field_count(f, loss_name(i), SUM_ADD, loss_known(i, &t->info), t->loss.counts[i]);
}

struct cap_use {
	uint64_t limit, count;
};

static void describe_cap(struct fields *f, const void *source)
{
	const struct cap_use *use = source;

	f->one_line = true;
	field_count(f, "limit", SUM_SAME, true, use->limit);
	field_count(f, "count", SUM_ADD, true, use->count);
}

static const struct shape cap_shape = {
	.describe = describe_cap,
	.source_size = sizeof(struct cap_use),
};

static void describe_caps(struct fields *f, const struct totals *t)
{
	struct fields *caps = field_map(f, "caps", &cap_shape, true);

	for (int cap = 0; cap < CAP_COUNT; cap++)
		if (t->loss.caps[cap])
			fields_take(caps, cap_infos[cap].name,
				    fields_new(&cap_shape,
					       &(struct cap_use){ cap_infos[cap].limit,
								  t->loss.caps[cap] },
					       f->context));
}

static void describe_attribution(struct fields *f, const struct totals *t)
{
	for (int io_class = 0; io_class < CLASS_COUNT; io_class++) {
		g_autofree char *key = g_strconcat(io_class_name(io_class), "_bytes", NULL);

		field_count(f, g_intern_string(key), SUM_ADD, true, t->class_bytes[io_class]);
	}
}

static void describe_breakdown(struct fields *f, const uint64_t *breakdown_ns)
{
	struct fields *parts = field_object(f, "breakdown_ns", SUM_ADD, true);

	parts->one_line = !f->context->merged;
	for (int part = 0; part < PART_COUNT; part++)
		field_count(parts, part_name(part), SUM_ADD, true, breakdown_ns[part]);
}

/* A reason that the capture's settings cannot tell is null, unless it was seen all the same. */
void shapes_describe_reasons(struct fields *f, uint32_t known, const uint64_t *reasons_ns)
{
	struct fields *reasons = field_object(f, "reasons_ns", SUM_ADD, known);

	reasons->one_line = true;
	for (int reason = 0; reason < REASON_COUNT; reason++)
		field_count(reasons, reason_name(reason), SUM_KNOWN,
			    known >> reason & 1 || reasons_ns[reason], reasons_ns[reason]);
}

static void describe_syscall(struct fields *f, const void *source)
{
	const struct call_totals *sum = source;

	field_count(f, "count", SUM_ADD, true, sum->count);
	field_count(f, "bytes", SUM_ADD, true, sum->bytes);
	field_count(f, "errors", SUM_ADD, true, sum->errors);
	field_count(f, "incomplete", SUM_ADD, true, sum->incomplete);
	describe_breakdown(f, sum->breakdown_ns);
	shapes_describe_reasons(f, f->context->known->reasons, sum->reasons_ns);
	field_stat(f, "latency_ns", &sum->latency_ns);
	field_stat(f, "size_bytes", &sum->size_bytes);
}

static const struct shape syscall_shape = {
	.describe = describe_syscall,
	.source_size = sizeof(struct call_totals),
};

static void describe_requests(struct fields *f, const struct request_totals *sum)
{
	field_count(f, "count", SUM_ADD, true, sum->count);
	field_count(f, "bytes", SUM_ADD, true, sum->bytes);
	field_count(f, "errors", SUM_ADD, true, sum->errors);
	field_count(f, "requeues", SUM_ADD, true, sum->requeues);
	field_count(f, "incomplete", SUM_ADD, true, sum->incomplete);
	field_count(f, "failed_commands", SUM_ADD, f->context->known->commands,
		    sum->failed_commands);
	field_count(f, "timeouts", SUM_ADD, f->context->known->commands, sum->timeouts);
	field_stat(f, "queue_ns", &sum->queue_ns);
	field_stat(f, "device_ns", &sum->device_ns);
	field_stat(f, "total_ns", &sum->total_ns);
	field_stat(f, "size_bytes", &sum->size_bytes);
}

static void describe_device(struct fields *f, const void *source)
{
	const struct device_totals *d = source;

	if (f->context->merged)
		field_name(f, "host", TEXT_REWRITTEN, NULL);
	field_name(f, "name", TEXT_KEPT, d->device.name);
	field_word(f, "dev", text_device(d->device.dev).text);
	field_bool(f, "stacked", SUM_ANY, d->device.stacked);

	struct fields *events = field_object(f, "events", SUM_ADD, true);

	events->one_line = !f->context->merged;
	for (int stage = 0; stage < STAGE_COUNT; stage++)
		field_count(events, g_intern_string((char[]){ STAGE_LETTERS[stage], '\0' }),
			    SUM_ADD, f->context->known->device_events, d->device.events[stage]);
	for (int op = 0; op < BLOCK_OP_COUNT; op++)
		describe_requests(field_object(f, block_op_name(op), SUM_ADD, true), &d->ops[op]);
}

static const struct shape device_shape = {
	.describe = describe_device,
	.source_size = sizeof(struct device_totals),
	.identity = { "host", "dev", "name" },
};

/* Where only some processes or devices were traced, a row with nothing may be one of the others. */
static struct known known_of_row(const struct totals *t, const struct io_totals *io)
{
	struct known known = t->known;

	if (t->info.flags & CAPTURE_NARROWED && !io->opens && !io->reads && !io->writes &&
	    !io->syncs && !io->time_ns && !io->fault_ns)
		known.calls = known.cache = known.readahead = known.fault_times = false;
	if (t->info.flags & CAPTURE_DEVICE_FILTER && !io->device_read_bytes &&
	    !io->device_write_bytes && !io->journal_bytes && !io->metadata_bytes)
		known.devices = known.attribution = known.readahead = false;
	return known;
}

/* The columns that files and processes share. */
static void describe_io(struct fields *f, const struct known *known, bool device_bytes_known,
			const struct io_totals *io)
{
	bool hits_known =
		known->cache && (!io->read_bytes || io->cache_unknown_bytes < io->read_bytes);
	bool mmap_known = known->attribution && known->faults;

	field_count(f, "read_bytes", SUM_KNOWN, known->calls, io->read_bytes);
	field_count(f, "write_bytes", SUM_KNOWN, known->calls, io->write_bytes);
	field_count(f, "cache_hit_bytes", SUM_KNOWN, hits_known, io->cache_hit_bytes);
	field_count(f, "prefetched_bytes", SUM_KNOWN, hits_known, io->prefetched_bytes);
	field_count(f, "cache_unknown_bytes", SUM_KNOWN, known->calls, io->cache_unknown_bytes);
	field_count(f, "device_read_bytes", SUM_KNOWN, device_bytes_known, io->device_read_bytes);
	field_count(f, "device_write_bytes", SUM_KNOWN, device_bytes_known, io->device_write_bytes);
	field_count(f, "journal_bytes", SUM_KNOWN, known->attribution, io->journal_bytes);
	field_count(f, "metadata_bytes", SUM_KNOWN, known->attribution, io->metadata_bytes);
	if (!f->context->merged)
		field_count(f, "mmap_bytes", SUM_KNOWN, mmap_known, io->mmap_bytes);
	field_count(f, "network_read_bytes", SUM_KNOWN, known->rpcs, io->network_read_bytes);
	field_count(f, "network_write_bytes", SUM_KNOWN, known->rpcs, io->network_write_bytes);
	field_count(f, "opens", SUM_KNOWN, known->calls, io->opens);
	field_count(f, "reads", SUM_KNOWN, known->calls, io->reads);
	field_count(f, "writes", SUM_KNOWN, known->calls, io->writes);
	field_count(f, "syncs", SUM_KNOWN, known->calls, io->syncs);
	field_count(f, "errors", SUM_KNOWN, known->calls, io->errors);
	field_count(f, "time_ns", SUM_KNOWN, known->calls, io->time_ns);
	field_count(f, "fault_ns", SUM_KNOWN, known->fault_times, io->fault_ns);
	shapes_describe_reasons(f, known->calls ? known->reasons : 0, io->reasons_ns);
	field_count(f, "faults", SUM_KNOWN, known->faults, io->faults);
	if (f->context->merged)
		field_count(f, "mmap_bytes", SUM_KNOWN, mmap_known, io->mmap_bytes);
}

/* The process may be NULL. */
static void describe_pid_and_comm(struct fields *f, const struct process *process)
{
	field_count(f, "pid", SUM_SAME, process, process ? process->pid : 0);
	field_name(f, "comm", TEXT_REWRITTEN, process ? unless_empty(process->comm) : NULL);
}

static void describe_process(struct fields *f, const void *source)
{
	const struct process_totals *row = source;
	const struct process *process = &row->process;
	struct known known = known_of_row(f->context->totals, &row->io);
	const struct cgroup *cgroup = process->cgroup ? process->cgroup : &(struct cgroup){ 0 };
	bool other = row == &f->context->totals->other_processes;

	f->one_line = true;
	field_origin(f);
	describe_pid_and_comm(f, other ? NULL : process);
	field_count(f, "namespace_pid", SUM_SAME, process->namespace_pid, process->namespace_pid);
	field_count(f, "parent_pid", SUM_SAME, process->parent_pid, process->parent_pid);
	field_count(f, "uid", SUM_SAME, !other && process->uid != UID_UNKNOWN, process->uid);
	field_name(f, "cgroup", TEXT_REWRITTEN, cgroup->path);
	field_name(f, "unit", TEXT_REWRITTEN, cgroup->unit);
	field_name(f, "container", TEXT_REWRITTEN, cgroup->container);
	field_name(f, "title", TEXT_REWRITTEN, process->title ? process->title->text : NULL);
	field_mark(f, "other", other);
	describe_io(f, &known, known.devices, &row->io);
}

static const struct shape process_shape = {
	.describe = describe_process,
	.source_size = sizeof(struct process_totals),
	.identity = { "pid", "comm", "rank", "host" },
	.folds = true,
	.evictions = LOSS_EVICTED_PROCESS_ROWS,
};

static void describe_group(struct fields *f, const void *source)
{
	const struct group_totals *row = source;
	struct known known = known_of_row(f->context->totals, &row->io);

	f->one_line = true;
	field_name(f, "name", TEXT_REWRITTEN, row->name);
	field_mark(f, "other", !row->name);
	describe_io(f, &known, known.devices, &row->io);
}

const struct shape group_shape = {
	.describe = describe_group,
	.source_size = sizeof(struct group_totals),
	.identity = { "name" },
	.folds = true,
	.evictions = LOSS_EVICTED_GROUP_ROWS,
};

static void describe_groups(struct fields *f, const struct groups *groups)
{
	g_autofree char *by = groups ? grouping_describe(groups->by) : NULL;

	field_name(f, "grouped_by", TEXT_KEPT, by);

	struct fields *rows = field_rows(f, "groups", &group_shape, groups);

	for (size_t i = 0; groups && i < groups->rows.count; i++)
		fields_add_source(rows, groups->rows.all[i]);
	if (groups && io_totals_used(&groups->other.io))
		fields_add_source(rows, &groups->other);
}

static void describe_file(struct fields *f, const void *source)
{
	const struct file_totals *row = source;
	struct known known = known_of_row(f->context->totals, &row->io);
	bool other = row == &f->context->totals->other_files;

	f->one_line = true;
	field_name(f, "path", TEXT_REWRITTEN, row->path);
	field_name(f, "io_path", TEXT_REWRITTEN, row->io_path)->optional = true;
	field_name(f, "container", TEXT_REWRITTEN, other ? NULL : row->container)->optional = true;
	field_word(f, "dev", other ? NULL : text_device(row->id.dev).text);
	field_count(f, "ino", SUM_SAME, !other, row->id.ino);
	field_name(f, "fs_type", TEXT_KEPT, unless_empty(row->fs_type));
	field_mark(f, "other", other);
	field_mark(f, "deleted", row->name_flags & NAME_DELETED);
	field_mark(f, "path_truncated", row->name_flags & NAME_TRUNCATED);
	describe_io(f, &known, known.attribution, &row->io);
	field_count(f, "readahead_bytes", SUM_KNOWN, known.readahead, row->readahead_bytes);
	field_count(f, "readahead_unused_bytes", SUM_KNOWN, known.readahead,
		    file_unused_readahead_bytes(row));
	field_real(f, "read_amplification", NAN);
	field_real(f, "write_amplification", NAN);
}

/* Whether no device's bytes for a file mean that there were none. */
static bool shows_its_io(const struct fields *f)
{
	const char *type = fields_text(f, "fs_type"), *dev = fields_text(f, "dev");
	bool has_major = !dev || !g_str_has_prefix(dev, "0,");

	return !fields_count(f, "cache_unknown_bytes") &&
	       fs_shows_its_io(fs_kind_of(type ? type : "", (uint32_t)has_major << 20,
					  fields_text(f, "path")));
}

/* Sets a ratio to (the device's bytes + extra_bytes) / the calls' bytes, to three places. */
static void set_ratio(struct fields *f, const char *key, const char *device_key, double extra_bytes,
		      const char *call_key)
{
	struct field *ratio = fields_find(f, key);
	const struct field *device = fields_find(f, device_key);
	uint64_t call_bytes = fields_count(f, call_key);

	ratio->known = device->known && call_bytes && (device->count || shows_its_io(f));
	if (ratio->known)
		ratio->real = round(1000 * (device->count + extra_bytes) / call_bytes) / 1000;
}

static void derive_amplification(struct fields *f)
{
	set_ratio(f, "read_amplification", "device_read_bytes",
		  -(double)fields_count(f, "mmap_bytes"), "read_bytes");
	set_ratio(f, "write_amplification", "device_write_bytes",
		  (double)fields_count(f, "journal_bytes"), "write_bytes");
}

static const struct shape file_shape = {
	.describe = describe_file,
	.source_size = sizeof(struct file_totals),
	.derive = derive_amplification,
	.identity = { "path" },
	.folds = true,
	.evictions = LOSS_EVICTED_FILE_ROWS,
};

static void describe_rpcs(struct fields *f, const void *source)
{
	const struct rpc_totals *sum = source;

	field_count(f, "count", SUM_ADD, true, sum->count);
	field_count(f, "bytes", SUM_ADD, true, sum->bytes);
	field_count(f, "errors", SUM_ADD, true, sum->errors);
	field_count(f, "retransmissions", SUM_ADD, true, sum->retransmissions);
	field_count(f, "incomplete", SUM_ADD, true, sum->incomplete);
	field_stat(f, "backlog_ns", &sum->backlog_ns);
	field_stat(f, "round_trip_ns", &sum->round_trip_ns);
	field_stat(f, "total_ns", &sum->total_ns);
}

static const struct shape rpc_shape = {
	.describe = describe_rpcs,
	.source_size = sizeof(struct rpc_totals),
};

static void describe_mount(struct fields *f, const void *source)
{
	const struct mount_totals *row = source;
	struct known known = known_of_row(f->context->totals, &row->io);

	f->one_line = true;
	field_name(f, "path", TEXT_REWRITTEN, row->path);
	field_name(f, "type", TEXT_KEPT, unless_empty(row->fs_type));
	field_name(f, "source", TEXT_REWRITTEN, row->source);
	describe_io(f, &known, known.attribution, &row->io);

	struct fields *rpcs = field_map(f, "rpcs", &rpc_shape, known.rpcs);

	for (size_t i = 0; row->rpcs && i < row->rpcs->len; i++) {
		const struct rpc_totals *sum = row->rpcs->pdata[i];

		fields_take(rpcs, g_intern_string(sum->procedure),
			    fields_new(&rpc_shape, sum, f->context));
	}
}

static const struct shape mount_shape = {
	.describe = describe_mount,
	.source_size = sizeof(struct mount_totals),
	.identity = { "path", "type", "source" },
};

static void describe_bio_wait(struct fields *f, const void *source)
{
	const struct wait *wait = source;

	f->one_line = true;
	field_word(f, "part", part_name(reason_part(wait->reason)));
	field_name(f, "device", TEXT_KEPT, wait->bio.device ? wait->bio.device->name : NULL);
	field_word(f, "op", block_op_name(wait->bio.op));
	field_count(f, "sector", SUM_SAME, true, wait->bio.sector);
	field_count(f, "size_bytes", SUM_SAME, true, wait->bio.size_bytes);
	field_count(f, "errno", SUM_SAME, true, wait->bio.error);
	field_count(f, "queued_at_ns", SUM_SAME, true, wait->time.start);
	field_count(f, "issued_at_ns", SUM_SAME, true, wait->bio.issue_ns);
	field_count(f, "completed_at_ns", SUM_SAME, true, wait->time.end);
	field_word(f, "link", link_name(wait->link));
	field_bool(f, "caused", SUM_SAME, !wait->foreign);
	describe_pid_and_comm(f, wait->bio.owner);
	field_count(f, "behind_pid", SUM_SAME, wait->holder, wait->holder ? wait->holder->pid : 0);
}

static const struct shape bio_wait_shape = {
	.describe = describe_bio_wait,
	.source_size = sizeof(struct wait),
};

void shapes_describe_waits(struct fields *f, const struct timing *timing, uint32_t limit)
{
	struct fields *waits = field_rows(f, "waits", &bio_wait_shape, true);
	uint32_t shown = MIN(timing->wait_count, limit);

	for (uint32_t i = 0; i < shown; i++)
		fields_add_source(waits, &timing->waits[i]);
	field_count(f, "waits_omitted", SUM_SAME, true,
		    timing->wait_count - shown + (uint64_t)timing->waits_omitted);
}

static void describe_holder(struct fields *f, const void *source)
{
	const struct holder *holder = source;

	describe_pid_and_comm(f, holder->process);
	field_word(f, "link", link_name(holder->link));
	field_word(f, "syscall", holder->call == CALL_UNKNOWN ? NULL : call_name(holder->call));
	field_name(f, "path", TEXT_REWRITTEN, holder->path);
	field_word(f, "reason", holder->ns ? reason_name(obstacle_reason(holder->obstacle)) : NULL);
	field_word(f, "obstacle", holder->ns ? obstacle_infos[holder->obstacle].name : NULL);
	field_name(f, "function", TEXT_KEPT, holder->stack ? holder->stack->function : NULL);
}

static const struct shape holder_shape = {
	.describe = describe_holder,
	.source_size = sizeof(struct holder),
};

static void describe_sleep(struct fields *f, const void *source)
{
	const struct wait *wait = source;
	const struct sleep_wait *sleep = &wait->sleep;

	f->one_line = true;
	field_word(f, "reason", reason_name(wait->reason));
	field_word(f, "obstacle", obstacle_infos[sleep->obstacle].name);
	field_count(f, "start_ns", SUM_SAME, true, wait->time.start);
	field_count(f, "count", SUM_SAME, true, sleep->count);
	field_count(f, "duration_ns", SUM_SAME, true, sleep->ns);
	field_name(f, "function", TEXT_KEPT, sleep->stack ? sleep->stack->function : NULL);

	struct fields *holders = field_rows(f, "holders", &holder_shape, true);

	for (uint32_t i = 0; i < sleep->holder_count; i++)
		fields_add_source(holders, &sleep->holders[i]);
}

static const struct shape sleep_shape = {
	.describe = describe_sleep,
	.source_size = sizeof(struct wait),
};

void shapes_describe_sleeps(struct fields *f, const struct wait *sleeps, uint32_t count)
{
	struct fields *rows = field_rows(f, "sleeps", &sleep_shape, true);

	for (uint32_t i = 0; i < count; i++)
		fields_add_source(rows, &sleeps[i]);
}

static void describe_slow_call(struct fields *f, const void *source)
{
	const struct op *op = source;
	const struct op_call *call = &op->call;

	f->one_line = f->context->merged;
	field_count(f, "id", SUM_SAME, op->self, op->self ? op->self->id : 0);
	field_word(f, "syscall", call_name(call->call));
	field_name(f, "path", TEXT_REWRITTEN, op_path(op));
	describe_pid_and_comm(f, op->process);
	field_count(f, "tid", SUM_SAME, true, op->tid);
	field_count(f, "offset", SUM_SAME, call->offset != OFFSET_UNKNOWN, call->offset);
	field_count(f, "size_bytes", SUM_SAME, true, call->size_bytes);
	field_signed(f, "result", call->result);
	field_count(f, "start_ns", SUM_SAME, true, op->start_ns);
	field_count(f, "duration_ns", SUM_SAME, true, op->end_ns - op->start_ns);
	describe_breakdown(f, call->timing.breakdown_ns);
	shapes_describe_reasons(f, f->context->known->reasons, call->timing.reasons_ns);
	field_bool(f, "unsure", SUM_SAME, op->unsure);
	shapes_describe_waits(f, &call->timing, WAITS_SHOWN);
	shapes_describe_sleeps(f, call->timing.sleeps, call->timing.sleep_count);
	field_origin(f);
}

static const struct shape slow_call_shape = {
	.describe = describe_slow_call,
	.source_size = sizeof(struct op),
	.kept = TOTALS_SLOWEST,
};

static void describe_stuck(struct fields *f, const void *source)
{
	const struct op *op = source;
	bool call = op->kind == OP_CALL;
	const struct stuck *stuck = op_stuck(op) ? op_stuck(op) : &op->call.stuck;
	const struct command_result *said =
		op->kind == OP_BLOCK ? op_block_trouble(&op->block) : NULL;
	const struct wait *sleep = call ? timing_main_sleep(&op->call.timing) : NULL;

	f->one_line = true;
	field_count(f, "id", SUM_SAME, op->self, op->self ? op->self->id : 0);
	field_word(f, "syscall", call ? call_name(op->call.call) : NULL);
	field_word(f, "op", op_verb(op));
	field_name(f, "path", TEXT_REWRITTEN, op_path(op));
	describe_pid_and_comm(f, op->process);
	field_name(f, "device", TEXT_KEPT, stuck->device ? stuck->device->name : NULL);
	field_word(f, "layer", depth_name(stuck->depth));
	field_count(f, "start_ns", SUM_SAME, true, op->start_ns);
	field_count(f, "duration_ns", SUM_SAME, true, stuck->ns);
	field_bool(f, "ended", SUM_SAME, !op->incomplete);
	field_bool(f, "unsure", SUM_SAME, stuck->unsure);
	field_word(f, "device_said", said ? command_answer(said).text : NULL);
	shapes_describe_sleeps(f, sleep, sleep != NULL);
	field_origin(f);
}

static const struct shape stuck_shape = {
	.describe = describe_stuck,
	.source_size = sizeof(struct op),
	.kept = (size_t)2 * TOTALS_SLOWEST,
};

static void describe_hangs(struct fields *f, const struct totals *t)
{
	field_count(f, "stuck_count", SUM_ADD, true, t->stuck_count);

	struct fields *stuck = field_rows(f, "stuck", &stuck_shape, true);

	for (size_t i = 0; i < t->stuck_calls.count; i++)
		fields_add_source(stuck, t->stuck_calls.ops[i]);
	for (size_t i = 0; i < t->stuck_requests.count; i++)
		fields_add_source(stuck, t->stuck_requests.ops[i]);
}

/* Only a merge has these. ranks.c sets their values. */
static void describe_rank(struct fields *f, const void *source G_GNUC_UNUSED)
{
	f->one_line = true;
	field_origin(f);
	field_count(f, "call_ns", SUM_NONE, false, 0);
	field_count(f, "calls", SUM_NONE, false, 0);
	field_count(f, "bytes", SUM_NONE, false, 0);
	field_word(f, "start_time", NULL);
	field_count(f, "from_ns", SUM_NONE, false, 0);
	field_count(f, "duration_ns", SUM_NONE, false, 0);
	field_count(f, "events", SUM_NONE, false, 0);
	field_bool(f, "complete", SUM_NONE, false);
	field_bool(f, "overlaps", SUM_NONE, false);
}

const struct shape rank_shape = { .describe = describe_rank };

static void describe_ranks(struct fields *f)
{
	struct fields *slowest = field_object(f, "slowest_rank", SUM_NONE, false);

	slowest->one_line = true;
	field_origin(slowest);
	field_count(slowest, "call_ns", SUM_NONE, false, 0);
	field_count(slowest, "median_call_ns", SUM_NONE, false, 0);
	field_rows(f, "ranks", &rank_shape, false);
}

static void describe_tables(struct fields *f, const struct totals *t)
{
	struct fields *devices = field_rows(f, "devices", &device_shape, t->known.devices);
	struct fields *processes = field_rows(f, "processes", &process_shape, true);
	struct fields *files = field_rows(f, "files", &file_shape, !(t->info.lacks & LACKS_FILES));
	struct fields *mounts = field_rows(f, "mounts", &mount_shape, t->known.mounts);
	struct fields *slowest = field_rows(f, "slowest", &slow_call_shape, t->known.calls);

	for (size_t i = 0; i < t->device_count; i++)
		fields_add_source(devices, t->devices[i]);
	for (size_t i = 0; i < t->process_count; i++)
		fields_add_source(processes, t->processes[i]);
	if (io_totals_used(&t->other_processes.io))
		fields_add_source(processes, &t->other_processes);
	for (size_t i = 0; i < t->file_count; i++)
		fields_add_source(files, t->files[i]);
	if (io_totals_used(&t->other_files.io))
		fields_add_source(files, &t->other_files);
	for (size_t i = 0; t->known.mounts && i < t->mounts->len; i++)
		fields_add_source(mounts, t->mounts->pdata[i]);
	for (size_t i = 0; i < t->slowest.count; i++)
		fields_add_source(slowest, t->slowest.ops[i]);
}

static void describe_summary(struct fields *f, const void *source)
{
	const struct totals *t = f->context->totals;
	const struct known *known = &t->known;

	field_word(f, "schema", SUMMARY_SCHEMA);
	field_count(f, "rank", SUM_NONE, true, *(const int64_t *)source);
	if (f->context->merged)
		describe_ranks(f);
	describe_capture(field_object(f, "capture", SUM_ADD, true), t);
	describe_loss(field_object(f, "loss", SUM_ADD, true), t);
	describe_caps(f, t);
	describe_attribution(field_object(f, "attribution", SUM_ADD, known->attribution), t);
	field_count(f, "inferred_bytes", SUM_ADD, known->attribution, t->inferred_bytes);
	field_count(f, "stack_bytes", SUM_ADD, known->attribution, t->stack_bytes);
	field_count(f, "faults", SUM_ADD, known->faults, t->faults);
	describe_syscall(field_object(f, "timed_faults", SUM_ADD, known->fault_times),
			 &t->calls[CALL_FAULT]);

	struct fields *syscalls = field_map(f, "syscalls", &syscall_shape, known->calls);

	for (int call = 0; call < CALL_COUNT; call++)
		if (call != CALL_FAULT && (t->calls[call].count || t->calls[call].incomplete))
			fields_take(syscalls, call_name(call),
				    fields_new(&syscall_shape, &t->calls[call], f->context));
	describe_groups(f, totals_groups(t));
	describe_tables(f, t);
	describe_hangs(f, t);
	if (f->blank)
		data_summary_describe(f, NULL);
}

const struct shape summary_shape = {
	.describe = describe_summary,
	.source_size = sizeof(int64_t),
};

struct fields *shape_blank(const struct shape *shape)
{
	static const struct totals nothing;
	static const struct field_context context = { &nothing, &nothing.known, true };

	return fields_new(shape, NULL, &context);
}

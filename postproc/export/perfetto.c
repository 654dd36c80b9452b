/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * perfetto.c - write operations as trace-event JSON, which Perfetto and chrome://tracing open.
 *
 * Slices on one track must nest, and arrows attach only to such slices. So what overlaps, a
 * device's requests and a process's asynchronous calls, is spread over lanes, each a track.
 */
#include "export/perfetto.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/json_writer.h"
#include "base/text.h"
#include "export/counters.h"
#include "findings/sleep_labels.h"
#include "training/profiled.h"

#define DISPLACED (1U << 22)        /* added to a pid that means something else in the profile */
#define FIRST_MADE_UP_ID (1U << 23) /* above any pid */
#define ANCHORS (1U << 19)
#define NAMED_LIMIT 65536U
#define LANE_LIMIT 4096U
#define ARROWS_INTO_A_SLICE 16U

/* Where an operation's arrows start. A page run has its call's. */
struct anchor {
	uint64_t id, time_ns;
	uint32_t pid, tid;
	enum link link;
};

struct lane {
	uint32_t tid;
	uint64_t free_ns;
};

struct perfetto {
	struct json_writer w;
	const struct source *source;
	struct anchor *anchors; /* by id, the latest only */
	GHashTable *lanes;      /* from a pid to a GArray of struct lane */
	GHashTable *names;      /* from a pid to the name that was written for it */
	uint32_t last_id;       /* of the made-up ones */
	uint64_t arrows, lost_arrows, crossing_calls;
	struct counters *counters;

	const char *profile_path;
	struct kineto *profile; /* or NULL */
	struct profiled profiled;
};

static void free_lanes(void *lanes)
{
	g_array_unref(lanes);
}

struct perfetto *perfetto_new(FILE *out, const struct source *source)
{
	struct perfetto *p = xcalloc(1, sizeof(*p));

	p->w = (struct json_writer){ .out = out, .indent_depth = 2 };
	p->source = source;
	p->anchors = xcalloc(ANCHORS, sizeof(*p->anchors));
	p->lanes = g_hash_table_new_full(NULL, NULL, NULL, free_lanes);
	p->names = g_hash_table_new_full(NULL, NULL, NULL, free);
	p->last_id = 2 * FIRST_MADE_UP_ID;
	p->counters = counters_new();
	jw_object(&p->w, NULL);
	jw_word(&p->w, "displayTimeUnit", "ns");
	jw_array(&p->w, "traceEvents");
	return p;
}

int perfetto_add_profile(struct perfetto *p, const char *path, uint32_t pid, struct error *err)
{
	struct kineto_wishes wishes = { .operators = true, .copy = &p->w };

	if (kineto_read(&p->profile, path, &wishes, err) < 0)
		return -1;
	p->profile_path = path;
	p->profiled =
		(struct profiled){ .profile = p->profile, .source = p->source, .given_pid = pid };
	return 0;
}

static void begin_event(struct perfetto *p, const char *phase, const char *name, uint32_t pid,
			uint32_t tid)
{
	jw_object(&p->w, NULL);
	jw_word(&p->w, "ph", phase);
	jw_word(&p->w, "name", name);
	jw_uint(&p->w, "pid", pid);
	jw_uint(&p->w, "tid", tid);
}

/* The format counts microseconds. */
static void write_time(struct perfetto *p, const char *key, const char *sign, uint64_t ns)
{
	char number[32];

	snprintf(number, sizeof(number), "%s%" PRIu64 ".%03u", sign, ns / 1000,
		 (unsigned)(ns % 1000));
	jw_raw(&p->w, key, number);
}

/* Takes a time of the capture. */
static void write_instant(struct perfetto *p, uint64_t ns)
{
	uint64_t base_ns = p->profile ? p->profile->base_ns : 0;

	ns += p->profile ? p->source->info.start_wall_ns : 0;
	write_time(p, "ts", ns < base_ns ? "-" : "", MAX(ns, base_ns) - MIN(ns, base_ns));
}

static void write_name(struct perfetto *p, const char *what, uint32_t pid, uint32_t tid,
		       const char *name)
{
	begin_event(p, "M", what, pid, tid);
	jw_object(&p->w, "args");
	jw_name(&p->w, "name", name);
	jw_object_end(&p->w);
	jw_object_end(&p->w);
}

/* Says whether a name differs from the one that was last given for this key. */
static bool is_news(struct perfetto *p, uint32_t key, const char *name)
{
	if (!*name || !g_strcmp0(g_hash_table_lookup(p->names, GUINT_TO_POINTER(key)), name))
		return false;
	if (g_hash_table_size(p->names) == NAMED_LIMIT)
		g_hash_table_remove_all(p->names);
	g_hash_table_insert(p->names, GUINT_TO_POINTER(key), xstrdup(name));
	return true;
}

static void name_process(struct perfetto *p, uint32_t pid, const char *name)
{
	if (is_news(p, pid, name))
		write_name(p, "process_name", pid, pid, name);
}

static uint32_t take_lane(struct perfetto *p, uint32_t pid, const char *name, const struct op *op)
{
	GArray *lanes = g_hash_table_lookup(p->lanes, GUINT_TO_POINTER(pid));
	size_t i = 0;

	if (!lanes) {
		if (g_hash_table_size(p->lanes) == NAMED_LIMIT)
			g_hash_table_remove_all(p->lanes);
		lanes = g_array_new(FALSE, FALSE, sizeof(struct lane));
		g_hash_table_insert(p->lanes, GUINT_TO_POINTER(pid), lanes);
	}
	while (i < lanes->len && g_array_index(lanes, struct lane, i).free_ns > op->start_ns)
		i++;
	if (i == LANE_LIMIT) {
		g_array_set_size(lanes, 0);
		i = 0;
	}
	if (i == lanes->len) {
		struct lane lane = { .tid = ++p->last_id };

		g_array_append_val(lanes, lane);
		write_name(p, "thread_name", pid, lane.tid, name);
	}
	/* An arrow's end must not be taken for the slice before. */
	g_array_index(lanes, struct lane, i).free_ns = op->end_ns + 1;
	return g_array_index(lanes, struct lane, i).tid;
}

/* Leaves the event's arguments open. */
static void begin_slice(struct perfetto *p, const struct op *op, const char *category,
			const char *name, const struct anchor *at)
{
	begin_event(p, "X", name, at->pid, at->tid);
	jw_word(&p->w, "cat", category);
	write_instant(p, op->start_ns);
	write_time(p, "dur", "", op->end_ns - op->start_ns);
	jw_object(&p->w, "args");
	jw_uint(&p->w, "id", op->self->id);
	if (op_path(op))
		jw_name(&p->w, "path", op_path(op));
	if (op->incomplete)
		jw_bool(&p->w, "incomplete", true);
	if (op->unsure)
		jw_bool(&p->w, "unsure", true);
}

static void end_slice(struct perfetto *p)
{
	jw_object_end(&p->w);
	jw_object_end(&p->w);
}

static void put_reasons(struct perfetto *p, const struct timing *timing)
{
	const struct wait *longest = timing_main_sleep(timing);

	for (int reason = 0; reason < REASON_COUNT; reason++) {
		char key[32];

		if (timing->reasons_ns[reason]) {
			snprintf(key, sizeof(key), "reason_%s_ns", reason_name(reason));
			jw_uint(&p->w, key, timing->reasons_ns[reason]);
		}
	}
	if (longest) {
		g_autoptr(GString) text = g_string_new(NULL);

		label_sleep(text, &longest->sleep, NULL);
		jw_string(&p->w, "waited_for", text->str);
	}
}

static uint32_t own_id(const struct perfetto *p, uint32_t id)
{
	return p->profile && g_hash_table_contains(p->profile->pids, GUINT_TO_POINTER(id))
		       ? id + DISPLACED
		       : id;
}

/* Puts a call of the profiled process on its thread's track, if the profile has that. */
static bool place_in_profile(struct perfetto *p, const struct op *op, struct anchor *at)
{
	const GArray *operators = p->profile->operators;
	uint64_t origin_ns = p->source->info.start_wall_ns;
	uint32_t tid = profiled_tid(&p->profiled, op);

	at->pid = p->profile->pid;
	if (op->call.async || !operators_latest(operators, tid, UINT64_MAX))
		return false;
	at->tid = tid;
	if (operators_cross(operators, tid, origin_ns + op->start_ns, origin_ns + op->end_ns)) {
		at->tid = take_lane(p, at->pid, "calls that cross an operator's edge", op);
		p->crossing_calls++;
	}
	return true;
}

/* The second half of a copy has bytes of its own, but no time. */
static void count_call(struct perfetto *p, const struct op *op)
{
	struct extent time = { op->call.second_half ? op->end_ns : op->start_ns, op->end_ns };

	counters_add(p->counters, p->profile->pid, time,
		     op->call.op == IO_WRITE ? DIRECTION_WRITE : DIRECTION_READ,
		     op_call_bytes(&op->call));
}

static void place_call(struct perfetto *p, const struct op *op, struct anchor *at)
{
	const struct process *process = op->process;
	const struct process *job = p->profile ? profiled_find(&p->profiled, op) : NULL;

	if (job && !op_is_pseudo(op))
		count_call(p, op);
	if (!job || job != process) {
		at->pid = own_id(p, process ? process->pid : op->tid);
		name_process(p, at->pid, process ? process->comm : "");
	} else if (place_in_profile(p, op, at)) {
		return;
	}
	if (op->call.async) {
		at->tid = take_lane(p, at->pid, "asynchronous I/O", op);
		return;
	}
	at->tid = own_id(p, op->tid);
	if (process && is_news(p, at->tid | 1U << 31, process->thread_name))
		write_name(p, "thread_name", at->pid, at->tid, process->thread_name);
}

static void write_call(struct perfetto *p, const struct op *op, struct anchor *at)
{
	const struct op_call *call = &op->call;

	place_call(p, op, at);
	begin_slice(p, op, op_is_timed_fault(op) ? "fault" : "call", call_name(call->call), at);
	jw_word(&p->w, "op", io_op_name(call->op));
	if (io_op_transfers(call->op)) {
		jw_uint_if(&p->w, "offset", call->offset != OFFSET_UNKNOWN, call->offset);
		jw_uint(&p->w, "size_bytes", call->size_bytes);
	}
	if (!op->incomplete)
		jw_int(&p->w, "result", call->result);
	for (int part = 0; part < PART_COUNT; part++) {
		char key[32];

		if (part != PART_OTHER && call->timing.breakdown_ns[part]) {
			snprintf(key, sizeof(key), "%s_ns", part_name(part));
			jw_uint(&p->w, key, call->timing.breakdown_ns[part]);
		}
	}
	put_reasons(p, &call->timing);
	end_slice(p);
}

static void write_request(struct perfetto *p, const struct op *op, struct anchor *at)
{
	const struct op_block *block = &op->block;
	uint64_t issue_ns = block->stage_ns[STAGE_ISSUE];

	at->pid = FIRST_MADE_UP_ID + block->device->index;
	name_process(p, at->pid, block->device->name);
	at->tid = take_lane(p, at->pid, block->device->name, op);
	counters_add(p->counters, at->pid, (struct extent){ op->start_ns, op->end_ns },
		     block_op_direction(block->op), block->done_bytes);
	begin_slice(p, op, "request", block_op_name(block->op), at);
	jw_uint(&p->w, "sector", block->sector);
	jw_uint(&p->w, "size_bytes", block->size_bytes);
	if (issue_ns != TIME_UNKNOWN && issue_ns >= op->start_ns)
		jw_uint(&p->w, "queued_ns", issue_ns - op->start_ns);
	if (block->share_count)
		jw_word(&p->w, "class", io_class_name(block->shares[0].io_class));
	if (op->process)
		jw_uint(&p->w, "pid", op->process->pid);
	if (block->error)
		jw_uint(&p->w, "errno", block->error);
	if (op_block_trouble(block))
		jw_string(&p->w, "device_said", command_answer(op_block_trouble(block)).text);
	end_slice(p);
}

static void write_rpc(struct perfetto *p, const struct op *op, struct anchor *at)
{
	const struct op_rpc *rpc = &op->rpc;
	const char *name = rpc->mount && rpc->mount->source ? rpc->mount->source : "NFS";

	at->pid = FIRST_MADE_UP_ID + MAX_DEVICES + (rpc->mount ? rpc->mount->index + 1 : 0);
	name_process(p, at->pid, name);
	at->tid = take_lane(p, at->pid, "RPCs", op);
	counters_add(p->counters, at->pid, (struct extent){ op->start_ns, op->end_ns },
		     rpc->direction, rpc->reply.done_bytes);
	begin_slice(p, op, "rpc", rpc->request.procedure, at);
	jw_uint(&p->w, "size_bytes", rpc->reply.done_bytes);
	jw_uint(&p->w, "backlog_ns", rpc->reply.backlog_ns);
	jw_uint(&p->w, "round_trip_ns", rpc->reply.round_trip_ns);
	jw_uint(&p->w, "retransmissions", op_rpc_retransmissions(rpc));
	jw_int(&p->w, "status", rpc->reply.status);
	if (op->process)
		jw_uint(&p->w, "pid", op->process->pid);
	end_slice(p);
}

/* Arrows run forwards only, and a call may join a commit that has begun. */
static void write_arrow(struct perfetto *p, const struct anchor *from, const struct anchor *to,
			uint64_t end_ns)
{
	if (from->time_ns > end_ns)
		return;
	p->arrows++;
	for (const struct anchor *at = from; at; at = at == from ? to : NULL) {
		begin_event(p, at == from ? "s" : "f", link_name(from->link), at->pid, at->tid);
		jw_word(&p->w, "cat", "cause");
		jw_uint(&p->w, "id", p->arrows);
		write_instant(p, MAX(at->time_ns, from->time_ns));
		if (at == to)
			jw_word(&p->w, "bp", "e");
		jw_object_end(&p->w);
	}
}

static bool find_anchor(const struct perfetto *p, const struct op_cause *cause, struct anchor *out)
{
	*out = p->anchors[cause->op->id % ANCHORS];
	out->link = MAX(out->link, cause->link);
	return out->id == cause->op->id;
}

static void write_arrows(struct perfetto *p, const struct op *op, const struct anchor *to)
{
	struct anchor drawn[ARROWS_INTO_A_SLICE + 1];
	size_t count = 0;

	for (uint32_t c = 0; c < op->cause_count; c++) {
		struct anchor *from = &drawn[count];
		size_t same = 0;

		if (!find_anchor(p, &op->causes[c], from)) {
			p->lost_arrows++;
			continue;
		}
		while (drawn[same].tid != from->tid || drawn[same].time_ns != from->time_ns)
			same++;
		if (same == count && count < ARROWS_INTO_A_SLICE) {
			write_arrow(p, from, to, op->end_ns);
			count++;
		}
	}
}

static void add(void *context, const struct op *op)
{
	struct perfetto *p = context;
	struct anchor at = { .time_ns = op->start_ns };

	if (op->kind == OP_CALL) {
		write_call(p, op, &at);
		/* Just inside, since another call may end at the instant that this one starts. */
		at.time_ns += op->end_ns > op->start_ns;
	} else if (op->kind == OP_BLOCK || op->kind == OP_RPC) {
		(op->kind == OP_BLOCK ? write_request : write_rpc)(p, op, &at);
		write_arrows(p, op, &at);
	} else if (op->kind == OP_PAGE && op->cause_count) {
		if (!find_anchor(p, op->causes, &at))
			return;
	} else {
		at.time_ns = TIME_UNKNOWN; /* known, but with no slice for an arrow to leave */
	}
	at.id = op->self->id;
	p->anchors[at.id % ANCHORS] = at;
}

static void observe(void *context, const struct event *ev)
{
	struct perfetto *p = context;

	if (ev->kind == EVENT_GAP) {
		begin_event(p, "i", "records lost", FIRST_MADE_UP_ID, FIRST_MADE_UP_ID);
		jw_word(&p->w, "s", "g");
		write_instant(p, ev->time_ns);
		jw_object_end(&p->w);
	}
}

static void begin_counter(struct perfetto *p, const char *name, const struct counter_sample *sample)
{
	begin_event(p, "C", name, sample->owner, sample->owner);
	write_instant(p, sample->time_ns);
	jw_object(&p->w, "args");
}

static void write_sample(void *context, const struct counter_sample *sample)
{
	struct perfetto *p = context;
	bool of_calls = p->profile && sample->owner == p->profile->pid;

	begin_counter(p, of_calls ? "throughput of calls, MiB/s" : "throughput, MiB/s", sample);
	jw_real(&p->w, "read", sample->read_bytes_per_s / (1 << 20));
	jw_real(&p->w, "write", sample->write_bytes_per_s / (1 << 20));
	end_slice(p);
	begin_counter(p, of_calls ? "calls in progress" : "queue depth", sample);
	jw_real(&p->w, "mean", sample->depth);
	end_slice(p);
}

static void finish(void *context)
{
	struct perfetto *p = context;
	const struct capture_info *info = &p->source->info;
	struct loss loss = source_loss(p->source);
	g_autoptr(GString) lost = g_string_new(NULL);

	loss_describe(&loss, lost);
	counters_visit(p->counters, write_sample, p);
	jw_array_end(&p->w);
	if (p->profile)
		jw_uint(&p->w, "baseTimeNanoseconds", p->profile->base_ns);
	jw_object(&p->w, "metadata");
	jw_name(&p->w, "host", info->host);
	jw_name(&p->w, "kernel", info->kernel);
	jw_string(&p->w, "start_time",
		  info->start_wall_ns ? text_wall_time(info->start_wall_ns).text : NULL);
	jw_uint(&p->w, "counter_interval_ns", counters_interval_ns(p->counters));
	jw_bool(&p->w, "complete", loss_complete(&loss));
	jw_string(&p->w, "loss", lost->str);
	jw_object_end(&p->w);
	jw_object_end(&p->w);
}

struct consumer perfetto_consumer(struct perfetto *p)
{
	return (struct consumer){ .context = p, .op = add, .event = observe, .finish = finish };
}

int perfetto_check_profile(const struct perfetto *p, struct error *err)
{
	if (p->profile && profiled_check(&p->profiled, err) < 0)
		return error_wrap(err, "%s", p->profile_path);
	return 0;
}

uint64_t perfetto_crossing_calls(const struct perfetto *p)
{
	return p->crossing_calls;
}

uint64_t perfetto_lost_arrows(const struct perfetto *p)
{
	return p->lost_arrows;
}

void perfetto_free(struct perfetto *p)
{
	if (!p)
		return;
	g_hash_table_unref(p->lanes);
	g_hash_table_unref(p->names);
	counters_free(p->counters);
	kineto_free(p->profile);
	free(p->anchors);
	free(p);
}

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * by_span.c - lay calls over a profile's spans, and follow their requests.
 */
#include "training/by_span.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/busy.h"
#include "base/disk_array.h"
#include "select/filter.h"
#include "training/profiled.h"

#define DETAILED_SPANS 256U
#define WORKER_SLOTS 4096U
#define TID_LIMIT (1U << 22) /* the kernel's PID_MAX_LIMIT */

/* An operation's mark: its span's serial, whether a worker made it, and the process that did. */
#define MARK_SERIAL 0x7fffffffU
#define MARK_WORKER 0x80000000U
#define MARK_PID_SHIFT 32

struct span {
	struct data_op op;
	struct detail *detail; /* or NULL */
	uint64_t reached_ns;   /* the latest end of its calls */
	uint32_t tid;
	bool has_workers;
	bool took_calls, passed_calls; /* of the process itself, and not of its workers */
};

/* The time that a span's calls have covered so far. */
struct detail {
	struct span *span;
	struct busy in_calls, on_devices;
};

/* The spans of one thread and kind, which do not overlap, in order. */
struct lane {
	struct span *first;
	size_t count;
	bool thread_seen;   /* a thread that may be its own has made a call */
	uint32_t taken_tid; /* of the latest call that it took */
	bool mixed;         /* it took those of several threads */
};

struct by_span {
	struct span_settings settings;
	struct path_rules loader_rules;
	const struct source *source;
	struct span *spans;
	size_t count;
	GArray *lanes;
	struct detail *details[DETAILED_SPANS];
	size_t next_detail;
	struct disk_array *marks;
	uint64_t workers[WORKER_SLOTS]; /* serials of those that have been counted */
	struct profiled profiled;
	bool has_workers;
	struct span_totals totals;
};

static int compare_spans(const void *a, const void *b)
{
	const struct span *x = a, *y = b;

	if (x->tid != y->tid)
		return x->tid < y->tid ? -1 : 1;
	if (x->op.kind != y->op.kind)
		return x->op.kind < y->op.kind ? -1 : 1;
	if (x->op.start_ns != y->op.start_ns)
		return x->op.start_ns < y->op.start_ns ? -1 : 1;
	if (x->op.end_ns != y->op.end_ns)
		return x->op.end_ns > y->op.end_ns ? -1 : 1;
	return x->op.serial < y->op.serial ? -1 : 1;
}

static void take_spans(struct by_span *s)
{
	const GArray *spans = s->settings.profile->spans;
	uint64_t origin_ns = s->source->info.start_wall_ns;

	s->spans = xcalloc(spans->len + 1, sizeof(*s->spans));
	for (guint i = 0; i < spans->len; i++) {
		const struct kineto_span *from = &g_array_index(spans, struct kineto_span, i);

		if (from->wall_ns < origin_ns + s->source->start_ns || from->wall_ns < origin_ns) {
			s->totals.spans_outside++;
			continue;
		}

		struct span *span = &s->spans[s->count++];

		span->tid = from->tid;
		span->has_workers = from->choice == SPAN_LOADER_WORKERS;
		s->has_workers |= span->has_workers;
		span->op = (struct data_op){
			.serial = i,
			.kind = from->choice < 0 ? DATA_DATALOADER
						 : s->settings.kinds[from->choice],
			.grouping = BY_SPAN,
			.name = from->name,
			.start_ns = from->wall_ns - origin_ns,
			.end_ns = from->wall_ns - origin_ns + from->duration_ns,
		};
	}
	qsort(s->spans, s->count, sizeof(*s->spans), compare_spans);
}

/* A span inside another of its kind would count the same time twice, and is left to the outer. */
static void make_lanes(struct by_span *s)
{
	size_t kept = 0;

	s->lanes = g_array_new(FALSE, FALSE, sizeof(struct lane));
	for (size_t i = 0; i < s->count; i++) {
		struct span span = s->spans[i];
		struct span *last = kept ? &s->spans[kept - 1] : NULL;

		if (!last || last->tid != span.tid || last->op.kind != span.op.kind) {
			struct lane lane = { .first = &s->spans[kept] };

			g_array_append_val(s->lanes, lane);
		} else if (span.op.end_ns <= last->op.end_ns) {
			last->has_workers |= span.has_workers;
			continue;
		} else {
			span.op.start_ns = MAX(span.op.start_ns, last->op.end_ns);
		}
		span.op.serial = kept + 1;
		s->spans[kept++] = span;
		g_array_index(s->lanes, struct lane, s->lanes->len - 1).count++;
	}
	s->count = kept;
}

struct by_span *by_span_new(const struct span_settings *settings, const struct path_rules *rules,
			    const struct source *source, const char *scratch)
{
	struct by_span *s = xcalloc(1, sizeof(*s));

	s->settings = *settings;
	s->loader_rules.globs[DATA_DATALOADER] = rules->globs[DATA_DATALOADER];
	s->source = source;
	s->profiled = (struct profiled){ .profile = settings->profile,
					 .source = source,
					 .given_pid = settings->pid };
	s->marks = disk_array_new(scratch);
	take_spans(s);
	make_lanes(s);
	return s;
}

/* An id that is not the kernel's may be any thread's, and so may a thread whose id is unknown. */
static bool is_own_thread(const struct by_span *s, const struct span *span, const struct op *op)
{
	uint32_t tid = profiled_tid(&s->profiled, op);

	return span->tid > TID_LIMIT ||
	       (tid ? tid == span->tid : span->tid != s->settings.profile->pid);
}

static bool loads_data(const struct by_span *s, const struct op *op)
{
	struct path_match match;

	if (op->kind == OP_CALL && (op->call.op == IO_WRITE || op->call.op == IO_SYNC))
		return false;
	return !s->loader_rules.globs[DATA_DATALOADER] ||
	       (op->file && path_rules_match(&s->loader_rules, op->file->path, false, &match));
}

static void cover(struct span *span, struct busy *busy, uint64_t *total_ns, uint64_t start_ns,
		  uint64_t end_ns)
{
	start_ns = MAX(start_ns, span->op.start_ns);
	end_ns = MIN(end_ns, span->op.end_ns);
	if (start_ns >= end_ns)
		return;
	*total_ns += busy_add(busy, start_ns, end_ns);
	if (start_ns == span->op.start_ns && end_ns == span->op.end_ns)
		*total_ns = end_ns - start_ns;
	else if (start_ns < busy->forgotten_ns && *total_ns < span->op.end_ns - span->op.start_ns)
		span->op.unsure = true;
}

/* Takes the detail from the span that has had one longest. */
static struct detail *detail_of(struct by_span *s, struct span *span)
{
	if (span->detail)
		return span->detail;

	struct detail **slot = &s->details[s->next_detail++ % DETAILED_SPANS];

	if (*slot)
		(*slot)->span->detail = NULL;
	else
		*slot = xmalloc(sizeof(**slot));

	struct detail *d = span->detail = *slot;

	d->span = span;
	d->in_calls.count = d->on_devices.count = 0;
	d->in_calls.forgotten_ns = d->on_devices.forgotten_ns = span->reached_ns;
	return d;
}

static void overlap(struct by_span *s, struct span *span, const struct op *op)
{
	span->op.unsure |= op->unsure || op->incomplete;
	if (op->kind == OP_FAULT)
		return;

	struct detail *d = detail_of(s, span);

	cover(span, &d->in_calls, &span->op.storage_overlap_ns, op->start_ns, op->end_ns);
	for (uint32_t i = 0; i < op->call.timing.wait_count; i++)
		if (op->call.timing.waits[i].kind == WAIT_BIO)
			cover(span, &d->on_devices, &span->op.device_overlap_ns,
			      MAX(op->call.timing.waits[i].time.start, op->start_ns),
			      MIN(op->call.timing.waits[i].time.end, op->end_ns));
	span->reached_ns = MAX(span->reached_ns, op->end_ns);
	span->op.unsure |= op->call.timing.waits_omitted != 0;
}

static size_t first_ending_after(const struct lane *lane, uint64_t time_ns)
{
	size_t low = 0, high = lane->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (lane->first[middle].op.end_ns <= time_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* Remembers which threads made calls during a span, and returns own. */
static bool note_thread(struct lane *lane, struct span *span, const struct op *op, bool own)
{
	span->took_calls |= own;
	span->passed_calls |= !own;
	if (own) {
		lane->mixed |= lane->taken_tid && lane->taken_tid != op->tid;
		lane->taken_tid = op->tid;
	}
	return own;
}

/* A call overlaps any number of spans, and belongs to the one that it overlaps most. */
static struct span *lay_over(struct by_span *s, const struct op *op, bool worker)
{
	struct span *best = NULL;
	uint64_t best_ns = 0;

	for (guint l = 0; l < s->lanes->len; l++) {
		struct lane *lane = &g_array_index(s->lanes, struct lane, l);
		bool own = !worker && is_own_thread(s, lane->first, op);

		lane->thread_seen |= own;
		if (!worker && ((!own && lane->thread_seen) ||
				(lane->first->op.kind == DATA_DATALOADER && !loads_data(s, op))))
			continue;
		for (size_t i = first_ending_after(lane, op->start_ns); i < lane->count; i++) {
			struct span *span = &lane->first[i];

			if (span->op.start_ns > op->end_ns)
				break;
			if (worker ? !span->has_workers : !note_thread(lane, span, op, own))
				continue;

			uint64_t shared_ns = MIN(op->end_ns, span->op.end_ns) -
					     MAX(op->start_ns, span->op.start_ns);

			overlap(s, span, op);
			if (!best || shared_ns > best_ns) {
				best = span;
				best_ns = shared_ns;
			}
		}
	}
	return best;
}

static void add_to_io(struct data_io *io, const struct op *op)
{
	if (op->kind == OP_FAULT)
		io->faults++;
	else
		data_io_add_call(io, op);
}

static void count_worker(struct by_span *s, const struct op *op)
{
	uint64_t *slot = &s->workers[op->process->serial % WORKER_SLOTS];

	add_to_io(&s->totals.worker_io, op);
	if (op->kind == OP_CALL && op->call.op == IO_READ && *slot != op->process->serial) {
		*slot = op->process->serial;
		s->totals.workers++;
	}
}

static struct data_op *add_call(struct by_span *s, const struct op *op)
{
	const struct process *profiled = profiled_find(&s->profiled, op);
	bool worker = profiled != op->process;

	if (!profiled || op_is_pseudo(op) || (worker && !(s->has_workers && loads_data(s, op))))
		return NULL;

	struct span *span = lay_over(s, op, worker);

	if (worker)
		count_worker(s, op);
	if (span)
		add_to_io(&span->op.io, op);
	if (span || worker)
		disk_array_set(s->marks, op->self->id,
			       (span ? span->op.serial : 0) | (worker ? MARK_WORKER : 0) |
				       (uint64_t)op->process->pid << MARK_PID_SHIFT);
	return span ? &span->op : NULL;
}

/* Returns the mark of the first cause that has one, of a given process if pid is not 0. */
static uint64_t inherited_mark(struct by_span *s, const struct op *op, uint32_t pid)
{
	for (uint32_t i = 0; i < op->cause_count; i++) {
		uint64_t mark = disk_array_get(s->marks, op->causes[i].op->id);

		if (mark && (!pid || mark >> MARK_PID_SHIFT == pid))
			return mark;
	}
	return 0;
}

static void add_effect(struct by_span *s, const struct op *op)
{
	uint64_t mark = inherited_mark(s, op, 0);

	if (!mark)
		return;
	disk_array_set(s->marks, op->self->id, mark);
	for (uint32_t i = 0; op->kind == OP_BLOCK && i < op->block.share_count; i++) {
		const struct op_share *share = &op->block.shares[i];

		if (!share->process || !share_is_file_data(op, share))
			continue;
		mark = inherited_mark(s, op, share->process->pid);
		if (mark & MARK_SERIAL)
			data_io_add_share(&s->spans[(mark & MARK_SERIAL) - 1].op.io, op, share);
		if (mark & MARK_WORKER)
			data_io_add_share(&s->totals.worker_io, op, share);
	}
}

struct data_op *by_span_add(struct by_span *s, const struct op *op)
{
	if (op->kind == OP_CALL && op->call.op == IO_METADATA)
		return NULL;
	if (op->kind == OP_CALL || op->kind == OP_FAULT)
		return add_call(s, op);
	if (op->kind != OP_RENAME && op->kind != OP_RPC)
		add_effect(s, op);
	return NULL;
}

static bool is_outside(const struct by_span *s, const struct data_op *op)
{
	const struct filter_settings *f =
		s->source->filter ? filter_settings(s->source->filter) : NULL;

	return op->end_ns > s->source->now_ns ||
	       (f && (op->start_ns < f->from_ns || (f->to_ns && op->end_ns > f->to_ns)));
}

/* Marks a span whose calls depend on which thread its id stands for. */
static void judge_thread(struct by_span *s, const struct lane *lane, struct span *span)
{
	bool one_thread = s->spans[0].tid == s->spans[s->count - 1].tid;
	bool foreign = span->tid > TID_LIMIT;
	bool found = lane->thread_seen || span->tid == s->settings.profile->pid;
	uint64_t *doubts = NULL;

	if (span->took_calls && (lane->mixed || (foreign && !one_thread)))
		doubts = &s->totals.spans_of_any_thread;
	else if (span->passed_calls && !found)
		doubts = &s->totals.spans_of_no_thread;
	else if (span->took_calls && foreign)
		s->totals.assumed_tid = lane->taken_tid;
	if (doubts) {
		++*doubts;
		span->op.unsure = true;
	}
}

static void finish_lane(struct by_span *s, const struct lane *lane, struct data_sink sink)
{
	for (struct span *span = lane->first; span < lane->first + lane->count; span++) {
		struct data_op *op = &span->op;

		if (is_outside(s, op)) {
			s->totals.spans_outside++;
			continue;
		}
		judge_thread(s, lane, span);
		op->pid = s->totals.pid;
		op->writes = op->kind != DATA_DATALOADER &&
			     op->io.write_bytes >= op->io.read_bytes &&
			     (op->io.write_bytes || !op->io.faults);
		sink.put(sink.context, op);
	}
}

int by_span_finish(struct by_span *s, struct data_sink sink, struct error *err)
{
	if (profiled_check(&s->profiled, err) < 0)
		return -1;
	s->totals.pid = s->profiled.pid;
	for (guint l = 0; l < s->lanes->len; l++)
		finish_lane(s, &g_array_index(s->lanes, struct lane, l), sink);
	return 0;
}

uint64_t by_span_owner(struct by_span *s, uint64_t call_id)
{
	return disk_array_get(s->marks, call_id) & MARK_SERIAL;
}

const struct span_totals *by_span_totals(const struct by_span *s)
{
	return &s->totals;
}

int by_span_check(const struct by_span *s, struct error *err)
{
	return disk_array_check(s->marks, err);
}

void by_span_free(struct by_span *s)
{
	if (!s)
		return;
	for (size_t i = 0; i < DETAILED_SPANS; i++)
		free(s->details[i]);
	g_array_unref(s->lanes);
	disk_array_free(s->marks);
	free(s->spans);
	free(s);
}

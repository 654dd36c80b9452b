/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * data_ops.c - feed both ways of grouping, and collect what they finish.
 */
#include "training/data_ops.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "training/by_path.h"

#define GAP_LIMIT 256U

struct gap {
	uint64_t start_ns, end_ns;
};

struct data_state {
	struct data_settings settings;
	const struct source *source;
	struct by_path *by_path;
	struct by_span *by_span;
	struct gap gaps[GAP_LIMIT]; /* the last takes in all that come after it */
	size_t gap_count;
	bool abandoned;
};

static void free_copy(void *copy)
{
	g_free((char *)((struct data_op *)copy)->name);
	free(copy);
}

static void keep_longest(GPtrArray *listed)
{
	if (listed->len <= DATA_OPS_LISTED)
		return;
	g_ptr_array_sort(listed, data_op_compare_lengths);
	g_ptr_array_set_size(listed, DATA_OPS_LISTED);
}

/* That a sync was not seen says little if any record, anywhere, may have been it. */
static bool may_lack_calls(const struct data_state *s, const struct data_op *op)
{
	struct loss loss = source_loss(s->source);

	if ((data_op_synced(op) == ANSWER_NO || data_op_rename_synced(op) == ANSWER_NO) &&
	    !op->durability.in_memory && (s->source->filter || !loss_complete(&loss)))
		return true;
	for (size_t i = 0; i < s->gap_count; i++)
		if (s->gaps[i].start_ns <= op->end_ns && s->gaps[i].end_ns >= op->start_ns)
			return true;
	return false;
}

static void collect(void *context, struct data_op *op)
{
	struct data_ops *d = context;
	const struct data_settings *settings = &d->state->settings;
	const struct rewriter *rewriter = settings->rewriter;
	struct data_set *set =
		&d->sets[(op->kind * GROUPING_COUNT + op->grouping) * 2 + !op->writes];

	if (d->state->abandoned)
		return;

	struct data_op *copy = xmalloc(sizeof(*copy));

	*copy = *op;
	copy->name = rewriter ? rewriter->text(rewriter->context, op->name) : g_strdup(op->name);
	copy->unsure |= may_lack_calls(d->state, op) || data_op_durability_unknown(op);
	copy->io.off_devices = d->state->source->info.flags & CAPTURE_DEVICE_FILTER &&
			       op->io.calls && !op->io.device_read_bytes &&
			       !op->io.device_write_bytes;
	histogram_add(&set->duration_ns, op->end_ns - op->start_ns);
	data_io_merge(&set->io, &copy->io);
	set->unsynced += data_op_synced(copy) == ANSWER_NO;
	set->durability_unknown += data_op_durability_unknown(copy);
	set->unsure += copy->unsure;
	set->storage_overlap_ns += op->storage_overlap_ns;
	set->device_overlap_ns += op->device_overlap_ns;
	if (settings->sink.put)
		settings->sink.put(settings->sink.context, copy);
	g_ptr_array_add(set->listed, copy);
	if (set->listed->len == 2 * DATA_OPS_LISTED)
		keep_longest(set->listed);
}

struct data_ops *data_ops_new(const struct data_settings *settings, const struct source *source)
{
	struct data_ops *d = xcalloc(1, sizeof(*d));
	struct data_state *s = d->state = xcalloc(1, sizeof(*s));

	s->settings = *settings;
	s->source = source;
	for (size_t i = 0; i < DATA_SET_COUNT; i++) {
		d->sets[i].kind = i / 2 / GROUPING_COUNT;
		d->sets[i].grouping = i / 2 % GROUPING_COUNT;
		d->sets[i].writes = i % 2 == 0;
		d->sets[i].listed = g_ptr_array_new_with_free_func(free_copy);
	}
	s->by_path = by_path_new(&s->settings.rules, settings->sink.put ? settings->scratch : NULL,
				 (struct data_sink){ d, collect }, source->consumers_loss);
	d->profile = settings->spans.profile;
	if (d->profile) {
		s->by_span =
			by_span_new(&settings->spans, &settings->rules, source, settings->scratch);
		d->span_totals = by_span_totals(s->by_span);
	}
	return d;
}

static void on_op(void *context, const struct op *op)
{
	struct data_state *s = context;

	by_path_add(s->by_path, op, s->by_span ? by_span_add(s->by_span, op) : NULL);
}

static void on_event(void *context, const struct event *ev)
{
	struct data_state *s = context;

	if (ev->kind != EVENT_GAP)
		return;
	if (s->gap_count < GAP_LIMIT)
		s->gaps[s->gap_count++].start_ns = ev->time_ns;

	struct gap *last = &s->gaps[s->gap_count - 1];

	last->end_ns = MAX(last->end_ns, ev->gap.until_ns);
}

struct consumer data_ops_consumer(struct data_ops *d)
{
	return (struct consumer){ .context = d->state,
				  .op = on_op,
				  .event = on_event,
				  .real_names = true,
				  .needs_history = true };
}

int data_ops_finish(struct data_ops *d, struct error *err)
{
	struct data_state *s = d->state;

	/* First, since it tells the spans whether their files were synced. */
	by_path_finish(s->by_path);
	d->unseen_files = by_path_unseen_files(s->by_path);
	if (s->by_span && by_span_finish(s->by_span, (struct data_sink){ d, collect }, err) < 0)
		return -1;
	for (size_t i = 0; i < DATA_SET_COUNT; i++) {
		keep_longest(d->sets[i].listed);
		g_ptr_array_sort(d->sets[i].listed, data_op_compare_starts);
	}
	return 0;
}

uint64_t data_ops_owner(const struct data_ops *d, enum data_grouping grouping, uint64_t call_id)
{
	const struct data_state *s = d->state;

	if (grouping == BY_PATH)
		return by_path_owner(s->by_path, call_id);
	return s->by_span ? by_span_owner(s->by_span, call_id) : 0;
}

int data_ops_check(const struct data_ops *d, struct error *err)
{
	const struct data_state *s = d->state;

	if (s->by_span && by_span_check(s->by_span, err) < 0)
		return -1;
	return by_path_check(s->by_path, err);
}

void data_ops_free(struct data_ops *d)
{
	if (!d)
		return;
	d->state->abandoned = true;
	by_path_free(d->state->by_path);
	by_span_free(d->state->by_span);
	for (size_t i = 0; i < DATA_SET_COUNT; i++) {
		histogram_clear(&d->sets[i].duration_ns);
		g_ptr_array_unref(d->sets[i].listed);
	}
	free(d->state);
	free(d);
}

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * shortcut.c - keep the join's ids in step with the checkpoints, and end with the index's totals.
 */
#include "select/shortcut.h"

#include <stdlib.h>

#include "base/alloc.h"

struct shortcut {
	struct time_index *index;
	struct slice slice;
	struct join *join;
	bool is_piece;      /* which is a capture of its own, with its own ids and totals */
	size_t next;        /* the checkpoint that is to come */
	GArray *unseen_ids; /* ends with 0 */
	bool ids_differ;
	struct loss loss;
};

static void list_unseen(struct shortcut *s)
{
	const struct time_index *index = s->index;

	s->unseen_ids = g_array_new(true, true, sizeof(uint64_t));
	for (guint i = 0; i < index->stragglers->len; i++) {
		const struct straggler *late =
			&g_array_index(index->stragglers, struct straggler, i);

		if (late->id > checkpoint_at(index, s->slice.trusted)->last_id &&
		    late->time_ns < checkpoint_at(index, s->slice.resume)->time_ns)
			g_array_append_val(s->unseen_ids, late->id);
	}
}

int shortcut_take(struct shortcut **out, struct input *input, struct join *join,
		  const struct slice_wish *wish, struct error *err)
{
	struct shortcut *s = xcalloc(1, sizeof(*s));

	*out = NULL;
	s->index = input_index(input);
	if (s->index)
		s->slice = slice_choose(s->index, wish);
	if (!s->index || (!s->slice.resume && !s->slice.end && !wish->is_piece)) {
		shortcut_free(s);
		return 0;
	}
	s->join = join;
	s->is_piece = wish->is_piece;
	s->next = s->slice.resume && !s->is_piece ? s->slice.trusted : s->index->checkpoints->len;
	list_unseen(s);
	*out = s;
	return input_slice(input, s->index, &s->slice, wish, err);
}

void shortcut_on_watermark(struct shortcut *s, uint64_t time_ns)
{
	if (s->next == s->index->checkpoints->len ||
	    time_ns < checkpoint_at(s->index, s->next)->time_ns)
		return;

	const struct checkpoint *point = checkpoint_at(s->index, s->next);

	if (s->next++ == s->slice.trusted)
		join_renumber(s->join, point->last_id, point->event_count,
			      (const uint64_t *)s->unseen_ids->data);
	s->ids_differ |= join_last_id(s->join) != point->last_id;
}

void shortcut_finish(struct shortcut *s, struct source *source)
{
	const struct index_head *head = &s->index->head;

	if (s->is_piece)
		return;
	/* The file may have come to harm since it was packed. */
	s->loss = head->loss;
	for (int i = 0; i < LOSS_COUNT; i++)
		if (loss_harms(i))
			s->loss.counts[i] = MAX(s->loss.counts[i], source->input_loss->counts[i]);
	source->whole_loss = &s->loss;
	source->events = head->events;
	source->now_ns = MAX(source->now_ns, head->end_ns);
	source->info.layers = head->layers;
	source->info.hooks = head->hooks;
}

uint64_t shortcut_start_ns(const struct shortcut *s)
{
	return checkpoint_at(s->index, s->slice.resume)->time_ns;
}

bool shortcut_ids_differ(const struct shortcut *s)
{
	return s->ids_differ;
}

void shortcut_free(struct shortcut *s)
{
	if (!s)
		return;
	if (s->unseen_ids)
		g_array_unref(s->unseen_ids);
	time_index_free(s->index);
	free(s);
}

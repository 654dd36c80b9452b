/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * slice.c - go back from a window to the start of all that is in it, and on to the end of that.
 */
#include "input/packed/slice.h"

#include "input/capture/encoding.h"

static struct extent window_of(const struct time_index *index, const struct slice_wish *wish)
{
	size_t after = 1, count = index->checkpoints->len;

	if (!wish->id)
		return wish->window;
	while (after < count && checkpoint_at(index, after)->last_id < wish->id)
		after++;
	return (struct extent){ checkpoint_at(index, after - 1)->time_ns,
				after < count ? checkpoint_at(index, after)->time_ns : UINT64_MAX };
}

static uint64_t oldest_at(const struct time_index *index, size_t number, bool with_locks)
{
	const struct checkpoint *point = checkpoint_at(index, number);

	return with_locks ? point->oldest_lock_ns : point->oldest_ns;
}

/* How far back the time from one checkpoint to another reaches. */
static struct checkpoint reach_of(const struct time_index *index, size_t first, size_t end)
{
	struct checkpoint reach = { .needs_ns = UINT64_MAX,
				    .names_ns = UINT64_MAX,
				    .readahead_ns = UINT64_MAX };

	for (size_t i = first; i < end; i++) {
		const struct checkpoint *point = checkpoint_at(index, i);

		reach.needs_ns = MIN(reach.needs_ns, point->needs_ns);
		reach.names_ns = MIN(reach.names_ns, point->names_ns);
		reach.readahead_ns = MIN(reach.readahead_ns, point->readahead_ns);
	}
	return reach;
}

struct slice slice_choose(const struct time_index *index, const struct slice_wish *wish)
{
	struct extent window = window_of(index, wish);
	struct slice s = { .window = checkpoint_before(index, window.start) };
	size_t count = index->checkpoints->len;
	size_t after = checkpoint_before(index, MAX(window.end, window.start + 1) - 1) + 1;

	for (s.end = after;
	     s.end < count && oldest_at(index, s.end, wish->with_locks) < window.end;)
		s.end++;
	s.trusted = checkpoint_before(index, oldest_at(index, s.window, wish->with_locks));
	s.trusted = MIN(s.trusted, s.window);
	s.trusted = MIN(s.trusted,
			checkpoint_before(index, reach_of(index, s.trusted, s.end).needs_ns));
	/*
	 * A whole step more shows what was in the way of the window's operations, and lets the join
	 * learn again how the devices are stacked.
	 */
	if (s.trusted)
		s.resume = MIN(s.trusted - 1,
			       checkpoint_before(index, oldest_at(index, s.trusted, false)));
	if (s.resume) {
		s.first = MIN(s.resume,
			      checkpoint_before(index, reach_of(index, s.resume, s.end).names_ns));
		s.flags = CUT_LACKS_DIRTY;
		if (reach_of(index, s.window, after).readahead_ns <
		    checkpoint_at(index, s.trusted)->time_ns)
			s.flags |= CUT_LACKS_READAHEAD;
	}
	if (s.end == count || wish->open_ended)
		s.end = 0;
	return s;
}

GByteArray *slice_preface(const struct time_index *index, const struct slice *slice,
			  const struct slice_wish *wish, struct capture_info info)
{
	const struct index_head *head = &index->head;
	const struct checkpoint *first = checkpoint_at(index, slice->first);
	uint64_t resume_ns = checkpoint_at(index, slice->resume)->time_ns;
	struct cut cut = { slice->flags, wish->is_piece ? wish->window : EXTENT_ALL };
	struct cpu_state stream = { .cpu = head->spare_cpu };
	g_autoptr(GByteArray) records = g_byte_array_new();
	GByteArray *out = g_byte_array_new();

	encode_cut(records, &cut);
	for (size_t i = 0; i < first->state_count; i++)
		encode_cpu_state(records, &checkpoint_states(index, first)[i]);
	/* These two count only if no header follows, and so at the capture's end. */
	info.layers = head->layers;
	info.hooks = head->hooks;
	encode_header(records, &info, head->start_ns, head->start_ns + resume_ns);
	encode_frame(out, head->capture_id, &stream, head->start_ns + resume_ns, records->data,
		     records->len);
	for (size_t i = 0; i < index->names->len; i++) {
		const struct stored_name *name =
			&g_array_index(index->names, struct stored_name, i);

		if (name->sent_ns < first->time_ns && name->used_ns >= resume_ns)
			encode_frame(out, head->capture_id, &stream, head->start_ns + name->sent_ns,
				     index->name_records->data + name->offset, name->size);
	}
	return out;
}

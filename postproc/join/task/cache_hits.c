/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * cache_hits.c - a read misses where it waits for a bio, or, where no bio would show, where it
 * adds pages.
 */
#include "join/task/cache_hits.h"

void cache_hits_note_added(struct tasks *t, struct call_state *call, const struct file *file,
			   struct extent bytes)
{
	bool reads_it = call->op.file == file && call->op.call.op == IO_READ;
	struct extent asked = extent_round(call_bytes(call), t->core->page_size);

	if (reads_it && !extent_size(call->first_added))
		call->first_added = extent_common(asked, bytes);
	if (core_sees_reads_of(t->core, file))
		return;
	call_add_miss(call, bytes);
	if (reads_it && fs_shows_its_io(file->fs))
		ranges_put(t->ranges, &cached_file(file)->unread,
			   (struct extent){ MAX(asked.end, bytes.start), bytes.end },
			   (struct range_owner){ 0 });
}

/* Pages that fill without a bio are holes, or come from a device that we cannot follow. */
static bool source_is_seen(const struct tasks *t, const struct call_state *call, struct extent got)
{
	struct cached_file *file = cached_file(call->op.file);

	if (call->op.unsure || call->op.call.offset == OFFSET_UNKNOWN)
		return false;
	if (call->misses.count) {
		file->fills_unseen = false;
	} else if (extent_overlaps(call->first_added, got)) {
		file->fills_unseen = true;
		file->mark_ns = t->core->mark_ns;
	}
	if (file->fills_unseen || extent_overlaps(file->unread_tail, got))
		core_rest_on_readahead(t->core, file->mark_ns);
	return !file->fills_unseen &&
	       (core_sees_reads_of(t->core, call->op.file) || (t->core->layers & LAYER_PAGE));
}

static uint64_t missed(const struct call_state *call, struct extent bytes)
{
	return call->misses.count ? stretches_cover(&call->misses, ~0U, bytes) : 0;
}

/*
 * Returns the hits among these bytes that no call has read since they were fetched. Readahead is
 * kept by whole pages, so the rest of the last page is noted, for a reader of small pieces.
 */
static uint64_t take_prefetched(const struct tasks *t, struct cached_file *file,
				const struct call_state *call, struct extent got)
{
	struct extent left = got, part = extent_common(file->unread_tail, got);
	uint64_t bytes = 0;
	bool ends_fresh = false;

	if (extent_size(part)) {
		bytes = extent_size(part) - missed(call, part);
		ends_fresh = part.end == got.end;
		left.start = part.start == got.start ? part.end : got.start;
	}
	for (; ranges_first(file->unread, left, &part); left.start = part.end) {
		bytes += extent_size(part) - missed(call, part);
		ends_fresh = part.end == got.end;
	}
	if (ends_fresh || missed(call, (struct extent){ got.end - 1, got.end })) {
		/* A tail that only goes on from the last rests on what that did. */
		if (!extent_overlaps(file->unread_tail, (struct extent){ got.end - 1, got.end }))
			file->mark_ns = t->core->mark_ns;
		file->unread_tail =
			(struct extent){ got.end, extent_round(got, t->core->page_size).end };
	} else if (extent_overlaps(file->unread_tail, got)) {
		file->unread_tail.start = MIN(got.end, file->unread_tail.end);
	}
	return MIN(bytes, call->op.call.cache_hit_bytes);
}

void cache_hits_count(struct tasks *t, struct call_state *call)
{
	struct op_call *c = &call->op.call;
	struct cached_file *file = cached_file(call->op.file);
	struct extent got = extent_of(c->offset, (uint64_t)c->result);
	bool shown =
		fs_shows_its_io(call->op.file->fs) || core_sees_rpcs_of(t->core, call->op.file);

	if (c->mode & MODE_DIRECT) {
		c->cache_hit_bytes = shown ? 0 : BYTES_UNKNOWN;
		return;
	}
	if (shown && source_is_seen(t, call, got)) {
		stretches_sort(&call->misses);
		c->cache_hit_bytes = (uint64_t)c->result - missed(call, got);
		if (file->unread || call->misses.count || extent_size(file->unread_tail))
			c->prefetched_bytes = take_prefetched(t, file, call, got);
		if (t->ranges->forgot_unread && c->cache_hit_bytes) {
			c->cache_hit_bytes = BYTES_UNKNOWN;
			c->prefetched_bytes = 0;
		}
	} else {
		c->cache_hit_bytes = BYTES_UNKNOWN;
	}
	if (file->unread)
		c->readahead_used_bytes = ranges_remove(t->ranges, &file->unread,
							extent_round(got, t->core->page_size));
}

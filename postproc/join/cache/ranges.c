/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * ranges.c - a set is a balanced tree of leaves, and a leaf a short sorted array of ranges.
 */
#include "join/cache/ranges.h"

#define LEAF_RANGES 128U
#define LEAF_STEP 8U   /* by which a leaf's array grows and shrinks */
#define LEAF_WEIGHT 8U /* what a leaf takes beside its ranges, in ranges */
#define SIZE_BITS 41
#define ERA_BITS 22
#define LONGEST_BYTES ((1ULL << SIZE_BITS) - 1)

struct range {
	uint64_t start;
	uint64_t size : SIZE_BITS;
	uint64_t era : ERA_BITS; /* the core's when it was put; 0 if that was within a gap */
	uint64_t frozen : 1;
	const struct process *process;
	union {
		struct {
			struct ref *run;
			uint64_t mark_ns; /* for one that has no run */
		};
		struct op_ref remains; /* if frozen: all that is needed of a run that has gone */
	};
};

struct leaf {
	struct range *ranges; /* at least one */
	uint32_t count, capacity;
	struct ranges *all;
	GTree **set;
	struct list age;
};

static uint64_t end_of(const struct range *range)
{
	return range->start + range->size;
}

static unsigned era_now(const struct core *core)
{
	bool countable = core->gap_count + 1 < 1U << ERA_BITS;

	return countable && !core_lost_since(core, core->now_ns) ? core->gap_count + 1 : 0;
}

/* Frees the runs that have been handed over, and that only their range still holds. */
static void freeze(struct leaf *leaf)
{
	for (struct range *r = leaf->ranges; r < leaf->ranges + leaf->count; r++) {
		struct ref *run = r->frozen ? NULL : r->run;

		if (!run || run->count > 1 || !run->pub.id)
			continue;
		r->remains = run->pub;
		r->frozen = true;
		ref_drop(&leaf->all->core->handover, run);
	}
}

static struct ref *thaw(struct ranges *ranges, struct range *range)
{
	if (range->frozen) {
		struct ref *run = ref_new(&ranges->core->handover);

		run->pub = range->remains;
		run->finished = true;
		range->run = run;
		range->mark_ns = 0;
		range->frozen = false;
	}
	return range->run;
}

static int compare(const void *left, const void *right)
{
	uint64_t a = ((const struct leaf *)left)->ranges->start;
	uint64_t b = ((const struct leaf *)right)->ranges->start;

	return (a > b) - (a < b);
}

/* The first range that ends after a position, and the leaf before that range's. */
struct place {
	uint64_t position;
	struct leaf *leaf, *earlier; /* either may be NULL */
	uint32_t index;
};

static int steer(const void *key, const void *data)
{
	struct leaf *leaf = (struct leaf *)key;
	struct place *place = (struct place *)data;
	bool passed = end_of(&leaf->ranges[leaf->count - 1]) <= place->position;

	*(passed ? &place->earlier : &place->leaf) = leaf;
	return passed ? 1 : -1;
}

static struct place locate(GTree *set, uint64_t position)
{
	struct place place = { .position = position };

	if (set)
		g_tree_search(set, steer, &place);
	for (uint32_t high = place.leaf ? place.leaf->count - 1 : 0; place.index < high;) {
		uint32_t middle = (place.index + high) / 2;

		if (end_of(&place.leaf->ranges[middle]) <= position)
			place.index = middle + 1;
		else
			high = middle;
	}
	return place;
}

static void resize(struct leaf *leaf, uint32_t count)
{
	leaf->capacity = count == 1 ? 1 : (count + LEAF_STEP - 1) / LEAF_STEP * LEAF_STEP;
	leaf->ranges = xreallocarray(leaf->ranges, leaf->capacity, sizeof(struct range));
}

/* Takes the ranges over. */
static struct leaf *add_leaf(struct ranges *ranges, GTree **set, const struct range *first,
			     uint32_t count)
{
	struct leaf *leaf = xmalloc(sizeof(*leaf));

	*leaf = (struct leaf){ .count = count, .all = ranges, .set = set };
	resize(leaf, count);
	memcpy(leaf->ranges, first, count * sizeof(*first));
	if (!*set)
		*set = g_tree_new(compare);
	g_tree_insert(*set, leaf, leaf);
	list_append(&ranges->leaves, &leaf->age);
	ranges->weight += LEAF_WEIGHT;
	return leaf;
}

/* Takes a range that belongs at this index. */
static void insert(struct leaf *leaf, uint32_t index, const struct range *range)
{
	if (leaf->count == leaf->capacity)
		freeze(leaf);
	if (index == LEAF_RANGES &&
	    !locate(*leaf->set, range->start).leaf) { /* keeps leaves full */
		add_leaf(leaf->all, leaf->set, range, 1);
		return;
	}
	if (leaf->count == LEAF_RANGES) {
		struct leaf *upper;

		leaf->count /= 2;
		upper = add_leaf(leaf->all, leaf->set, leaf->ranges + leaf->count, leaf->count);
		resize(leaf, leaf->count);
		if (index > leaf->count) {
			index -= leaf->count;
			leaf = upper;
		}
	}
	if (leaf->count == leaf->capacity)
		resize(leaf, leaf->count + 1);
	memmove(leaf->ranges + index + 1, leaf->ranges + index,
		(leaf->count++ - index) * sizeof(*range));
	leaf->ranges[index] = *range;
	list_move_last(&leaf->all->leaves, &leaf->age);
}

/* Removes ranges from the leaf, and with its last one the leaf. */
static void erase(struct leaf *leaf, uint32_t index, uint32_t count)
{
	struct ranges *ranges = leaf->all;

	for (const struct range *r = leaf->ranges + index; r < leaf->ranges + index + count; r++) {
		if (!r->frozen)
			ref_drop(&ranges->core->handover, r->run);
		process_drop(r->process);
	}
	ranges->weight -= count;
	if (count < leaf->count) {
		leaf->count -= count;
		memmove(leaf->ranges + index, leaf->ranges + index + count,
			(leaf->count - index) * sizeof(struct range));
		if (leaf->capacity - leaf->count >= 2 * LEAF_STEP)
			resize(leaf, leaf->count);
		return;
	}
	g_tree_remove(*leaf->set, leaf);
	if (!g_tree_nnodes(*leaf->set))
		g_tree_destroy(g_steal_pointer(leaf->set));
	list_remove(&leaf->age);
	ranges->weight -= LEAF_WEIGHT;
	free(leaf->ranges);
	free(leaf);
}

static void cut_front(struct range *range, uint64_t start)
{
	range->size = end_of(range) - start;
	range->start = start;
}

/* Cuts a hole in a range that reaches beyond it on both sides. */
static void punch(struct leaf *leaf, uint32_t index, struct extent hole)
{
	struct range *range = &leaf->ranges[index], after;

	ref_hold(thaw(leaf->all, range));
	process_hold(range->process);
	after = *range;
	cut_front(&after, hole.end);
	range->size = hole.start - range->start;
	leaf->all->weight++;
	insert(leaf, index + 1, &after);
}

static void note_taken(struct ranges *ranges, const struct range *r, const struct range *end,
		       uint64_t until)
{
	for (; ranges->core->mark_ns && r < end && r->start < until && !r->frozen && !r->run; r++)
		core_rest_on_readahead(ranges->core, r->mark_ns);
}

uint64_t ranges_remove(struct ranges *ranges, GTree **set, struct extent bytes)
{
	uint64_t removed = 0;

	while (*set && extent_size(bytes)) {
		struct place at = locate(*set, bytes.start);
		struct range *r = at.leaf ? &at.leaf->ranges[at.index] : NULL, *first, *end;

		if (!r || r->start >= bytes.end)
			break;
		note_taken(ranges, r, at.leaf->ranges + at.leaf->count, bytes.end);
		if (r->start < bytes.start && end_of(r) > bytes.end) {
			punch(at.leaf, at.index, bytes);
			return extent_size(bytes);
		}
		if (r->start < bytes.start) {
			removed += end_of(r) - bytes.start;
			r->size = bytes.start - r->start;
			r++;
		}
		end = at.leaf->ranges + at.leaf->count;
		for (first = r; r < end && end_of(r) <= bytes.end; r++)
			removed += r->size;
		if (r < end && r->start < bytes.end) {
			removed += bytes.end - r->start;
			cut_front(r, bytes.end);
		}
		if (r < end)
			bytes.start = bytes.end; /* no later leaf has any of them */
		if (r > first)
			erase(at.leaf, first - at.leaf->ranges, r - first);
	}
	return removed;
}

static bool continues(const struct range *before, const struct range *next)
{
	return end_of(before) == next->start && !before->frozen && before->run == next->run &&
	       before->mark_ns == next->mark_ns && before->process == next->process &&
	       next->size <= LONGEST_BYTES - before->size;
}

void ranges_put(struct ranges *ranges, GTree **set, struct extent bytes, struct range_owner owner)
{
	struct range range = { .start = bytes.start,
			       .size = MIN(extent_size(bytes), LONGEST_BYTES),
			       .era = era_now(ranges->core),
			       .process = owner.process,
			       .run = owner.run,
			       .mark_ns = owner.run ? 0 : ranges->core->mark_ns };
	struct place at = locate(*set, bytes.start);

	if (!range.size)
		return;
	ref_hold(owner.run);
	process_hold(owner.process);
	if (at.leaf && at.leaf->ranges[at.index].start < bytes.end) {
		ranges_remove(ranges, set, bytes);
		at = locate(*set, bytes.start);
	}
	if (!at.index && at.earlier) {
		at.leaf = at.earlier;
		at.index = at.leaf->count;
	}
	if (at.leaf && at.index && continues(&at.leaf->ranges[at.index - 1], &range)) {
		at.leaf->ranges[at.index - 1].size += range.size;
		ref_drop(&ranges->core->handover, owner.run);
		process_drop(owner.process);
		return;
	}
	ranges->weight++;
	if (at.leaf)
		insert(at.leaf, at.index, &range);
	else
		add_leaf(ranges, set, &range, 1);
}

const struct range_owner *ranges_first(GTree *set, struct extent bytes, struct extent *part)
{
	struct place at = locate(extent_size(bytes) ? set : NULL, bytes.start);
	struct range *range = at.leaf ? &at.leaf->ranges[at.index] : NULL;
	struct ranges *ranges;

	if (!range || range->start >= bytes.end)
		return NULL;
	ranges = at.leaf->all;
	*part = extent_common((struct extent){ range->start, end_of(range) }, bytes);
	ranges->answer = (struct range_owner){ thaw(ranges, range), range->process, 0 };
	if (range->era == ranges->core->gap_count + 1)
		ranges->answer.since_ns = ranges->core->now_ns;
	return &ranges->answer;
}

uint64_t ranges_trim(struct ranges *ranges)
{
	uint64_t evicted = 0;

	while (ranges->weight > MAX_RANGES) {
		struct leaf *leaf = container_of(list_pop(&ranges->leaves), struct leaf, age);
		bool dirty = leaf->ranges->frozen || leaf->ranges->run;

		*(dirty ? &ranges->forgot_dirty : &ranges->forgot_unread) = true;
		evicted += leaf->count;
		erase(leaf, 0, leaf->count);
	}
	return evicted;
}

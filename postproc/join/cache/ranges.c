/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * ranges.c - range sets as balanced trees in which ranges that overlap compare equal.
 */
#include "join/cache/ranges.h"

#include "join/core/caps.h"
#include "join/core/threads.h"

struct range {
	struct extent bytes; /* first, since it is the tree's key */
	struct range_owner owner;
	struct list age;
	GTree **set;
};

static int compare(const void *left, const void *right)
{
	const struct extent *a = left;
	const struct extent *b = right;

	return (a->start >= b->end) - (a->end <= b->start);
}

static struct range *find_any(GTree *set, struct extent bytes)
{
	return set && extent_size(bytes) ? g_tree_lookup(set, &bytes) : NULL;
}

static void insert(struct ranges *ranges, GTree **set, struct extent bytes,
		   struct range_owner owner)
{
	struct range *range = xmalloc(sizeof(*range));

	*range = (struct range){ .bytes = bytes, .owner = owner, .set = set };
	ref_hold(owner.run);
	process_hold(owner.process);
	if (!*set)
		*set = g_tree_new(compare);
	g_tree_insert(*set, range, range);
	list_append(&ranges->all, &range->age);
	ranges->count++;
}

static void erase(struct ranges *ranges, struct range *range)
{
	g_tree_remove(*range->set, range);
	if (g_tree_nnodes(*range->set) == 0) {
		g_tree_destroy(*range->set);
		*range->set = NULL;
	}
	ref_drop(ranges->handover, range->owner.run);
	process_drop(range->owner.process);
	list_remove(&range->age);
	ranges->count--;
	free(range);
}

uint64_t ranges_remove(struct ranges *ranges, GTree **set, struct extent bytes)
{
	uint64_t removed = 0;
	struct range *range;

	while ((range = find_any(*set, bytes))) {
		struct extent before = { range->bytes.start, bytes.start };
		struct extent after = { bytes.end, range->bytes.end };

		removed += extent_size(extent_common(range->bytes, bytes));
		if (extent_size(before)) {
			range->bytes = before;
			if (extent_size(after))
				insert(ranges, set, after, range->owner);
		} else if (extent_size(after)) {
			range->bytes = after;
		} else {
			erase(ranges, range);
		}
	}
	return removed;
}

void ranges_put(struct ranges *ranges, GTree **set, struct extent bytes, struct range_owner owner)
{
	struct range *before;

	if (!extent_size(bytes))
		return;
	ranges_remove(ranges, set, bytes);
	before = find_any(*set, (struct extent){ bytes.start - 1, bytes.start });
	if (before && before->owner.run == owner.run && before->owner.process == owner.process)
		before->bytes.end = bytes.end;
	else
		insert(ranges, set, bytes, owner);
}

const struct range_owner *ranges_first(GTree *set, struct extent bytes, struct extent *part)
{
	struct range *first = NULL;
	struct extent below = bytes;

	for (struct range *range; (range = find_any(set, below)); below.end = range->bytes.start)
		first = range;
	if (!first)
		return NULL;
	*part = extent_common(first->bytes, bytes);
	return &first->owner;
}

uint64_t ranges_trim(struct ranges *ranges)
{
	uint64_t evicted = 0;

	for (; ranges->count > MAX_RANGES; evicted++)
		erase(ranges, container_of(list_pop(&ranges->all), struct range, age));
	return evicted;
}

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * ranges.c - range sets as balanced trees in which ranges that overlap compare equal.
 */
#include "join/state.h"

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

static void insert(struct join *j, GTree **set, struct extent bytes, struct range_owner owner)
{
	struct range *range = xmalloc(sizeof(*range));

	*range = (struct range){ .bytes = bytes, .owner = owner, .set = set };
	ref_hold(owner.run);
	process_hold(owner.process);
	if (!*set)
		*set = g_tree_new(compare);
	g_tree_insert(*set, range, range);
	list_append(&j->ranges.all, &range->age);
	j->ranges.count++;
}

static void erase(struct join *j, struct range *range)
{
	g_tree_remove(*range->set, range);
	if (g_tree_nnodes(*range->set) == 0) {
		g_tree_destroy(*range->set);
		*range->set = NULL;
	}
	ref_drop(j, range->owner.run);
	process_drop(range->owner.process);
	list_remove(&range->age);
	j->ranges.count--;
	free(range);
}

uint64_t ranges_remove(struct join *j, GTree **set, struct extent bytes)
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
				insert(j, set, after, range->owner);
		} else if (extent_size(after)) {
			range->bytes = after;
		} else {
			erase(j, range);
		}
	}
	return removed;
}

void ranges_put(struct join *j, GTree **set, struct extent bytes, struct range_owner owner)
{
	struct range *before;

	if (!extent_size(bytes))
		return;
	ranges_remove(j, set, bytes);
	before = find_any(*set, (struct extent){ bytes.start - 1, bytes.start });
	if (before && before->owner.run == owner.run && before->owner.process == owner.process)
		before->bytes.end = bytes.end;
	else
		insert(j, set, bytes, owner);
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

void ranges_trim(struct join *j)
{
	for (; j->ranges.count > MAX_RANGES; j->loss.evicted_ranges++)
		erase(j, container_of(list_pop(&j->ranges.all), struct range, age));
}

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * subject_folds.c - make the subjects fewer, keeping those that lead in any column.
 */
#include "report/page/subject_folds.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"

#define DEEPEST_BUNDLE 8U /* directories */

static void absorb(struct subject *into, struct subject *from)
{
	weights_add(into->weights, from->weights);
	contest_merge(&into->slowest, &from->slowest);
	from->into = into;
}

static char *name_key(const struct subject *file, const char *name)
{
	return g_strconcat(file->place ? file->place : "", "\n", name, NULL);
}

static void join_namesake(struct subjects *s, struct subject *into, struct subject *file)
{
	absorb(into, file);
	into->members += file->by_name ? 0 : file->members;
	into->partial |= file->partial;
	into->pinned |= file->pinned;
	for (size_t i = 0; file->old_names && i < file->old_names->len; i++)
		subject_add_old_name(into, file->old_names->pdata[i]);
	subjects_retire(s, DIM_FILE, file, false);
}

/*
 * The newest file of a name stands for all, since it is the one that may yet be renamed. What was
 * done to a bare name goes to the file that has it, or else to one that had it.
 */
static void join_namesakes(struct subjects *s)
{
	g_autoptr(GHashTable) holders =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GHashTable) former = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

	for (int bare = 0; bare < 2; bare++) {
		for (size_t i = s->all[DIM_FILE]->len; i-- > 0;) {
			struct subject *file = subjects_at(s, DIM_FILE, i), *holder;

			if (file->by_name != bare || file->bundle || !file->name ||
			    (file->file.name_flags & NAME_TRUNCATED))
				continue;

			g_autofree char *key = name_key(file, file->name);

			holder = g_hash_table_lookup(holders, key);
			if (!holder && bare)
				holder = g_hash_table_lookup(former, key);
			for (size_t n = 0; file->old_names && n < file->old_names->len; n++)
				g_hash_table_insert(former,
						    name_key(file, file->old_names->pdata[n]),
						    holder ? holder : file);
			if (holder)
				join_namesake(s, holder, file);
			else
				g_hash_table_insert(holders, g_steal_pointer(&key), file);
		}
	}
}

static struct subject *heir_of(struct subjects *s, enum dimension d, const struct subject *subject)
{
	const char *path = subject->name, *place = subject->place;
	g_autofree char *name = NULL;

	if (d == DIM_PROCESS && !subject->bundle && subject->process.comm[0]) {
		name = process_program(&subject->process);
		place = cgroup_place(subject->process.cgroup);
	} else if (d == DIM_FILE && path && *path == '/') {
		const char *end = path, *next;

		for (unsigned depth = 0; depth < DEEPEST_BUNDLE && (next = strchr(end + 1, '/'));
		     depth++)
			end = next;
		name = end > path ? g_strndup(path, end - path) : NULL;
	}
	return subjects_bundle(s, d, name, place);
}

static int by_number(const struct subject *a, const struct subject *b)
{
	return a->number - b->number;
}

static int heavier_first(const void *left, const void *right, void *column)
{
	const struct subject *a = *(void *const *)left, *b = *(void *const *)right;
	uint64_t x = a->weights[*(enum weight *)column], y = b->weights[*(enum weight *)column];

	return x == y ? by_number(a, b) : (x < y) - (x > y);
}

static int better_ranked_first(const void *left, const void *right)
{
	const struct subject *a = *(void *const *)left, *b = *(void *const *)right;

	return a->rank == b->rank ? by_number(a, b) : (a->rank > b->rank) - (a->rank < b->rank);
}

/* A subject's rank is its best place in any column. */
static void sort_by_rank(GPtrArray *order)
{
	for (size_t i = 0; i < order->len; i++)
		((struct subject *)order->pdata[i])->rank = SIZE_MAX;
	for (enum weight w = 0; w < WEIGHT_COUNT; w++) {
		g_ptr_array_sort_with_data(order, heavier_first, &w);
		for (size_t i = 0; i < order->len; i++) {
			struct subject *subject = order->pdata[i];

			if (subject->weights[w])
				subject->rank = MIN(subject->rank, i);
		}
	}
	g_ptr_array_sort(order, better_ranked_first);
}

/* Returns false if there are few enough. The bundles that it makes may call for another round. */
static bool bundle_lightest(struct subjects *s, enum dimension d, size_t limit)
{
	g_autoptr(GPtrArray) order = g_ptr_array_new();

	for (size_t i = 0; i < s->all[d]->len; i++)
		if (!subjects_at(s, d, i)->into && !subjects_at(s, d, i)->pinned)
			g_ptr_array_add(order, subjects_at(s, d, i));
	if (order->len <= limit)
		return false;
	sort_by_rank(order);
	for (size_t i = order->len; i-- > limit / 8 * 7;) {
		struct subject *subject = order->pdata[i], *heir = heir_of(s, d, subject);

		absorb(heir, subject);
		heir->members += subject->members;
		subjects_retire(s, d, subject, true);
	}
	return true;
}

/* The last ones fill the gaps. */
static void renumber(struct subjects *s, enum dimension d)
{
	g_autoptr(GPtrArray) old = s->all[d];
	size_t end = old->len;

	s->all[d] = g_ptr_array_new();
	s->moves[d] = xreallocarray(s->moves[d], old->len, sizeof(*s->moves[d]));
	for (size_t i = 0; i < end; i++) {
		struct subject *subject = old->pdata[i];

		while (subject->into && --end > i)
			subject = old->pdata[end];
		subject->number = i;
		if (!subject->into)
			g_ptr_array_add(s->all[d], subject);
	}
	for (size_t i = 0; i < old->len; i++) {
		const struct subject *heir = old->pdata[i];

		while (heir->into)
			heir = heir->into;
		s->moves[d][i] = heir->number;
	}
	for (size_t i = 0; i < old->len; i++)
		if (((struct subject *)old->pdata[i])->into)
			subject_free(old->pdata[i]);
}

void subjects_fold(struct subjects *s, const size_t limits[DIM_COUNT])
{
	join_namesakes(s);
	for (enum dimension d = 0; d < DIM_COUNT; d++) {
		while (bundle_lightest(s, d, limits[d]))
			;
		renumber(s, d);
	}
}

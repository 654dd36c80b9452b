/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * directories.c - a short list in order of weight, whose lightest moves up towards its nearest kin.
 */
#include "findings/directories.h"

#include <string.h>

#define KEPT 12U

static struct directory *at(const struct directories *d, size_t rank)
{
	return &g_array_index(d->all, struct directory, rank);
}

/* The directory is the first `length` bytes of the path. */
static void add(struct directories *d, const char *path, size_t length, uint64_t count, bool deep)
{
	struct directory entry;
	size_t rank = 0;

	while (rank < d->all->len &&
	       (strncmp(at(d, rank)->path, path, length) != 0 || at(d, rank)->path[length]))
		rank++;
	if (rank == d->all->len)
		g_array_append_vals(d->all,
				    &(struct directory){ g_strndup(path, length), 0, false }, 1);
	entry = *at(d, rank);
	entry.count += count;
	entry.deep |= deep;
	for (; rank && at(d, rank - 1)->count < entry.count; rank--)
		*at(d, rank) = *at(d, rank - 1);
	*at(d, rank) = entry;
}

/* The length of the deepest directory above the first that also holds the second. */
static size_t shared_length(const char *path, const char *other)
{
	size_t length = 0;

	for (size_t i = 0; path[i] == other[i] && path[i + 1]; i++)
		length = path[i] == '/' ? i + 1 : length;
	return length;
}

/* Each turn shortens a path, and two that meet become one. */
static void lift_lightest(struct directories *d)
{
	size_t rank = d->all->len - 1, length = 1;
	struct directory lightest;

	rank -= !at(d, rank)->path[1];
	lightest = *at(d, rank);
	g_array_remove_index(d->all, rank);
	for (size_t i = 0; i < d->all->len; i++)
		length = MAX(length, shared_length(lightest.path, at(d, i)->path));
	/* Its siblings would soon follow, and must find it there. */
	for (size_t i = d->all->len; i-- > KEPT / 2;) {
		struct directory kin = *at(d, i);

		if (length > 1 && strncmp(kin.path, lightest.path, length) == 0) {
			g_array_remove_index(d->all, i);
			lightest.count += kin.count;
			g_free(kin.path);
		}
	}
	add(d, lightest.path, length, lightest.count, true);
	g_free(lightest.path);
}

void directories_add(struct directories *d, const char *path)
{
	if (!path || path[0] != '/')
		return;
	if (!d->all)
		d->all = g_array_new(FALSE, FALSE, sizeof(struct directory));
	add(d, path, strrchr(path, '/') + 1 - path, 1, false);
	while (d->all->len > KEPT)
		lift_lightest(d);
}

const struct directory *directories_at(const struct directories *d, size_t rank)
{
	return d->all && rank < d->all->len ? at(d, rank) : NULL;
}

void directories_clear(struct directories *d)
{
	for (size_t i = 0; d->all && i < d->all->len; i++)
		g_free(at(d, i)->path);
	g_clear_pointer(&d->all, g_array_unref);
}

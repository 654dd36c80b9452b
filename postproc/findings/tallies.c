/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * tallies.c - find the tallies that an operation counts towards, in tables with a limit.
 */
#include "findings/tallies.h"

#include <glib.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/list.h"
#include "model/cap_table.h"

static bool has_failed(const struct tally *t)
{
	return t->failed_calls.count || t->failed_requests.count || t->retried_requests.count ||
	       t->rpcs.unanswered.count;
}

static int compare_tallies(const void *a, const void *b)
{
	const struct tally *x = *(struct tally *const *)a, *y = *(struct tally *const *)b;
	bool x_failed = has_failed(x), y_failed = has_failed(y);

	if (x_failed != y_failed)
		return x_failed ? -1 : 1;
	if (x->users.total != y->users.total)
		return x->users.total > y->users.total ? -1 : 1;
	return (x->birth < y->birth) - (x->birth > y->birth);
}

static void drop_tally(struct row *other, struct row *row)
{
	struct tally *t = (struct tally *)row;

	(void)other;
	map_remove(t->paths, &t->path_node);
	stalls_clear(&t->stalls);
	directories_clear(&t->metadata.directories);
	directories_clear(&t->failed_lookups.directories);
	g_free(t->rpcs.server);
	free(t->path);
	free(t);
}

static const struct row_type tally_type = { compare_tallies, drop_tally, MAX_TALLIES };

void tallies_init(struct tallies *all)
{
	for (enum scope scope = 0; scope < SCOPE_COUNT; scope++)
		all->scopes[scope].type = &tally_type;
}

static struct tally *add_tally(struct tallies *all, enum scope scope, uint64_t key)
{
	struct tally *t = xcalloc(1, sizeof(*t));

	t->scope = scope;
	t->birth = all->births++;
	t->paths = &all->paths;
	rows_insert(&all->scopes[scope], &t->row, key);
	return t;
}

static struct tally *find_tally(struct tallies *all, enum scope scope, uint64_t key)
{
	struct map_node *node = map_find(&all->scopes[scope].map, key);

	return node ? (struct tally *)node : add_tally(all, scope, key);
}

/* A file that takes an earlier one's path, as a rollback journal does, takes its tally too. */
static struct tally *inherit_tally(struct tallies *all, uint32_t dev, const char *path,
				   const char *container, uint64_t key)
{
	for (struct map_node *n = map_find(&all->paths, g_str_hash(path)); n;
	     n = map_find_next(n)) {
		struct tally *t = container_of(n, struct tally, path_node);

		if (t->file.dev != dev || strcmp(t->path, path) != 0 ||
		    g_strcmp0(t->container, container) != 0)
			continue;
		map_remove(&all->scopes[SCOPE_FILE].map, &t->row.node);
		map_insert(&all->scopes[SCOPE_FILE].map, &t->row.node, key);
		memset(&t->history, 0, sizeof(t->history));
		return t;
	}
	return NULL;
}

void tallies_name(struct tally *file, const char *path)
{
	if (!file || !path || g_strcmp0(file->path, path) == 0)
		return;
	free(file->path);
	file->path = xstrdup(path);
	map_remove(file->paths, &file->path_node);
	map_insert(file->paths, &file->path_node, g_str_hash(path));
}

/* path and container may be NULL. */
static struct tally *find_file_tally(struct tallies *all, struct file_id id, const char *path,
				     const char *container)
{
	uint64_t key = map_mix(map_mix(id.dev, id.ino), id.generation);
	struct map_node *node = map_find(&all->scopes[SCOPE_FILE].map, key);

	while (node && memcmp(&((struct tally *)node)->file, &id, sizeof(id)) != 0)
		node = map_find_next(node);

	struct tally *t = (struct tally *)node;

	if (!t && path)
		t = inherit_tally(all, id.dev, path, container, key);
	if (!t)
		t = add_tally(all, SCOPE_FILE, key);
	t->file = id;
	t->container = container ? container : t->container;
	if (!t->path)
		tallies_name(t, path);
	return t;
}

struct targets tallies_find(struct tallies *all, const struct file *file,
			    const struct device *device, const struct process *process)
{
	struct targets targets = { .count = 0 };

	if (file) {
		targets.file =
			find_file_tally(all, file->id, file->path, process_own_root(process));
	} else if (device) {
		targets.file =
			find_file_tally(all, (struct file_id){ .dev = device->dev }, NULL, NULL);
		targets.file->device = device;
	}
	if (targets.file)
		targets.all[targets.count++] = targets.file;
	if (process)
		targets.all[targets.count++] = find_tally(all, SCOPE_PROCESS, process->serial);
	targets.all[targets.count++] = find_tally(all, SCOPE_ALL, 0);
	return targets;
}

const struct tally *tallies_of_process(const struct tallies *all, const struct process *process)
{
	if (!process)
		return NULL;
	return (const struct tally *)map_find(&all->scopes[SCOPE_PROCESS].map, process->serial);
}

bool streams_follow(struct streams *s, uint64_t offset, uint64_t size, uint64_t overlap)
{
	for (size_t i = 0; i < ARRAY_SIZE(s->ends); i++) {
		if (s->ends[i] - offset <= overlap) {
			s->ends[i] = offset + size;
			return true;
		}
	}
	s->ends[s->next++ % ARRAY_SIZE(s->ends)] = offset + size;
	return offset == 0;
}

void tallies_clear(struct tallies *all)
{
	for (enum scope scope = 0; scope < SCOPE_COUNT; scope++)
		rows_clear(&all->scopes[scope]);
	map_clear(&all->paths);
}

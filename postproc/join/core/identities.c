/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * identities.c - keep each cgroup and title once, with the names that follow from it.
 */
#include "join/core/identities.h"

#include "model/cap_table.h"
#include "model/identity.h"

static void free_cgroup(void *pointer)
{
	struct cgroup *cgroup = pointer;

	g_free(cgroup->path);
	g_free(cgroup->unit);
	g_free(cgroup->container);
	g_free(cgroup);
}

static void free_title(void *pointer)
{
	struct title *title = pointer;

	g_free(title->text);
	g_free(title->role);
	g_free(title);
}

static void *make_cgroup_take(char *path)
{
	struct cgroup *cgroup = g_new(struct cgroup, 1);

	*cgroup = (struct cgroup){ path, identity_unit(path), identity_container(path) };
	return cgroup;
}

static void *make_title_take(char *text)
{
	struct title *title = g_new(struct title, 1);

	*title = (struct title){ text, identity_role(text) };
	return title;
}

static const void *keep(struct identity_table *table, const char *text, guint limit,
			void *(*make_take)(char *text), GDestroyNotify free_entry)
{
	void *entry;
	char *key;

	if (!text || !*text)
		return NULL;
	if (!table->entries)
		table->entries = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_entry);
	entry = g_hash_table_lookup(table->entries, text);
	if (entry)
		return entry;
	if (g_hash_table_size(table->entries) == limit) {
		table->refused++;
		return NULL;
	}
	key = g_strdup(text);
	entry = make_take(key);
	g_hash_table_insert(table->entries, key, entry);
	return entry;
}

const struct cgroup *identities_cgroup(struct identities *all, const char *path)
{
	return keep(&all->cgroups, path, MAX_CGROUPS, make_cgroup_take, free_cgroup);
}

const struct title *identities_title(struct identities *all, const char *text)
{
	return keep(&all->titles, text, MAX_TITLES, make_title_take, free_title);
}

void identities_clear(struct identities *all)
{
	g_clear_pointer(&all->cgroups.entries, g_hash_table_unref);
	g_clear_pointer(&all->titles.entries, g_hash_table_unref);
}

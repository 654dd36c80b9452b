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

const struct cgroup *identities_cgroup(struct identities *all, const char *path)
{
	struct cgroup *cgroup;

	if (!path || !*path)
		return NULL;
	if (!all->cgroups)
		all->cgroups = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_cgroup);
	cgroup = g_hash_table_lookup(all->cgroups, path);
	if (cgroup)
		return cgroup;
	if (g_hash_table_size(all->cgroups) == MAX_CGROUPS) {
		all->cgroups_refused++;
		return NULL;
	}
	cgroup = g_new(struct cgroup, 1);
	*cgroup = (struct cgroup){ g_strdup(path), identity_unit(path), identity_container(path) };
	g_hash_table_insert(all->cgroups, cgroup->path, cgroup);
	return cgroup;
}

const struct title *identities_title(struct identities *all, const char *text)
{
	struct title *title;

	if (!text || !*text)
		return NULL;
	if (!all->titles)
		all->titles = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_title);
	title = g_hash_table_lookup(all->titles, text);
	if (title)
		return title;
	if (g_hash_table_size(all->titles) == MAX_TITLES) {
		all->titles_refused++;
		return NULL;
	}
	title = g_new(struct title, 1);
	*title = (struct title){ g_strdup(text), identity_role(text) };
	g_hash_table_insert(all->titles, title->text, title);
	return title;
}

void identities_clear(struct identities *all)
{
	g_clear_pointer(&all->cgroups, g_hash_table_unref);
	g_clear_pointer(&all->titles, g_hash_table_unref);
}

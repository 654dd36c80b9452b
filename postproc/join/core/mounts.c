/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * mounts.c - nothing tells of an unmount, but the tracer lists its mounts every four seconds.
 */
#include "join/core/mounts.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "model/cap_table.h"

#define PLACE_LIFE_NS UINT64_C(6000000000)

struct entry {
	struct mount pub;
	uint32_t id;
	uint32_t flags; /* of the event that gave its path */
	GStringChunk *texts;
};

struct place {
	const struct mount *mount;
	uint64_t listed_ns;
};

static void free_entry(void *entry)
{
	g_string_chunk_free(((struct entry *)entry)->texts);
	free(entry);
}

void mounts_init(struct mounts *mounts)
{
	mounts->all = g_ptr_array_new_with_free_func(free_entry);
	mounts->by_dev = g_hash_table_new(NULL, NULL);
	mounts->by_client = g_hash_table_new(NULL, NULL);
	mounts->places = g_hash_table_new_full(g_str_hash, g_str_equal, free, free);
}

static void *key_of(uint32_t number)
{
	return GUINT_TO_POINTER(number); /* NOLINT(performance-no-int-to-ptr) */
}

static struct entry *find(struct mounts *mounts, const struct event *ev)
{
	struct entry *entry = g_hash_table_lookup(mounts->by_dev, key_of(ev->mount.dev));

	if (entry && entry->id == ev->mount.id &&
	    strcmp(entry->pub.fs_type, ev->mount.fs_type) == 0)
		return entry;
	g_hash_table_remove(mounts->by_dev, key_of(ev->mount.dev));
	if (mounts->all->len == MAX_MOUNTS)
		return NULL;
	entry = xcalloc(1, sizeof(*entry));
	entry->pub.index = mounts->all->len;
	memcpy(entry->pub.fs_type, ev->mount.fs_type, sizeof(entry->pub.fs_type));
	entry->id = ev->mount.id;
	entry->texts = g_string_chunk_new(0);
	g_ptr_array_add(mounts->all, entry);
	g_hash_table_insert(mounts->by_dev, key_of(ev->mount.dev), entry);
	return entry;
}

/* The best name is that of the first whole mount that the tracer has. */
static void name(struct entry *entry, const struct event *ev)
{
	uint32_t flags = ev->mount.flags & (MOUNT_LISTED | MOUNT_WHOLE);

	if (entry->pub.path && flags <= entry->flags)
		return;
	entry->flags = flags;
	entry->pub.path = g_string_chunk_insert(entry->texts, ev->text);
	entry->pub.source =
		*ev->mount.source ? g_string_chunk_insert(entry->texts, ev->mount.source) : NULL;
}

bool mounts_note(struct mounts *mounts, const struct event *ev)
{
	struct entry *entry = find(mounts, ev);
	struct place *place;

	if (!entry)
		return false;
	name(entry, ev);
	if (g_hash_table_size(mounts->by_client) == MAX_MOUNTS)
		g_hash_table_remove_all(mounts->by_client);
	if (ev->mount.client)
		g_hash_table_insert(mounts->by_client, key_of(ev->mount.client), entry);
	if (!(ev->mount.flags & MOUNT_LISTED))
		return true;
	if (g_hash_table_size(mounts->places) == MAX_MOUNTS)
		g_hash_table_remove_all(mounts->places);
	place = xmalloc(sizeof(*place));
	*place = (struct place){ &entry->pub, ev->time_ns };
	g_hash_table_replace(mounts->places, xstrdup(strcmp(ev->text, "/") != 0 ? ev->text : ""),
			     place);
	return true;
}

const struct mount *mount_of_device(const struct mounts *mounts, uint32_t dev)
{
	return g_hash_table_lookup(mounts->by_dev, key_of(dev));
}

const struct mount *mount_of_client(const struct mounts *mounts, uint32_t client)
{
	return g_hash_table_lookup(mounts->by_client, key_of(client));
}

const struct mount *mount_of_path(const struct mounts *mounts, const char *path, uint64_t now_ns)
{
	if (path[0] != '/' || strstr(path, "/../") || !g_hash_table_size(mounts->places))
		return NULL;

	g_autofree char *start = g_strdup(path);

	for (char *end = strchr(start, '\0'); end; end = strrchr(start, '/')) {
		const struct place *place;

		*end = '\0';
		place = g_hash_table_lookup(mounts->places, start);
		if (place && now_ns < add_capped(place->listed_ns, PLACE_LIFE_NS))
			return place->mount;
	}
	return NULL;
}

void mounts_clear(struct mounts *mounts)
{
	g_hash_table_unref(mounts->places);
	g_hash_table_unref(mounts->by_client);
	g_hash_table_unref(mounts->by_dev);
	g_ptr_array_unref(mounts->all);
}

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * files.c - the table of files, and their names.
 */
#include "join/core/files.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "model/cap_table.h"

struct path {
	uint32_t count;
	char text[];
};

const char *path_new(const char *text)
{
	struct path *path;
	size_t size;

	if (!text)
		return NULL;
	size = strlen(text) + 1;
	path = xmalloc(sizeof(*path) + size);
	path->count = 1;
	return memcpy(path->text, text, size);
}

const char *path_hold(const char *path)
{
	if (path)
		container_of(path, struct path, text)->count++;
	return path;
}

void path_drop(const char *path)
{
	if (path && --container_of(path, struct path, text)->count == 0)
		free(container_of(path, struct path, text));
}

static struct file_entry *entry_of(const struct file *file)
{
	return container_of(file, struct file_entry, pub);
}

const struct file *file_hold(const struct file *file)
{
	if (file)
		entry_of(file)->count++;
	return file;
}

void file_drop(const struct file *file)
{
	if (!file || --entry_of(file)->count > 0)
		return;
	path_drop(file->path);
	free(entry_of(file));
}

void files_init(struct files *files, struct file_user user, const struct mounts *mounts)
{
	files->mounts = mounts;
	files->user = user;
	list_init(&files->all);
}

const struct file *file_find(const struct files *files, const struct file_id *id)
{
	for (struct map_node *node = map_find(&files->by_id, file_id_key(id)); node;
	     node = map_find_next(node)) {
		const struct file *file = &container_of(node, struct file_entry, node)->pub;

		if (file_id_equal(&file->id, id))
			return file;
	}
	return NULL;
}

const struct file *file_get(struct files *files, enum file_type type, const struct file_id *id)
{
	const struct file *known = type == FILE_NONE ? NULL : file_find(files, id);
	struct file_entry *file;

	if (known)
		list_move_last(&files->all, &entry_of(known)->age);
	if (known || type == FILE_NONE)
		return known;
	file = xcalloc(1, files->user.size);
	file->pub.id = *id;
	file->pub.type = type;
	file->pub.fs = fs_kind_of("", id->dev, NULL);
	file->pub.mount = id->ino ? mount_of_device(files->mounts, id->dev) : NULL;
	file->count = 1;
	files->user.init(file);
	map_insert(&files->by_id, &file->node, file_id_key(id));
	list_append(&files->all, &file->age);
	return &file->pub;
}

const char *file_set_name(struct files *files, const struct file *file, const struct event *ev)
{
	struct file *named = &entry_of(file)->pub;
	const char *old = named->path;

	named->path = old && strcmp(old, ev->text) == 0 ? path_hold(old) : path_new(ev->text);
	named->name_flags = ev->name.flags;
	if (ev->name.fs_type[0])
		memcpy(named->fs_type, ev->name.fs_type, sizeof(named->fs_type));
	named->fs = fs_kind_of(named->fs_type, named->id.dev, named->path);
	if (named->type != FILE_BLOCK_DEVICE)
		named->mount = mount_of_device(files->mounts, named->id.dev);
	return old;
}

static void remove_oldest(struct files *files)
{
	struct file_entry *file = container_of(list_pop(&files->all), struct file_entry, age);

	files->user.forget(files->user.context, file);
	map_remove(&files->by_id, &file->node);
	file_drop(&file->pub);
}

uint64_t files_trim(struct files *files)
{
	uint64_t evicted = 0;

	for (; files->by_id.count > MAX_FILES; evicted++)
		remove_oldest(files);
	return evicted;
}

void files_clear(struct files *files)
{
	while (!list_empty(&files->all))
		remove_oldest(files);
	map_clear(&files->by_id);
}

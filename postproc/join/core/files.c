/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * files.c - the table of files, and their names.
 */
#include "join/state.h"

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

const struct file *file_hold(const struct file *file)
{
	if (file)
		file_state(file)->count++;
	return file;
}

void file_drop(const struct file *file)
{
	if (!file || --file_state(file)->count > 0)
		return;
	path_drop(file->path);
	process_drop(file_state(file)->last_dirtier);
	free(file_state(file));
}

const struct file *file_get(struct join *j, enum file_type type, const struct file_id *id)
{
	struct files *files = &j->files;
	uint64_t key = file_id_key(id);
	struct file_state *file;

	if (type == FILE_NONE)
		return NULL;
	for (struct map_node *node = map_find(&files->by_id, key); node;
	     node = map_find_next(node)) {
		file = container_of(node, struct file_state, node);
		if (file_id_equal(&file->pub.id, id)) {
			list_move_last(&files->all, &file->age);
			return &file->pub;
		}
	}
	file = xcalloc(1, sizeof(*file));
	file->pub.id = *id;
	file->pub.type = type;
	file->count = 1;
	list_init(&file->calls);
	list_init(&file->bios[0]);
	list_init(&file->bios[1]);
	map_insert(&files->by_id, &file->node, key);
	list_append(&files->all, &file->age);
	return &file->pub;
}

static void announce_rename(struct join *j, const struct event *ev, const struct file *file,
			    const char *old_path)
{
	struct op op = {
		.kind = OP_RENAME,
		.start_ns = j->now_ns,
		.end_ns = j->now_ns,
		.process = thread_of(j, ev)->process,
		.tid = ev->tid,
		.file = file,
		.old_path = old_path,
	};

	handover_op(j, &op, NULL);
}

void file_on_name(struct join *j, const struct event *ev)
{
	const struct file *named = file_of(j, ev);
	struct file *file;
	const char *old_path;

	if (!named || !ev->text || !ev->text[0])
		return;
	file = &file_state(named)->pub;
	old_path = file->path;
	file->path = old_path && strcmp(old_path, ev->text) == 0 ? path_hold(old_path)
								 : path_new(ev->text);
	file->name_flags = ev->name.flags;
	if (ev->name.flags & NAME_RENAMED)
		announce_rename(j, ev, file, old_path);
	path_drop(old_path);
}

/* A call or bio may still hold the file, but nothing adds ranges to one that has left the table. */
static void remove_oldest(struct join *j)
{
	struct file_state *file = container_of(list_pop(&j->files.all), struct file_state, age);

	ranges_remove(j, &file->dirty, EXTENT_ALL);
	ranges_remove(j, &file->unread, EXTENT_ALL);
	map_remove(&j->files.by_id, &file->node);
	file_drop(&file->pub);
}

void files_trim(struct join *j)
{
	for (; j->files.by_id.count > MAX_FILES; j->loss.evicted_files++)
		remove_oldest(j);
}

void files_clear(struct join *j)
{
	while (!list_empty(&j->files.all))
		remove_oldest(j);
	map_clear(&j->files.by_id);
}

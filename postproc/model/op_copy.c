/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * op_copy.c - the visitor that copies.
 */
#include "model/op_copy.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "model/op_visit.h"

static void *copy_array(void *context, const void *items, size_t size_bytes)
{
	struct op_copy *copy = context;
	void *block = memcpy(xmalloc(size_bytes), items, size_bytes);

	g_ptr_array_add(copy->blocks, block);
	return block;
}

static const char *copy_path(void *context, const char *path)
{
	const struct renamer *renamer = ((struct op_copy *)context)->renamer;

	if (!path)
		return NULL;
	return renamer ? renamer->path(renamer->context, path)
		       : copy_array(context, path, strlen(path) + 1);
}

static void rename_process(const struct renamer *r, struct process *process)
{
	r->comm(r->context, process->comm, sizeof(process->comm));
	r->comm(r->context, process->thread_name, sizeof(process->thread_name));
	if (process->cgroup)
		process->cgroup = r->lasting(r->context, &process->cgroup->path,
					     sizeof(struct cgroup) / sizeof(char *));
	if (process->title)
		process->title = r->lasting(r->context, &process->title->text,
					    sizeof(struct title) / sizeof(char *));
}

static const struct process *copy_process(void *context, const struct process *process)
{
	struct op_copy *copy = context;
	const struct process *first = NULL, **link = &first;

	for (unsigned depth = 0; process && depth <= copy->ancestors; depth++) {
		struct process *twin = copy_array(copy, process, sizeof(*process));

		if (copy->renamer)
			rename_process(copy->renamer, twin);
		twin->parent = NULL;
		*link = twin;
		link = &twin->parent;
		process = process->parent;
	}
	return first;
}

/* A mount lasts as long as the join, so only renaming needs a copy. */
static const struct mount *copy_mount(void *context, const struct mount *mount)
{
	struct mount *twin;

	if (!mount || !((struct op_copy *)context)->renamer)
		return mount;
	twin = copy_array(context, mount, sizeof(*mount));
	twin->path = copy_path(context, mount->path);
	twin->source = copy_path(context, mount->source);
	return twin;
}

static const struct file *copy_file(void *context, const struct file *file)
{
	struct file *twin = file ? copy_array(context, file, sizeof(*file)) : NULL;

	if (twin) {
		twin->path = copy_path(context, file->path);
		twin->mount = copy_mount(context, file->mount);
	}
	return twin;
}

void op_copy_set(struct op_copy *copy, const struct op *op)
{
	static const struct op_visitor copier = { copy_array, copy_process, copy_file, copy_path,
						  copy_mount };

	if (!copy->blocks)
		copy->blocks = g_ptr_array_new_with_free_func(free);
	g_ptr_array_set_size(copy->blocks, 0);
	copy->op = *op;
	op_visit(&copy->op, &copier, copy);
}

void op_copy_clear(struct op_copy *copy)
{
	g_clear_pointer(&copy->blocks, g_ptr_array_unref);
}

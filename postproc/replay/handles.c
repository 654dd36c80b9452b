/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * handles.c - match each call on a descriptor with an open.
 */
#include "replay/handles.h"

#include <unistd.h>

#define WRITE_MODES (TRACED_DIRECT | TRACED_APPEND | TRACED_DSYNC)

static void free_handle(void *handle)
{
	if (((struct handle *)handle)->fd >= 0)
		close(((struct handle *)handle)->fd);
	g_free(handle);
}

void handles_init(struct handles *h)
{
	h->all = g_ptr_array_new_with_free_func(free_handle);
	h->by_descriptor = g_hash_table_new(g_int64_hash, g_int64_equal);
	h->opened = g_hash_table_new(g_int64_hash, g_int64_equal);
	h->added = g_hash_table_new(g_int64_hash, g_int64_equal);
}

struct handle *handles_add(struct handles *h, const struct step *step,
			   const struct step_facts *facts, struct inode *file, uint32_t number)
{
	struct handle *handle = g_new(struct handle, 1);

	*handle = (struct handle){ .key = facts->file,
				   .descriptor = facts->descriptor,
				   .file = file,
				   .flags = step->flags,
				   .first_step = number,
				   .fd = -1 };
	g_ptr_array_add(h->all, handle);
	if (step->added)
		handle->next = g_hash_table_lookup(h->added, &handle->key);
	g_hash_table_replace(step->added ? h->added : h->opened, &handle->key, handle);
	g_hash_table_replace(h->by_descriptor, &handle->descriptor, handle);
	return handle;
}

static bool suits(const struct handle *handle, const struct step *step, uint64_t key)
{
	if (!handle || handle->key != key)
		return false;
	if (handle->flags & TRACED_PATH)
		return step->action == ACTION_CLOSE || step->action == ACTION_STAT ||
		       step->action == ACTION_STATFS;

	bool reads = !(handle->flags & TRACED_WRONLY);
	bool writes = handle->flags & (TRACED_WRONLY | TRACED_RDWR);
	uint32_t differences = handle->flags ^ step->flags;

	if (step->action == ACTION_READ)
		return reads && !(differences & TRACED_DIRECT);
	if (step->action == ACTION_WRITE)
		return writes && !(differences & WRITE_MODES);
	if (step->action == ACTION_TRUNCATE || step->action == ACTION_ALLOCATE)
		return writes;
	return reads || (step->action != ACTION_FAULT && step->action != ACTION_MAP);
}

struct handle *handles_find(const struct handles *h, const struct step *step,
			    const struct step_facts *facts)
{
	struct handle *own = g_hash_table_lookup(h->by_descriptor, &facts->descriptor);
	struct handle *latest = g_hash_table_lookup(h->opened, &facts->file);
	struct handle *added = g_hash_table_lookup(h->added, &facts->file);

	if (suits(own, step, facts->file))
		return own;
	if (suits(latest, step, facts->file))
		return latest;
	/* There are few of these, since each differs from the others in its modes. */
	while (added && !suits(added, step, facts->file))
		added = added->next;
	return added;
}

struct inode *handles_file(const struct handles *h, const struct step_facts *facts)
{
	const struct handle *handle = g_hash_table_lookup(h->opened, &facts->file);

	if (!handle)
		handle = g_hash_table_lookup(h->added, &facts->file);
	return handle ? handle->file : NULL;
}

uint32_t handle_flags_for(const struct step *step, const struct step_facts *facts)
{
	if (facts->directory && step->action != ACTION_TRUNCATE &&
	    step->action != ACTION_ALLOCATE && !io_op_transfers(step->op))
		return TRACED_DIRECTORY;
	return TRACED_RDWR | TRACED_CREAT |
	       (io_op_transfers(step->op) ? step->flags & WRITE_MODES : 0);
}

void handle_use(struct handle *handle, const struct step *step, uint32_t number)
{
	handle->uses++;
	handle->last_step = number;
	if (!io_op_transfers(step->op) || step->positioned)
		return;
	handle->shared |= handle->mover && handle->mover != step->chain + 1;
	handle->mover = step->chain + 1;
}

void handles_clear(struct handles *h)
{
	g_hash_table_unref(h->by_descriptor);
	g_hash_table_unref(h->opened);
	g_hash_table_unref(h->added);
	g_ptr_array_unref(h->all);
}

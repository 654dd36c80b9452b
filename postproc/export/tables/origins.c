/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * origins.c - a call's node_id is its caller; any other's is the place of a list of calls.
 */
#include "export/tables/origins.h"

#include "base/disk_array.h"
#include "base/vec.h"

/* A caller is the low bits of a process's serial, above those of a file's key or 0. */
#define FILE_BITS 36U
#define FILE_MASK ((UINT64_C(1) << FILE_BITS) - 1)
#define IS_CALLER (UINT64_C(1) << 63)

/* Marks on a call's id, in a list. */
#define INFERRED (UINT64_C(1) << 63)
#define LAST (UINT64_C(1) << 62)

struct entry {
	uint64_t caller;
	struct origin origin;
};

struct origins {
	struct disk_array *lists; /* pairs of a caller and an id */
	uint64_t used;
	struct vec entries; /* of the latest operation, one for each caller */
};

struct origins *origins_new(const char *directory)
{
	struct origins *o = xcalloc(1, sizeof(*o));

	o->lists = disk_array_new(directory);
	o->used = 2; /* a node_id of 0 is the empty list */
	return o;
}

void origins_free(struct origins *o)
{
	if (!o)
		return;
	disk_array_free(o->lists);
	vec_free(&o->entries);
	free(o);
}

static uint64_t caller_of(const struct process *process, const struct file *file)
{
	return IS_CALLER | (process ? process->serial << FILE_BITS : 0) |
	       (file ? file_id_key(&file->id) % FILE_MASK + 1 : 0);
}

static void note(struct origins *o, uint64_t caller, struct origin origin)
{
	for (uint32_t i = 0; i < o->entries.count; i++) {
		struct entry *old = vec_at(&o->entries, struct entry, i);

		if (old->caller != caller)
			continue;
		if (origin.call_id > old->origin.call_id ||
		    (origin.call_id == old->origin.call_id && origin.link == LINK_EXACT))
			old->origin = origin;
		return;
	}
	*vec_push(&o->entries, struct entry) = (struct entry){ caller, origin };
}

static void follow(struct origins *o, const struct op_cause *cause)
{
	uint64_t at = cause->op->node_id;

	if (at & IS_CALLER) {
		note(o, at, (struct origin){ cause->op->id, cause->link });
		return;
	}
	/* After a failure of the file, an id reads as 0. */
	for (uint64_t id; at && (id = disk_array_get(o->lists, at + 1)); at += 2) {
		note(o, disk_array_get(o->lists, at),
		     (struct origin){ id & ~(INFERRED | LAST),
				      id & INFERRED ? LINK_INFERRED : cause->link });
		if (id & LAST)
			break;
	}
}

static void store(struct origins *o, const struct op *op)
{
	op->self->node_id = o->entries.count ? o->used : 0;
	for (uint32_t i = 0; i < o->entries.count; i++) {
		const struct entry *e = vec_at(&o->entries, struct entry, i);

		/* A call may bring in or write out the pages of a file that it does not name. */
		disk_array_set(o->lists, o->used++,
			       op->kind == OP_PAGE ? caller_of(op->process, op->file) : e->caller);
		disk_array_set(o->lists, o->used++,
			       e->origin.call_id |
				       (e->origin.link == LINK_INFERRED ? INFERRED : 0) |
				       (i + 1 == o->entries.count ? LAST : 0));
	}
}

void origins_add(struct origins *o, const struct op *op)
{
	o->entries.count = 0;
	for (uint32_t i = 0; i < op->cause_count; i++)
		follow(o, &op->causes[i]);
	if (op->kind == OP_CALL)
		op->self->node_id = caller_of(
			op->process, call_syncs_file_systems(op->call.call) ? NULL : op->file);
	else if (op->kind == OP_PAGE || (op->kind == OP_BLOCK && op->block.device->stacked))
		store(o, op);
}

struct origin origins_find(const struct origins *o, const struct process *process,
			   const struct file *file)
{
	uint64_t wanted = caller_of(process, file);
	struct origin last = { 0 };

	for (uint32_t i = 0; process && i < o->entries.count; i++) {
		const struct entry *e = vec_at(&o->entries, struct entry, i);
		uint64_t ignored = file && e->caller & FILE_MASK ? 0 : FILE_MASK;

		if (!((e->caller ^ wanted) & ~ignored) && e->origin.call_id > last.call_id)
			last = e->origin;
	}
	return last;
}

int origins_check(const struct origins *o, struct error *err)
{
	return disk_array_check(o->lists, err);
}

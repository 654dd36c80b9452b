/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * aside.c - copy operations into batches, one behind the other, and send those off on a conveyor.
 */
#include "select/aside.h"

#include <stdalign.h>

#include "base/conveyor.h"
#include "base/vec.h"
#include "model/op_visit.h"

#define BATCH_BYTES ((size_t)384 << 10)
#define SPARE_BYTES ((size_t)16 << 10) /* enough for all but a rare operation */
#define BATCH_OPS 2048U
#define PREFETCH_BYTES 2048U
#define LINE_BYTES 64U

struct batch {
	size_t count, used_bytes;
	struct vec overflow; /* void *, of what did not fit */
	const struct op *ops[BATCH_OPS];
	alignas(uint64_t) char bytes[BATCH_BYTES + PREFETCH_BYTES];
};

struct aside {
	const struct consumer *consumers;
	size_t count;
	struct conveyor *conveyor;
};

/* The copying of one operation, which mostly names its own process and file again. */
struct copying {
	struct batch *batch;
	const struct process *process, *process_copy;
	const struct file *file, *file_copy;
};

static inline void *copy_array(void *context, const void *items, size_t size)
{
	struct batch *b = ((struct copying *)context)->batch;
	void *copy = b->bytes + b->used_bytes;

	if (size > BATCH_BYTES - b->used_bytes)
		return *vec_push(&b->overflow, void *) = memcpy(xmalloc(size), items, size);
	b->used_bytes += (size + 7) / 8 * 8;
	return memcpy(copy, items, size);
}

static inline const char *copy_path(void *context, const char *path)
{
	const struct copying *c = context;

	if (c->file && path == c->file->path)
		return c->file_copy->path;
	return path ? copy_array(context, path, strlen(path) + 1) : NULL;
}

static inline const struct process *copy_process(void *context, const struct process *process)
{
	struct copying *c = context;

	if (process && process != c->process) {
		struct process *copy = copy_array(c, process, sizeof(*process));

		copy->parent = NULL;
		c->process = process;
		c->process_copy = copy;
	}
	return process ? c->process_copy : NULL;
}

static inline const struct file *copy_file(void *context, const struct file *file)
{
	struct copying *c = context;

	if (file && file != c->file) {
		struct file *copy = copy_array(c, file, sizeof(*file));

		copy->path = copy_path(c, file->path);
		c->file = file;
		c->file_copy = copy;
	}
	return file ? c->file_copy : NULL;
}

static inline const struct mount *share_mount(void *context, const struct mount *mount)
{
	(void)context;
	return mount;
}

static void clear(void *slot)
{
	struct batch *b = slot;

	for (uint32_t i = 0; i < b->overflow.count; i++)
		free(*vec_at(&b->overflow, void *, i));
	vec_free(&b->overflow);
	b->count = b->used_bytes = 0;
}

static void show(void *context, void *slot)
{
	const struct aside *a = context;
	const struct batch *b = slot;
	const char *fetched = b->bytes;

	for (size_t i = 0; i < b->count; i++) {
		/* They are in the other core's cache. */
		for (; fetched < (const char *)b->ops[i] + PREFETCH_BYTES; fetched += LINE_BYTES)
			__builtin_prefetch(fetched);
		for (size_t k = 0; k < a->count; k++)
			a->consumers[k].op(a->consumers[k].context, b->ops[i]);
	}
	clear(slot);
}

struct aside *aside_new(const struct consumer *consumers, size_t count)
{
	struct aside *a = xmalloc(sizeof(*a));

	*a = (struct aside){ consumers, count,
			     conveyor_new((struct conveyor_plan){ a, sizeof(struct batch),
								  .threads = 1, .finish = show }) };
	return a;
}

void aside_add(struct aside *a, const struct op *op)
{
	static const struct op_visitor copier = { copy_array, copy_process, copy_file, copy_path,
						  share_mount };
	struct batch *b = conveyor_slot(a->conveyor);
	struct copying c = { .batch = b };
	struct op *copy =
		op->kind == OP_CALL
			? copy_array(&c, op, sizeof(*op))
			: copy_array(&c, op, offsetof(struct op, block) + sizeof(op->block));
	struct op_cause *causes =
		op_visit_array(op->causes, op->cause_count * sizeof(*causes), &copier, &c);

	_Static_assert(sizeof(op->block) >= sizeof(op->rpc) &&
			       sizeof(op->block) >= sizeof(op->page),
		       "only a call is larger");
	op_visit(copy, &copier, &c);
	copy->self = copy_array(&c, op->self, sizeof(*op->self));
	copy->causes = causes;
	for (uint32_t i = 0; i < op->cause_count; i++)
		causes[i].op = copy_array(&c, causes[i].op, sizeof(*causes[i].op));
	if (op->kind == OP_CALL)
		copy->call.previous = NULL;
	b->ops[b->count++] = copy;
	if (b->count == BATCH_OPS || b->used_bytes > BATCH_BYTES - SPARE_BYTES)
		conveyor_send(a->conveyor);
}

void aside_catch_up(struct aside *a)
{
	if (((struct batch *)conveyor_slot(a->conveyor))->count)
		conveyor_send(a->conveyor);
	conveyor_drain(a->conveyor);
}

void aside_free(struct aside *a)
{
	if (!a)
		return;
	aside_catch_up(a);
	conveyor_free(a->conveyor);
	free(a);
}

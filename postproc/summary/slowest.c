/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * slowest.c - keep copies of the longest calls.
 */
#include "summary/slowest.h"

#include <glib.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"

struct copy {
	struct op op;
	struct op_ref self;
	struct file file;
	struct op_wait *waits;
	size_t process_count;
	struct process processes[];
};

static const struct process *copy_process(struct copy *copy, const struct process *process)
{
	if (!process)
		return NULL;

	struct process *twin = &copy->processes[copy->process_count++];

	*twin = *process;
	twin->parent = NULL;
	return twin;
}

static struct op *copy_call(const struct op *op)
{
	uint32_t wait_count = op->call.wait_count;
	struct copy *copy = xmalloc(sizeof(*copy) + (1 + 2 * wait_count) * sizeof(struct process));

	*copy = (struct copy){ .op = *op, .self = *op->self };
	copy->op.self = &copy->self;
	copy->op.causes = NULL;
	copy->op.cause_count = 0;
	copy->op.call.previous = NULL;
	copy->op.call.path = g_strdup(op->call.path);
	copy->op.process = copy_process(copy, op->process);
	if (op->file) {
		copy->file = *op->file;
		copy->file.path = g_strdup(op->file->path);
		copy->op.file = &copy->file;
	}
	copy->op.call.waits = copy->waits = g_new(struct op_wait, wait_count);
	for (uint32_t i = 0; i < wait_count; i++) {
		struct op_wait *wait = &copy->waits[i];

		*wait = op->call.waits[i];
		wait->process = copy_process(copy, wait->process);
		wait->ahead_process = copy_process(copy, wait->ahead_process);
	}
	return &copy->op;
}

static void free_call(struct op *op)
{
	struct copy *copy = (struct copy *)op;

	g_free((char *)copy->op.call.path);
	g_free((char *)copy->file.path);
	g_free(copy->waits);
	free(copy);
}

static bool slower(const struct op *a, const struct op *b)
{
	return a->end_ns - a->start_ns > b->end_ns - b->start_ns;
}

void slowest_add(struct slowest *s, const struct op *op)
{
	if (op->incomplete || op->call.second_half)
		return;
	if (s->count < s->limit) {
		s->calls = xreallocarray(s->calls, s->count + 1, sizeof(*s->calls));
	} else {
		if (!s->count || !slower(op, s->calls[s->count - 1]))
			return;
		free_call(s->calls[--s->count]);
	}

	size_t at = s->count++;

	for (; at && slower(op, s->calls[at - 1]); at--)
		s->calls[at] = s->calls[at - 1];
	s->calls[at] = copy_call(op);
}

void slowest_clear(struct slowest *s)
{
	for (size_t i = 0; i < s->count; i++)
		free_call(s->calls[i]);
	free(s->calls);
	*s = (struct slowest){ .limit = s->limit };
}

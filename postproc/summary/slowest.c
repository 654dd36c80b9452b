/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * slowest.c - keep copies of the longest operations.
 */
#include "summary/slowest.h"

#include <glib.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/list.h"
#include "model/op_copy.h"

struct kept_op {
	struct op_copy copy;
	struct op_ref self;
};

static struct op *copy_op(const struct op *op)
{
	struct kept_op *kept = xcalloc(1, sizeof(*kept));
	struct op *call = &kept->copy.op;

	op_copy_set(&kept->copy, op);
	if (op->self) {
		kept->self = *op->self;
		call->self = &kept->self;
	}
	call->causes = NULL;
	call->cause_count = 0;
	if (call->kind == OP_CALL)
		call->call.previous = NULL;
	return call;
}

static void free_op(struct op *op)
{
	struct kept_op *kept = container_of(op, struct kept_op, copy.op);

	op_copy_clear(&kept->copy);
	free(kept);
}

static bool slower(const struct op *a, const struct op *b)
{
	return a->end_ns - a->start_ns > b->end_ns - b->start_ns;
}

void slowest_add(struct slowest *s, const struct op *op)
{
	if (s->count < s->limit) {
		s->ops = xreallocarray(s->ops, s->count + 1, sizeof(*s->ops));
	} else {
		if (!s->count || !slower(op, s->ops[s->count - 1]))
			return;
		free_op(s->ops[--s->count]);
	}

	size_t at = s->count++;

	for (; at && slower(op, s->ops[at - 1]); at--)
		s->ops[at] = s->ops[at - 1];
	s->ops[at] = copy_op(op);
}

void slowest_clear(struct slowest *s)
{
	for (size_t i = 0; i < s->count; i++)
		free_op(s->ops[i]);
	free(s->ops);
	*s = (struct slowest){ .limit = s->limit };
}

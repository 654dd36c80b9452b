/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * slowest.c - keep copies of the longest calls.
 */
#include "summary/slowest.h"

#include <glib.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/list.h"
#include "model/op_copy.h"

struct kept_call {
	struct op_copy copy;
	struct op_ref self;
};

static struct op *copy_call(const struct op *op)
{
	struct kept_call *kept = xcalloc(1, sizeof(*kept));
	struct op *call = &kept->copy.op;

	op_copy_set(&kept->copy, op);
	kept->self = *op->self;
	call->self = &kept->self;
	call->causes = NULL;
	call->cause_count = 0;
	call->call.previous = NULL;
	return call;
}

static void free_call(struct op *op)
{
	struct kept_call *kept = container_of(op, struct kept_call, copy.op);

	op_copy_clear(&kept->copy);
	free(kept);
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

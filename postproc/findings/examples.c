/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * examples.c - the operations that the findings may yet give as their examples.
 */
#include "findings/examples.h"

#include "base/alloc.h"

struct visitor {
	void (*visit)(void *context, uint64_t id);
	void *context;
};

static inline void visit_usage(struct visitor v, const struct usage *usage)
{
	if (usage->worst_ns)
		v.visit(v.context, usage->worst_id);
}

/* Each sum from which rules.c takes an example. */
static inline void visit_tally(struct visitor v, const struct tally *t)
{
	const struct usage *const sums[] = {
		&t->failed_calls,
		&t->rpcs.unanswered,
		&t->rpcs.resent,
		&t->rpcs.revalidations,
		&t->metadata.calls,
		&t->failed_lookups.calls,
		&t->throttled,
		&t->journal_syncs.calls,
		&t->flush_syncs.calls,
		&t->read_waits,
		&t->misses,
		&t->fault_misses,
		&t->traffic[DIRECTION_READ].small.direct_waits,
		&t->traffic[DIRECTION_WRITE].small.direct_waits,
	};

	for (size_t i = 0; i < ARRAY_SIZE(sums); i++)
		visit_usage(v, sums[i]);
	for (size_t i = 0; i < ARRAY_SIZE(t->crowding); i++) {
		visit_usage(v, &t->crowding[i].calls[CROWD_LIGHT]);
		visit_usage(v, &t->crowding[i].calls[CROWD_HEAVY]);
	}
	for (size_t i = 0; t->stalls.all && i < t->stalls.all->len; i++)
		visit_usage(v, &g_array_index(t->stalls.all, struct stall, i).calls);
}

void examples_visit(const struct evidence *e, void (*visit)(void *context, uint64_t id),
		    void *context)
{
	const GPtrArray *hangs = evidence_hangs(e)->by_device;

	for (enum scope scope = 0; scope < SCOPE_COUNT; scope++) {
		const struct rows *tallies = evidence_tallies(e, scope);

		for (size_t i = 0; i < tallies->count; i++)
			visit_tally((struct visitor){ visit, context },
				    (struct tally *)tallies->all[i]);
	}
	for (size_t i = 0; i < hangs->len; i++) {
		const struct hang *hang = hangs->pdata[i];

		if (hang) {
			visit(context, hang->calls.id);
			visit(context, hang->requests.id);
		}
	}
}

static void cross_off(void *wanted, uint64_t id)
{
	if (*(uint64_t *)wanted == id)
		*(uint64_t *)wanted = 0;
}

bool examples_include_last(struct evidence *e, const struct op *op)
{
	uint64_t wanted = op->self->id;

	if (op->kind != OP_CALL || op->incomplete)
		return false;

	struct targets targets = evidence_targets(e, op);

	for (size_t i = 0; i < targets.count; i++)
		visit_tally((struct visitor){ cross_off, &wanted }, targets.all[i]);
	return !wanted;
}

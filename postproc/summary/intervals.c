/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * intervals.c - totals for each interval of a capture, as soon as the interval has passed.
 */
#include "summary/intervals.h"

#include "select/filter.h"

static void close_interval(struct intervals *v, uint64_t end_ns)
{
	totals_finish(v->totals, end_ns);
	v->emit(v->context, v->totals);
	totals_restart(v->totals);
}

static void add_stuck(void *totals, const struct op *op)
{
	totals_add_stuck(totals, op);
}

static uint64_t pass_time(void *context, uint64_t now_ns)
{
	struct intervals *v = context;
	const struct filter *filter = v->source->filter;
	uint64_t to_ns = filter ? filter_settings(filter)->to_ns : TIME_UNKNOWN;

	/* The last interval before --to stays open, for operations that are handed over late. */
	now_ns = MIN(now_ns, to_ns - 1);
	for (bool idle = false;; idle = true) {
		uint64_t start_ns = v->totals->start_ns, end_ns;
		uint64_t passed = now_ns > start_ns ? (now_ns - start_ns) / v->length_ns : 0;

		if (!passed)
			return to_ns - start_ns > v->length_ns ? start_ns + v->length_ns
							       : UINT64_MAX;
		if (!idle || passed <= INTERVALS_IDLE_LIMIT)
			passed = 1;
		end_ns = start_ns + passed * v->length_ns;
		v->source->visit_stuck(v->source, end_ns, add_stuck, v->totals);
		close_interval(v, end_ns);
	}
}

static void add_op(void *context, const struct op *op)
{
	struct intervals *v = context;

	if (!v->for_people || !op_is_pseudo(op))
		totals_add(v->totals, op);
}

static void finish(void *context)
{
	struct intervals *v = context;

	close_interval(v, v->source->now_ns);
}

struct consumer intervals_consumer(struct intervals *intervals)
{
	return (struct consumer){ .context = intervals,
				  .op = add_op,
				  .tick = pass_time,
				  .finish = finish,
				  .needs_history = true };
}

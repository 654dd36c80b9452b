/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * overview.c - the sums that head a report, and those that its blind spots rest on.
 */
#include "findings/overview.h"

#include "findings/labels.h"
#include "select/filter.h"

static void add_call(struct overview *o, const struct op *op)
{
	const uint64_t *reasons_ns = op->call.timing.reasons_ns;
	const struct wait *sleep = timing_longest_sleep(&op->call.timing, REASON_UNEXPLAINED);
	bool timed = !op->incomplete || !op->unsure;

	if (op->incomplete)
		usage_add(&o->unfinished, 0, timed ? op->end_ns - op->start_ns : 0, op->self->id);
	if (!timed)
		return;
	o->faults += op_is_timed_fault(op);
	o->call_ns += op->end_ns - op->start_ns;
	reasons_add(o->reasons_ns, reasons_ns);
	usage_add(&o->unexplained[op->call.call], 0, reasons_ns[REASON_UNEXPLAINED], op->self->id);
	if (sleep && sleep->sleep.stack && sleep->sleep.ns > o->unexplained_stack_ns) {
		o->unexplained_stack = sleep->sleep.stack;
		o->unexplained_stack_ns = sleep->sleep.ns;
	}
}

void overview_add(struct overview *o, const struct op *op)
{
	if (op->kind == OP_CALL && !op->call.second_half)
		add_call(o, op);
	else if (op->kind == OP_PAGE && op->page.op == PAGE_ADD && op->page.io_class == CLASS_MMAP)
		o->faulted_bytes += op->page.size_bytes;
	else if (op->kind == OP_BLOCK && op->incomplete && op->block.bottom &&
		 block_op_transfers(op->block.op))
		usage_add(&o->unended[block_op_direction(op->block.op)], op->block.size_bytes, 0,
			  0);
}

void overview_leave_out(struct overview *o, const struct op *op)
{
	uint64_t ns = op->end_ns - op->start_ns;

	if (op->kind != OP_CALL || op->call.second_half)
		return;
	o->pseudo_calls++;
	if (!op->file && !op->unsure && ns >= STUCK_NS && !fs_path_is_pseudo(op->call.path))
		usage_add(&o->long_opens, 0, ns, op->self->id);
}

void overview_finish(struct overview *o, const struct totals *t)
{
	for (const struct call_totals *c = t->calls; c < t->calls + CALL_COUNT; c++)
		o->calls += c == &t->calls[CALL_FAULT] ? 0 : c->count;
	io_totals_add(&o->io, &t->other_processes.io);
	for (size_t i = 0; i < t->process_count; i++)
		io_totals_add(&o->io, &t->processes[i]->io);
	for (size_t i = 0; i < t->device_count; i++) {
		if (!filter_is_bottom(t->filter, &t->devices[i]->device))
			continue;
		o->disk_read_bytes += t->devices[i]->ops[BLOCK_READ].bytes;
		o->disk_write_bytes += t->devices[i]->ops[BLOCK_WRITE].bytes;
	}
}

uint64_t overview_hit_base(uint64_t read_bytes, uint64_t unknown_bytes)
{
	return unknown_bytes <= read_bytes / 2 ? read_bytes - unknown_bytes : 0;
}

bool overview_hit_percent(const struct io_totals *io, unsigned *percent)
{
	uint64_t base_bytes = overview_hit_base(io->read_bytes, io->cache_unknown_bytes);

	if (!base_bytes)
		return false;
	*percent = percent_of(io->cache_hit_bytes - io->prefetched_bytes, base_bytes);
	return true;
}

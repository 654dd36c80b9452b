/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * overview.c - the few sums that head a report.
 */
#include "summary/overview.h"

#include <math.h>

struct overview overview_make(const struct totals *t)
{
	struct overview o = { 0 };

	for (const struct call_totals *c = t->calls; c < t->calls + CALL_COUNT; c++) {
		o.calls += c->count;
		o.unfinished_calls += c->incomplete;
		o.call_ns += c->latency_ns.sum;
		for (enum part part = 0; part < PART_COUNT; part++)
			o.parts_ns[part] += c->breakdown_ns[part];
	}
	io_totals_add(&o.io, &t->other_processes.io);
	for (size_t i = 0; i < t->process_count; i++)
		io_totals_add(&o.io, &t->processes[i]->io);
	for (size_t i = 0; i < t->device_count; i++) {
		if (t->devices[i]->device.stacked)
			continue;
		o.disk_read_bytes += t->devices[i]->ops[BLOCK_READ].bytes;
		o.disk_write_bytes += t->devices[i]->ops[BLOCK_WRITE].bytes;
	}
	return o;
}

unsigned overview_percent(uint64_t part, uint64_t whole)
{
	if (!part || part >= whole)
		return part ? 100 : 0;

	unsigned percent = lround(100.0 * part / whole);

	return CLAMP(percent, 1, 99);
}

bool overview_hit_percent(const struct io_totals *io, unsigned *percent)
{
	if (io->read_bytes <= io->cache_unknown_bytes)
		return false;
	*percent = overview_percent(io->cache_hit_bytes, io->read_bytes - io->cache_unknown_bytes);
	return true;
}

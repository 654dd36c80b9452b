/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * overview.h - the few sums that head a report.
 */
#ifndef SUMMARY_OVERVIEW_H
#define SUMMARY_OVERVIEW_H

#include "summary/totals.h"

struct overview {
	uint64_t calls, unfinished_calls, call_ns;
	uint64_t parts_ns[PART_COUNT];
	struct io_totals io;                        /* of all processes */
	uint64_t disk_read_bytes, disk_write_bytes; /* of the devices that are not stacked */
};

/* The totals are finished. */
struct overview overview_make(const struct totals *t);

/* Rounded, but to 0 or 100 only if that is exact. whole is not 0. */
unsigned overview_percent(uint64_t part, uint64_t whole);

/* Gives the share of bytes read that came from the page cache, if that is known of any. */
bool overview_hit_percent(const struct io_totals *io, unsigned *percent);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * overview.h - the sums that head a report, and those that its blind spots rest on.
 */
#ifndef FINDINGS_OVERVIEW_H
#define FINDINGS_OVERVIEW_H

#include "findings/usage.h"
#include "summary/totals.h"

struct overview {
	/* All time in calls, but for unfinished ones whose end may only have been lost. */
	uint64_t call_ns, reasons_ns[REASON_COUNT];
	struct usage unexplained[CALL_COUNT];
	const struct kernel_stack *unexplained_stack; /* of the longest such sleep; or NULL */
	uint64_t unexplained_stack_ns;
	struct usage unfinished;
	struct usage unended[2]; /* requests on the bottom devices, by direction */
	uint64_t faults;         /* that were timed, and are in call_ns */
	uint64_t pseudo_calls;   /* which are in no other figure */
	struct usage
		long_opens;     /* of those, the ones that would be stuck, were they not of FIFOs */
	uint64_t faulted_bytes; /* that faults on mapped files brought into the cache */

	/* Set by overview_finish. */
	uint64_t calls;
	struct io_totals io;                        /* of all processes */
	uint64_t disk_read_bytes, disk_write_bytes; /* of the bottom devices */
};

/* Starts from a zeroed overview. */
void overview_add(struct overview *o, const struct op *op);

/* In place of overview_add, for an operation that is not on storage. */
void overview_leave_out(struct overview *o, const struct op *op);

/* The totals are finished, and are those of the same operations. */
void overview_finish(struct overview *o, const struct totals *t);

/* The bytes that HIT is a share of; or 0 if they are too few to speak for all that was read. */
uint64_t overview_hit_base(uint64_t read_bytes, uint64_t unknown_bytes);

/* Gives the share of bytes read that did not have to be fetched, if that is known of any. */
bool overview_hit_percent(const struct io_totals *io, unsigned *percent);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * totals.h - add operations up by call, device, file, process and cause.
 *
 * This is what the summary says and what reports read. An incomplete operation is counted as such,
 * and in nothing else. Names are still bytes.
 */
#ifndef SUMMARY_TOTALS_H
#define SUMMARY_TOTALS_H

#include "base/histogram.h"
#include "select/consumer.h"
#include "summary/group_rows.h"
#include "summary/mount_rows.h"
#include "summary/slowest.h"

#define TOTALS_SLOWEST 20U

struct call_totals {
	uint64_t count, bytes, errors, incomplete;
	struct histogram latency_ns;
	struct histogram size_bytes; /* what each successful read or write moved */
	uint64_t breakdown_ns[PART_COUNT];
	uint64_t reasons_ns[REASON_COUNT];
};

struct request_totals {
	uint64_t count, bytes, errors, requeues, incomplete;
	uint64_t failed_commands, timeouts; /* the first includes the second */
	struct histogram queue_ns, device_ns, total_ns, size_bytes;
};

struct device_totals {
	struct device device; /* its events are those of the time that the totals cover */
	struct request_totals ops[BLOCK_OP_COUNT];
};

struct totals {
	struct call_totals calls[CALL_COUNT];
	uint64_t class_bytes[CLASS_COUNT];
	uint64_t inferred_bytes; /* of all classes but CLASS_UNKNOWN */
	uint64_t stack_bytes;    /* of all classes: those that a stacked device added */
	uint64_t faults;
	uint64_t journal_hooks; /* those that show waits for the journals that were written */
	struct slowest slowest, stuck_calls, stuck_requests;
	uint64_t stuck_count;

	/* Rows that were evicted, and what belongs to no known file or process. */
	struct file_totals other_files;
	struct process_totals other_processes;

	/* The rest is valid once the totals are finished. */
	struct capture_info info;
	const struct filter *filter;
	struct known known;
	struct loss loss;
	uint64_t start_ns, end_ns, events; /* the time covered: the capture, or --from to --to */
	struct device_totals **devices;    /* by device number */
	size_t device_count;
	struct file_totals **files; /* most bytes first, of calls and of devices together */
	size_t file_count;
	struct process_totals **processes; /* likewise */
	size_t process_count;
	GPtrArray *mounts; /* of struct mount_totals, likewise */
	GPtrArray *groups; /* of struct groups: the source's, if any, and those added; likewise */

	struct totals_state *state;
};

/* Needs an open source. The caller frees it, and may change slowest.limit before adding. */
struct totals *totals_new(const struct source *source);

/* Also adds up by this grouping, which it borrows. Call it before adding. */
void totals_group(struct totals *t, const struct grouping *by);

/* The groups that the source asks for; or NULL. */
static inline const struct groups *totals_groups(const struct totals *t)
{
	return t->groups && t->groups->len ? t->groups->pdata[0] : NULL;
}

/* Adds each operation, and finishes the totals when the capture ends. */
struct consumer totals_consumer(struct totals *t);

void totals_add(struct totals *t, const struct op *op);

/* Counts it as stuck, and as nothing else: it is still in flight. */
void totals_add_stuck(struct totals *t, const struct op *op);

/* Closes the time covered at end_ns, and sorts the tables. Nothing may be added after it. */
void totals_finish(struct totals *t, uint64_t end_ns);

/* Empties finished totals, to cover the time from their end on. */
void totals_restart(struct totals *t);

void totals_free(struct totals *t);

#endif

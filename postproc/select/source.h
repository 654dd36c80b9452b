/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * source.h - the capture that a consumer is being fed: what it lacks, and what it can tell.
 */
#ifndef SELECT_SOURCE_H
#define SELECT_SOURCE_H

#include "join/join.h"

struct filter;
struct grouping;

/* The capture as far as it has been read. It lasts, and stays current, until the command ends. */
struct source {
	struct capture_info info;
	const struct loss *input_loss;
	const struct loss *whole_loss; /* the input's and the join's in a whole pass, or NULL */
	struct loss *consumers_loss;   /* for consumers to count their own caps in */
	const struct join *join;
	const struct filter *filter;     /* NULL if every operation is kept */
	const struct grouping *grouping; /* NULL if no groups were asked for */
	const struct op *real_op;        /* the one being passed on, before the rewriter */
	bool is_rewritten;
	uint64_t events;   /* so far, without headers, watermarks and gaps */
	uint64_t start_ns; /* of the first event: 0, unless the start is missing */
	uint64_t now_ns;   /* of the latest event; at the end, the capture's duration */

	/* For a consumer's tick: join_visit_stuck, through the filters and the rewriter. */
	void (*visit_stuck)(const struct source *source, uint64_t now_ns, join_consumer *visit,
			    void *context);
};

/* What the input is able to tell. The summary has null for the rest. */
struct known {
	bool calls;         /* syscalls, slowest, and the calls and bytes of files and processes */
	bool devices;       /* devices, and the device bytes of processes */
	bool device_events; /* not under a filter that chooses among a device's requests */
	bool attribution;   /* also the device bytes of files */
	bool cache;         /* hits */
	bool readahead;
	bool faults;
	bool fault_times; /* of those outside calls */
	bool mounts, rpcs, commands;
	bool users;       /* and cgroups */
	uint32_t reasons; /* a bit for each */
};

/* What the input and the join have counted so far. */
struct loss source_loss(const struct source *source);

/* Whether all that began before this time has been handed over. also is of enum pending. */
bool source_is_past(const struct source *source, uint64_t time_ns, unsigned also);

/* The stretch of time that the filters keep. */
struct extent source_window(const struct source *source);

struct known source_known(const struct source *source);

#endif

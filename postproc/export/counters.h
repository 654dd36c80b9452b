/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * counters.h - throughput and mean queue depth over time, from operations in any order.
 *
 * Only the intervals in which something begins or ends take memory, and when there are too many
 * all are made longer.
 */
#ifndef EXPORT_COUNTERS_H
#define EXPORT_COUNTERS_H

#include "model/op.h"

#define COUNTER_INTERVAL_NS 10000000U
#define COUNTER_INTERVAL_LIMIT (1U << 17)

/* It holds until the next of its owner. */
struct counter_sample {
	uint32_t owner;
	uint64_t time_ns;
	double read_bytes_per_s, write_bytes_per_s, depth;
};

struct counters;

/* The caller frees them. */
struct counters *counters_new(void);

/* The bytes count at the end, as they do for iostat. */
void counters_add(struct counters *c, uint32_t owner, struct extent time, enum direction direction,
		  uint64_t bytes);

uint64_t counters_interval_ns(const struct counters *c);

/* Visits the samples by owner and time. Each owner's last is zero. */
void counters_visit(const struct counters *c,
		    void (*visit)(void *context, const struct counter_sample *sample),
		    void *context);

void counters_free(struct counters *c);

#endif

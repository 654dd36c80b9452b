/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * busy.h - divide the time in which a device had work among its requests.
 *
 * Latencies cannot be added up, since requests overlap. Here each request is charged the part of
 * its time that no earlier one covered, so the charges add up to the device's busy time in whatever
 * order the requests come. Only the latest periods are kept, and what lies before them is free.
 */
#ifndef BASE_BUSY_H
#define BASE_BUSY_H

#include <stddef.h>
#include <stdint.h>

#define BUSY_PERIODS 1024U

/* A zeroed one has never been busy. */
struct busy {
	struct busy_period {
		uint64_t start_ns, end_ns;
	} periods[BUSY_PERIODS]; /* disjoint, and in order */
	size_t count;
	uint64_t forgotten_ns; /* the end of the last period that was dropped */
};

/* Returns the charge. */
uint64_t busy_add(struct busy *b, uint64_t start_ns, uint64_t end_ns);

#endif

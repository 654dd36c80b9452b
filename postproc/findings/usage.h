/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * usage.h - sums over some calls or requests.
 */
#ifndef FINDINGS_USAGE_H
#define FINDINGS_USAGE_H

#include "model/reasons.h"

/* For requests, ns is their share of the device's busy time. */
struct usage {
	uint64_t count, bytes, ns;
	uint64_t worst_ns, worst_id; /* the call that added most to ns; no id for requests */
};

static inline void usage_add(struct usage *usage, uint64_t bytes, uint64_t ns, uint64_t id)
{
	usage->count++;
	usage->bytes += bytes;
	usage->ns += ns;
	if (ns >= usage->worst_ns) {
		usage->worst_ns = ns;
		usage->worst_id = id;
	}
}

static inline struct usage usage_sum(const struct usage *a, const struct usage *b)
{
	const struct usage *worse = b->worst_ns > a->worst_ns ? b : a;

	return (struct usage){ a->count + b->count, a->bytes + b->bytes, a->ns + b->ns,
			       worse->worst_ns, worse->worst_id };
}

#endif

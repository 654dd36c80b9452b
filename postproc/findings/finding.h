/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * finding.h - one problem that a tally shows.
 */
#ifndef FINDINGS_FINDING_H
#define FINDINGS_FINDING_H

#include "findings/evidence.h"
#include "summary/totals.h"

enum finding_kind {
	FINDING_ERRORS,
	FINDING_CONTENTION,
	FINDING_THROTTLING,
	FINDING_SYNC_JOURNAL,
	FINDING_SYNC_FLUSH,
	FINDING_WASTED_READAHEAD,
	FINDING_READ_AMPLIFICATION,
	FINDING_CACHE_MISSES,
	FINDING_WRITE_AMPLIFICATION,
	FINDING_SMALL_READS,
	FINDING_SMALL_WRITES,
	FINDING_TINY_READS,
	FINDING_TINY_WRITES,
	FINDING_KIND_COUNT
};

enum doubt {
	DOUBT_NONE,
	DOUBT_LOSS,        /* records that bear on it were lost */
	DOUBT_NO_BASELINE, /* the calls were never seen without the other process */
	DOUBT_UNSEEN_USE,  /* the readahead may have been used in ways that the capture lacks */
};

struct finding {
	enum finding_kind kind;
	const struct tally *tally; /* its subject, and its evidence */
	uint64_t cost_ns;
	uint64_t example_id; /* of a call to explain; 0 if there is none */
	enum doubt doubt;

	/* What the rule worked out, beyond the tally. */
	uint64_t asked_bytes, moved_bytes; /* amplification, and readahead used and read */
	struct crowding crowding;          /* contention: the calls that were held up */
	const struct leader *culprit;      /* contention */
};

#endif

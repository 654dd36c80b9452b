/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * diagnosis.h - all that a report says of a capture: sums, findings and blind spots.
 */
#ifndef FINDINGS_DIAGNOSIS_H
#define FINDINGS_DIAGNOSIS_H

#include "findings/findings.h"
#include "findings/overview.h"

/* Its members are valid once it is finished. */
struct diagnosis {
	struct totals *totals;
	struct overview overview;
	struct findings findings;
	GPtrArray *blind_spots; /* of sentences */

	const struct source *source;
	struct evidence *evidence;
};

/* Needs an open source. The caller frees it. */
struct diagnosis *diagnosis_new(const struct source *source);

struct consumer diagnosis_consumer(struct diagnosis *d);

/* After the capture has ended. Borrows the finished data operations, which may be NULL. */
void diagnosis_finish(struct diagnosis *d, const struct data_ops *data_ops);

/* The sentence that stands in the place of findings when there are none. */
const char *diagnosis_verdict(const struct diagnosis *d);

void diagnosis_free(struct diagnosis *d);

#endif

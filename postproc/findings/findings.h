/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * findings.h - the problems that a capture shows, ranked by the time that they cost.
 */
#ifndef FINDINGS_FINDINGS_H
#define FINDINGS_FINDINGS_H

#include "findings/evidence.h"
#include "findings/kinds.h"
#include "summary/totals.h"

#define FINDINGS_LIMIT 50U

struct findings {
	struct finding
		list[FINDINGS_LIMIT + 1]; /* the most urgent, then the costliest; one is spare */
	size_t count;
	size_t omitted;
};

/* The totals are finished, as are the data operations, if any. The findings borrow from all. */
void findings_make(struct findings *out, const struct evidence *evidence,
		   const struct totals *totals, const struct data_ops *data_ops);

#endif

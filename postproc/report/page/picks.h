/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * picks.h - choose the calls that the page explains, in one pass.
 *
 * They are the findings' examples, and the slowest of all, of each kind, of each main reason, of
 * each stretch of time and of each subject. Whatever may yet turn out to be one of those is held.
 */
#ifndef REPORT_PAGE_PICKS_H
#define REPORT_PAGE_PICKS_H

#include "explain/tree.h"
#include "findings/diagnosis.h"
#include "report/page/subjects.h"

struct pick {
	uint64_t id;
	struct tags tags;
	unsigned claim; /* the lower, the more it deserves its room */
	const struct tree *tree;
};

struct picks;

/* Borrows both. The diagnosis must get each operation first. The caller frees the result. */
struct picks *picks_new(struct subjects *subjects, const struct diagnosis *diagnosis,
			uint64_t origin_ns);

/* Takes every operation. The tags matter for a call or a request. Findings have no late one. */
void picks_add(struct picks *p, const struct op *op, struct tags tags, bool late);

/* After subjects_fold. */
void picks_move(struct picks *p);

/*
 * Once the diagnosis is finished. Gives struct picks, the examples first and the least deserving
 * last, in an array for the caller to free.
 */
GPtrArray *picks_finish(struct picks *p);

void picks_free(struct picks *p);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * subject_folds.h - make the subjects fewer, keeping those that lead in any column.
 *
 * Files of one name become one. Then a light file joins the bundle of its directory, a light
 * process that of its program, and anything else the rest.
 */
#ifndef REPORT_PAGE_SUBJECT_FOLDS_H
#define REPORT_PAGE_SUBJECT_FOLDS_H

#include "report/page/subjects.h"

/* Leaves about so many in each dimension. Every tags that is held then needs subjects_move. */
void subjects_fold(struct subjects *s, const size_t limits[DIM_COUNT]);

/* Says whether they changed. Most of those that were held through an earlier fold do not. */
static inline bool subjects_move(const struct subjects *s, struct tags *tags)
{
	bool moved = false;

	for (enum dimension d = 0; d < DIM_COUNT; d++) {
		uint16_t number = s->moves[d][tags->of[d]];

		moved |= number != tags->of[d];
		tags->of[d] = number;
	}
	return moved;
}

#endif

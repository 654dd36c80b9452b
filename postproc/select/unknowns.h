/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * unknowns.h - measure what a piece or a slice cannot tell, for lack of the time before it.
 */
#ifndef SELECT_UNKNOWNS_H
#define SELECT_UNKNOWNS_H

#include "select/filter.h"

struct unknowns {
	uint32_t lacks; /* of LACKS_DIRTY_HISTORY and LACKS_READAHEAD_HISTORY */
	uint64_t ownerless_bytes, hit_bytes;
};

/* Takes each operation, and what the filter has kept of it. Those two may be NULL. */
void unknowns_note(struct unknowns *u, const struct op *op, const struct filter *filter,
		   const struct op *kept);

/* Appends a clause for each kind that there is, each after a comma. */
void unknowns_describe(const struct unknowns *u, GString *text);

#endif

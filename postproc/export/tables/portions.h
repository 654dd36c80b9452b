/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * portions.h - divide the time in which a call did not run among its waits.
 *
 * Waits overlap, so their lengths cannot be added up. Portions can: those of a reason add up to
 * the call's time for that reason.
 */
#ifndef EXPORT_TABLES_PORTIONS_H
#define EXPORT_TABLES_PORTIONS_H

#include "model/op.h"

struct portion {
	enum reason reason;
	uint64_t ns;
	const struct wait *wait; /* NULL for the time that no listed wait accounts for */
	struct extent time;      /* of the wait, or of the bio's stage that has this reason */
};

typedef void portion_visitor(void *context, const struct op *call, const struct portion *portion);

/* Visits those of sleeps, then of bios, then the rest. None is empty, and none is REASON_CPU. */
void portions_visit(const struct op *call, portion_visitor *visit, void *context);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * ledger.h - enter each call, request and RPC in the page's cubes.
 *
 * One cube tells all subjects apart. For a busy capture it needs wide columns, so three more tell
 * fewer apart, and keep finer ones.
 */
#ifndef REPORT_PAGE_LEDGER_H
#define REPORT_PAGE_LEDGER_H

#include "report/page/cube.h"
#include "report/page/offsets.h"

#define LEDGER_CUBES 4U

struct ledger {
	struct subjects *subjects;
	struct cube cubes[LEDGER_CUBES];
	struct offsets of_calls, of_requests;
	uint64_t stop_ns; /* --to */
};

/* Borrows the subjects. */
void ledger_init(struct ledger *l, struct subjects *subjects, struct extent window);

/*
 * A late operation ends after the window, and only what it did inside counts. Returns the tags of
 * the operation, or of its first share.
 */
struct tags ledger_add(struct ledger *l, const struct op *op, bool late);

/* After subjects_fold. */
void ledger_move(struct ledger *l);

/* About what the cubes that are needed take in the page. */
size_t ledger_bytes(const struct ledger *l);

/* Shrinks them to so many bytes. Returns false, and stops, if one would get too few columns. */
bool ledger_fit(struct ledger *l, uint64_t now_ns, size_t bytes, size_t fewest_columns);

/* Whether the cube has anything that no other has. */
bool ledger_needs(const struct ledger *l, const struct cube *c);

void ledger_clear(struct ledger *l);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * diff_report.h - the changes between two runs, as text or JSON.
 */
#ifndef REPORT_DIFF_REPORT_H
#define REPORT_DIFF_REPORT_H

#include <stdio.h>

#include "summary/diff/changes.h"

/* The rewriter may be NULL. The text has at most limit changes in each of its parts. */
void diff_report_print(FILE *out, const struct comparison *c, const struct rewriter *rewriter,
		       size_t limit);
void diff_report_write_json(FILE *out, const struct comparison *c, const struct rewriter *rewriter);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * text_report.h - the report for a terminal, in parts that a command puts together.
 */
#ifndef REPORT_TEXT_REPORT_H
#define REPORT_TEXT_REPORT_H

#include <stdio.h>

#include "findings/findings.h"

/* Whether the capture is complete, where it is from, and its sums. The totals are finished. */
void report_heading(FILE *out, const struct totals *t);

void report_tables(FILE *out, const struct totals *t, size_t row_limit);

void report_findings(FILE *out, const struct totals *t, const struct findings *findings,
		     size_t limit);

#endif

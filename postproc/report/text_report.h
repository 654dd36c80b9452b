/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * text_report.h - the report for a terminal.
 */
#ifndef REPORT_TEXT_REPORT_H
#define REPORT_TEXT_REPORT_H

#include <stdio.h>

#include "findings/diagnosis.h"
#include "training/data_ops.h"

/* Shows at most limit rows of each table, and as many findings. data_ops may be NULL. */
void text_report_print(FILE *out, const struct diagnosis *d, const struct data_ops *data_ops,
		       size_t limit);

/* Breaks lines at spaces. The lead starts the first line, and the others are indented as far. */
void text_report_wrap(FILE *out, const char *lead, const char *text);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * totals_tables.h - the tables of a report: devices, calls, files and processes.
 */
#ifndef REPORT_TOTALS_TABLES_H
#define REPORT_TOTALS_TABLES_H

#include "report/table.h"
#include "summary/totals.h"

/* Returns struct tables for the caller to free, each with the weightiest rows of its kind. */
GPtrArray *tables_make(const struct totals *t, size_t row_limit);

#endif

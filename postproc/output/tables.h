/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * tables.h - the tables of a report: devices, calls, files and processes.
 */
#ifndef OUTPUT_TABLES_H
#define OUTPUT_TABLES_H

#include "output/table.h"
#include "stats/totals.h"

/* Returns struct tables for the caller to free, each with the weightiest rows of its kind. */
GPtrArray *tables_make(const struct totals *t, size_t row_limit);

#endif

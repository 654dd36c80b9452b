/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * data_tables.h - data operations in a report: a table for each kind, grouping and direction.
 */
#ifndef REPORT_DATA_TABLES_H
#define REPORT_DATA_TABLES_H

#include "report/table.h"
#include "training/data_ops.h"

/* Adds struct tables to an array that frees them. The operations are finished, or NULL. */
void data_tables_add(GPtrArray *tables, const struct data_ops *ops, const struct known *known,
		     size_t row_limit);

/* Prints the same tables, each under its name. */
void data_tables_print(FILE *out, const struct data_ops *ops, const struct known *known,
		       size_t row_limit);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * data_summary.h - the fields of a summary that tell of data operations.
 */
#ifndef SUMMARY_DATA_SUMMARY_H
#define SUMMARY_DATA_SUMMARY_H

#include "summary/fields.h"
#include "training/data_ops.h"

/* Appends data_op_totals, data_ops and kineto, from a struct data_ops. NULL leaves them absent. */
void data_summary_describe(struct fields *f, const void *source);

/* The operations are finished. Writes nothing if ops is NULL. */
void data_summary_write(struct json_writer *w, const struct data_ops *ops,
			const struct known *known);

#endif

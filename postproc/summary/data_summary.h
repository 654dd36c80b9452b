/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * data_summary.h - write data operations as the members that iotrace-summary(5) describes.
 */
#ifndef SUMMARY_DATA_SUMMARY_H
#define SUMMARY_DATA_SUMMARY_H

#include "base/json_writer.h"
#include "training/data_ops.h"

/* The operations are finished. Writes nothing if ops is NULL. */
void data_summary_write(struct json_writer *w, const struct data_ops *ops,
			const struct known *known);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * summary_writer.h - write totals as the JSON that iotrace-summary(5) describes.
 */
#ifndef SUMMARY_SUMMARY_WRITER_H
#define SUMMARY_SUMMARY_WRITER_H

#include "base/json_writer.h"
#include "summary/totals.h"

#define SUMMARY_INDENT_DEPTH 5

/* Writes the members of a summary into an object that the caller opens, may add to, and ends. */
void summary_write(struct json_writer *w, const struct totals *t, int64_t rank);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * shapes.h - the fields of a summary: each one's key, type, rule for adding, and source.
 *
 * Writing, loading and merging all follow this description, and a test holds it in agreement with
 * the JSON schema and iotrace-summary(5). Data operations are described in data_summary.c.
 */
#ifndef SUMMARY_SHAPES_H
#define SUMMARY_SHAPES_H

#include "summary/fields.h"
#include "summary/totals.h"

#define SUMMARY_SCHEMA "iotrace-summary/1"

/* A whole summary, of the context's finished totals. Its source is the rank, an int64_t. */
extern const struct shape summary_shape;

/* A row of "groups". */
extern const struct shape group_shape;

/* A row of a merged summary's "ranks". It has only blanks. */
extern const struct shape rank_shape;

/* The fields of a shape as a merged summary has them, all null. The caller frees them. */
struct fields *shape_blank(const struct shape *shape);

/* Appends the first waits, up to the limit, and the number of the others. Needs no context. */
void shapes_describe_waits(struct fields *f, const struct timing *timing, uint32_t limit);

/* known has a bit for each reason that the input can tell. */
void shapes_describe_reasons(struct fields *f, uint32_t known, const uint64_t *reasons_ns);
void shapes_describe_sleeps(struct fields *f, const struct wait *sleeps, uint32_t count);

#endif

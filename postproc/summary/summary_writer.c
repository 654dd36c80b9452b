/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * summary_writer.c - write totals as the JSON that iotrace-summary(5) describes.
 */
#include "summary/summary_writer.h"

#include "summary/shapes.h"

void summary_write(struct json_writer *w, const struct totals *t, int64_t rank)
{
	struct field_context context = { t, &t->known, false };

	fields_write_source(w, &summary_shape, &rank, &context);
}

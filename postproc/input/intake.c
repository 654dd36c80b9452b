/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * intake.c - collect the readers' warnings.
 */
#include "input/intake.h"

/* Thousands of files may share one fault; the loss counters still cover them all. */
#define MAX_WARNINGS 8

void intake_warn(struct intake *intake, const char *format, ...)
{
	GPtrArray *list = intake->warnings;
	guint count = list->len - 1;
	va_list args;

	if (count > MAX_WARNINGS)
		return;
	va_start(args, format);
	list->pdata[count] =
		count == MAX_WARNINGS ? g_strdup("and more") : g_strdup_vprintf(format, args);
	va_end(args);
	g_ptr_array_add(list, NULL);
}

void intake_close(struct intake *intake, struct stream *stream)
{
	uint64_t unread = stream_finish(stream);

	if (!stream->fault)
		return;
	intake->loss.counts[LOSS_DAMAGED_BYTES] += MAX(unread, 1);
	intake_warn(intake, "%s: %s", stream->name, stream->fault);
}

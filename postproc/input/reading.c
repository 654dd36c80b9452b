/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * reading.c - collect the readers' warnings.
 */
#include "input/reading.h"

/* Thousands of files may share one fault; the loss counters still cover them all. */
#define MAX_WARNINGS 8

void reading_warn(struct reading *reading, const char *format, ...)
{
	GPtrArray *list = reading->warnings;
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

void reading_close(struct reading *reading, struct stream *stream)
{
	uint64_t unread = stream_finish(stream);

	if (!stream->fault)
		return;
	reading->loss.counts[LOSS_DAMAGED_BYTES] += MAX(unread, 1);
	reading->torn_bytes += MAX(unread, 1);
	reading_warn(reading, "%s: %s", stream->name, stream->fault);
}

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * message.c - what the program says on standard error: diagnostics, and a progress line.
 */
#include "cli/message.h"

#include <unistd.h>

#include "base/text.h"

#define LINE_WIDTH 64

void message(const char *format, ...)
{
	va_list args;

	va_start(args, format);

	g_autofree char *text = g_strdup_vprintf(format, args);
	g_autoptr(GString) scratch = g_string_new(NULL);

	va_end(args);
	fprintf(stderr, "stap2chakra: %s\n", text_terminal(scratch, text));
}

void progress_start(struct progress *p)
{
	if (isatty(STDERR_FILENO))
		p->due_us = g_get_monotonic_time() + G_USEC_PER_SEC;
}

bool progress_is_due(const struct progress *p)
{
	return p->due_us && g_get_monotonic_time() >= p->due_us;
}

void progress_show(struct progress *p, double share, const char *text)
{
	g_autofree char *line =
		share < 0 ? g_strdup(text) : g_strdup_printf("%3.0f%%  %s", share * 100, text);

	fprintf(stderr, "\r%-*s", LINE_WIDTH, line);
	p->shown = true;
	p->due_us = g_get_monotonic_time() + G_USEC_PER_SEC / 5;
}

void progress_update(struct progress *p, double share, uint64_t events, uint64_t time_ns)
{
	if (!progress_is_due(p))
		return;

	g_autofree char *text =
		g_strdup_printf("%s events read, %s of the capture", text_count(events).text,
				text_duration(time_ns).text);

	progress_show(p, share, text);
}

void progress_end(struct progress *p)
{
	if (p->shown)
		fprintf(stderr, "\r%*s\r", LINE_WIDTH, "");
	*p = (struct progress){ 0 };
}

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * error.c - format error texts.
 */
#include "base/error.h"

#include <glib.h>
#include <stdarg.h>

int error_set(struct error *err, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	g_vsnprintf(err->text, sizeof(err->text), format, args);
	va_end(args);
	return -1;
}

int error_wrap(struct error *err, const char *format, ...)
{
	struct error cause = *err;
	va_list args;

	va_start(args, format);
	g_vsnprintf(err->text, sizeof(err->text), format, args);
	va_end(args);
	g_strlcat(err->text, ": ", sizeof(err->text));
	g_strlcat(err->text, cause.text, sizeof(err->text));
	return -1;
}

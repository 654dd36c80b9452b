/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * text.c - make names safe to show, and numbers easy to read.
 */
#include "base/text.h"

#include <inttypes.h>
#include <stdbool.h>
#include <time.h>

#include "base/alloc.h"
#include "base/device_number.h"

static bool looks_escaped(const char *at)
{
	return at[0] == '\\' && at[1] == 'x' && g_ascii_isxdigit(at[2]) && g_ascii_isxdigit(at[3]);
}

static bool steers_terminal(gunichar c)
{
	GUnicodeType type = g_unichar_type(c);

	return type == G_UNICODE_CONTROL || type == G_UNICODE_FORMAT ||
	       type == G_UNICODE_LINE_SEPARATOR || type == G_UNICODE_PARAGRAPH_SEPARATOR;
}

/* Printable, and no backslash. Nearly every name is all that, so it is worth a table. */
static inline const char *skip_ascii(const char *at)
{
	static const bool plain[256] = { [' ' ... '['] = true, [']' ... '~'] = true };

	while (plain[(unsigned char)*at])
		at++;
	return at;
}

/* Returns the NUL, or the first byte that needs an escape. */
static const char *skip_plain(const char *at, bool terminal)
{
	for (;; at = g_utf8_next_char(at)) {
		at = skip_ascii(at);
		if (!*at || looks_escaped(at))
			return at;

		gunichar c = g_utf8_get_char_validated(at, -1);

		if (!g_unichar_validate(c) || (terminal && steers_terminal(c)))
			return at;
	}
}

static const char *escape(GString *scratch, const char *name, bool terminal)
{
	const char *end = skip_plain(name, terminal);

	if (!*end)
		return name;
	g_string_truncate(scratch, 0);
	while (*end) {
		g_string_append_len(scratch, name, end - name);
		g_string_append_printf(scratch, "\\x%02x", (unsigned char)*end);
		name = end + 1;
		end = skip_plain(name, terminal);
	}
	return g_string_append(scratch, name)->str;
}

const char *text_utf8(GString *scratch, const char *name)
{
	return *skip_ascii(name) ? escape(scratch, name, false) : name;
}

const char *text_terminal(GString *scratch, const char *name)
{
	return escape(scratch, name, true);
}

void text_print(FILE *out, const char *name)
{
	g_autoptr(GString) scratch = g_string_new(NULL);

	fputs(text_terminal(scratch, name), out);
}

/* Three significant digits, in the first unit that keeps the number below a thousand. */
static struct short_text scale(uint64_t amount, double step, const char *const *units, size_t count)
{
	struct short_text result;
	double value = amount;
	size_t unit = 0;

	for (; value >= 999.5 && unit + 1 < count; unit++)
		value /= step;

	int decimals = unit == 0 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;

	snprintf(result.text, sizeof(result.text), "%.*f %s", decimals, value, units[unit]);
	return result;
}

struct short_text text_bytes(uint64_t bytes)
{
	static const char *const units[] = { "B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB" };

	return scale(bytes, 1024, units, ARRAY_SIZE(units));
}

struct short_text text_duration(uint64_t ns)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };

	return scale(ns, 1000, units, ARRAY_SIZE(units));
}

struct short_text text_count(uint64_t count)
{
	struct short_text result = { "" };
	char digits[21];
	int length = snprintf(digits, sizeof(digits), "%" PRIu64, count);
	char *at = result.text;

	for (int i = 0; i < length; i++) {
		if (i && (length - i) % 3 == 0)
			*at++ = ',';
		*at++ = digits[i];
	}
	return result;
}

struct short_text text_device(uint32_t dev)
{
	struct short_text result;

	snprintf(result.text, sizeof(result.text), "%u,%u", DEV_MAJOR(dev), DEV_MINOR(dev));
	return result;
}

struct short_text text_wall_time(uint64_t ns)
{
	struct short_text result;
	time_t seconds = ns / 1000000000;
	struct tm utc;
	size_t length =
		strftime(result.text, sizeof(result.text), "%FT%T", gmtime_r(&seconds, &utc));

	snprintf(result.text + length, sizeof(result.text) - length, ".%09" PRIu64 "Z",
		 ns % 1000000000);
	return result;
}

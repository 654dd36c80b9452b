/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * options.c - options from tables, which give both the parsing and the help.
 */
#include "cli/options.h"

#include <getopt.h>
#include <glib.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "base/alloc.h"

#define FIRST_LONG_CODE 256 /* above every letter */

#define each_spec(spec, sets, count)                                                               \
	for (const struct option_set *set = (sets); set < (sets) + (count); set++)                 \
		for (const struct option_spec *(spec) = set->specs; (spec) && (spec)->name;        \
		     (spec)++)

int option_flag(const char *value, void *field, struct error *err)
{
	(void)value, (void)err;
	*(bool *)field = true;
	return 0;
}

int option_text(const char *value, void *field, struct error *err)
{
	*(const char **)field = value;
	return *value ? 0 : error_set(err, "it must not be empty");
}

int option_texts(const char *value, void *field, struct error *err)
{
	GPtrArray **list = field;

	if (option_text(value, &value, err) < 0)
		return -1;
	if (!*list)
		*list = g_ptr_array_new();
	g_ptr_array_add(*list, (char *)value);
	return 0;
}

int option_number(const char *value, void *field, struct error *err)
{
	if (!g_ascii_string_to_unsigned(value, 10, 0, INT64_MAX, field, NULL))
		return error_set(err, "expected a whole number, from 0 up");
	return 0;
}

int option_numbers(const char *value, void *field, struct error *err)
{
	GArray **list = field;

	if (option_text(value, &value, err) < 0)
		return -1;
	if (!*list)
		*list = g_array_new(false, false, sizeof(uint64_t));

	g_auto(GStrv) items = g_strsplit(value, ",", -1);

	for (char **item = items; *item; item++) {
		uint64_t number;

		if (option_number(*item, &number, err) < 0)
			return -1;
		g_array_append_val(*list, number);
	}
	return 0;
}

int option_duration(const char *value, void *field, struct error *err)
{
	static const struct {
		const char *suffix;
		double ns;
	} units[] = { { "ns", 1 }, { "us", 1e3 }, { "ms", 1e6 },  { "s", 1e9 },
		      { "", 1e9 }, { "m", 60e9 }, { "h", 3600e9 } };
	char *suffix;
	double number = g_ascii_strtod(value, &suffix);

	for (size_t i = 0; suffix != value && i < ARRAY_SIZE(units); i++) {
		double ns = number * units[i].ns;

		if (strcmp(suffix, units[i].suffix) == 0 && ns >= 0 && ns < 0x1p63) {
			*(uint64_t *)field = llround(ns);
			return 0;
		}
	}
	return error_set(err, "expected a time such as 250ms, 1.5s or 2m");
}

int option_interval(const char *value, void *field, struct error *err)
{
	if (option_duration(value, field, err) < 0)
		return -1;
	return *(uint64_t *)field < 1000000 ? error_set(err, "the shortest is 1ms") : 0;
}

static int apply(const struct option_set *sets, size_t count, int code, struct error *err)
{
	int long_code = FIRST_LONG_CODE;

	each_spec (spec, sets, count) {
		if (code != long_code++ && code != spec->letter)
			continue;
		if (spec->parse(optarg, (char *)set->settings + spec->offset, err) < 0)
			return error_wrap(err, "--%s '%s'", spec->name, optarg);
	}
	return 0;
}

/* getopt has left the word before optind, and in optopt the option's code or 0. */
static int refuse(int code, const char *word, struct error *err)
{
	if (code == ':')
		return error_set(err, "option %s needs a value", word);
	if (optopt >= FIRST_LONG_CODE)
		return error_set(err, "%s: this option takes no value", word);
	if (optopt)
		return error_set(err, "unknown option -%c", optopt);
	return error_set(err, "unknown option %s", word);
}

int options_parse(const struct option_set *sets, size_t count, int argc, char **argv,
		  struct error *err)
{
	g_autoptr(GArray) longs = g_array_new(true, false, sizeof(struct option));
	g_autoptr(GString) letters = g_string_new(":");

	each_spec (spec, sets, count) {
		struct option option = { spec->name, spec->value ? required_argument : no_argument,
					 NULL, FIRST_LONG_CODE + longs->len };

		g_array_append_val(longs, option);
		if (spec->letter)
			g_string_append_printf(letters, "%c%s", spec->letter,
					       spec->value ? ":" : "");
	}
	for (;;) {
		int code = getopt_long(argc, argv, letters->str, (void *)longs->data, NULL);

		if (code < 0)
			return optind;
		if (code == '?' || code == ':')
			return refuse(code, argv[optind - 1], err);
		if (apply(sets, count, code, err) < 0)
			return -1;
	}
}

void options_help(const struct option_set *sets, size_t count, FILE *out)
{
	each_spec (spec, sets, count) {
		g_autofree char *words =
			g_strdup_printf("--%s %s", spec->name, spec->value ? spec->value : "");

		if (spec == set->specs)
			fprintf(out, "\n%s:\n", set->title);
		if (spec->letter)
			fprintf(out, "  -%c, ", spec->letter);
		else
			fputs("      ", out);
		fprintf(out, "%-22s %s\n", words, spec->help);
	}
}

void options_release(const struct option_set *sets, size_t count)
{
	each_spec (spec, sets, count) {
		void *field = (char *)set->settings + spec->offset;

		if (spec->parse == option_texts)
			g_clear_pointer((GPtrArray **)field, g_ptr_array_unref);
		else if (spec->parse == option_numbers)
			g_clear_pointer((GArray **)field, g_array_unref);
	}
}

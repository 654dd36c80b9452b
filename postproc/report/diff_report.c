/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * diff_report.c - a change in words, the same in the text and in JSON.
 */
#include "report/diff_report.h"

#include <math.h>
#include <string.h>

#include "base/json_writer.h"
#include "base/text.h"
#include "findings/labels.h"
#include "report/text_report.h"

#define say g_string_append_printf
#define SHIFTS_SHOWN 3U

static const char *const side_names[] = { "before", "after" };

static const struct {
	const char *name, *heading;
} levels[LEVEL_COUNT] = {
	[LEVEL_CALL_ON] = { "call", "Changes, the largest first" },
	[LEVEL_CALL] = { "call", "Changes, the largest first" },
	[LEVEL_FILES] = { "files", "Changes, the largest first" },
	[LEVEL_GROUP] = { "group", "By group" },
	[LEVEL_DEVICE] = { "device", "On the devices" },
};

/* The caller frees it with g_free. */
static char *rewritten(const struct rewriter *rewriter, const char *name)
{
	return rewriter && name ? rewriter->text(rewriter->context, name) : g_strdup(name);
}

static char *name_of(const struct figures *subject, const struct rewriter *rewriter)
{
	return rewritten(subject->level == LEVEL_DEVICE ? NULL : rewriter, subject->name);
}

static void say_subject(GString *out, const struct comparison *c, const struct figures *subject,
			const char *name)
{
	const struct side *side = c->sides[1];
	bool by_user = g_strcmp0(side->grouped_by, key_infos[BY_KEY_USER].name) == 0;

	if (subject->verb)
		g_string_append(out, subject->verb);
	if (subject->level == LEVEL_DEVICE) {
		label_name(g_string_append(out, " requests on "), name ? name : "a device");
	} else if (subject->level == LEVEL_FILES ||
		   (subject->level == LEVEL_CALL_ON && !side->by)) {
		label_like_files(g_string_append(out, subject->verb ? " of " : "calls on "), name);
	} else if (subject->level != LEVEL_CALL) {
		label_group(g_string_append(out, subject->verb ? " in " : "calls of "),
			    by_user ? BY_KEY_USER : BY_KEY_NONE, name, side->host);
	}
}

static uint64_t whole(double value)
{
	return fmin(fabs(value) + 0.5, 0x1p63);
}

static void say_value(GString *out, enum measure measure, double value)
{
	if (measure == MEASURE_TIME || measure == MEASURE_LONGEST)
		g_string_append(out, text_duration(whole(value)).text);
	else if (value == 0)
		g_string_append(out, "none");
	else if (measure == MEASURE_BYTES)
		say(out, "%s/s", text_bytes(whole(value)).text);
	else if (value < 9.95)
		say(out, "%.2g/s", value);
	else
		say(out, "%s/s", text_count(whole(value)).text);
}

static void say_both(GString *out, enum measure measure, const double *values)
{
	say_value(out, measure, values[0]);
	say_value(g_string_append(out, " to "), measure, values[1]);
}

/* "fdatasync of /db/pg_wal/: 5.30 ms to 9.30 ms; queued +3.80 ms". Free it with g_free. */
static char *words_for(const struct comparison *c, const struct change *change, const char *name)
{
	GString *out = g_string_new(NULL);
	const struct shift *shifts = change->shifts;

	say_subject(out, c, change->subject, name);
	g_string_append(out,
			change->measure == MEASURE_LONGEST ? ": the longest went from " : ": ");
	say_both(out, change->measure, change->values);
	for (size_t i = 0; i < MIN(change->shift_count, SHIFTS_SHOWN) &&
			   fabs(shifts[i].ns) >= fabs(shifts[0].ns) / 5;
	     i++)
		say(out, "%s%s %c%s",
		    i                                    ? ", "
		    : change->measure == MEASURE_LONGEST ? "; on average, "
							 : "; ",
		    shifts[i].reason, shifts[i].ns < 0 ? '-' : '+',
		    text_duration(whole(shifts[i].ns)).text);
	if (change->measure == MEASURE_TIME) {
		say_both(g_string_append(out, " (at "), MEASURE_COUNT, change->rates);
		g_string_append_c(out, ')');
	} else if (change->measure != MEASURE_LONGEST && change->subject->level != LEVEL_DEVICE) {
		say(out, "; %c%s a second in calls",
		    change->values[1] > change->values[0] ? '+' : '-',
		    text_duration(whole(change->weight * 1e9)).text);
	}
	return g_string_free(out, FALSE);
}

/* What was not compared, or may mislead. */
static GPtrArray *blind_spots_of(const struct comparison *c)
{
	GPtrArray *spots = g_ptr_array_new_with_free_func(g_free);
	bool calls = c->has[LEVEL_CALL];
	const struct {
		bool holds;
		const char *text;
	} all[] = {
		{ !c->sides[0]->complete,
		  "The first capture is incomplete, so its rates may be too low." },
		{ !c->sides[1]->complete,
		  "The second capture is incomplete, so its rates may be too low." },
		{ !calls, "Not both have calls, so none were compared." },
		{ !c->has[LEVEL_DEVICE], "Not both have requests, so no devices were compared." },
		{ calls && !c->same_reasons,
		  "They do not have the same reasons, so time is divided as in breakdown_ns." },
		{ calls && c->sides[0]->has_metadata != c->sides[1]->has_metadata,
		  "Only one has metadata calls. They were not compared, but are in the time of its "
		  "files and groups." },
		{ calls && !c->has[LEVEL_GROUP],
		  "They hold different groups, so none were compared." },
		{ c->sides[0]->unlisted || c->sides[1]->unlisted,
		  "The names of files were too many, so some were compared only together." },
		{ c->same_work,
		  "Both did about as much I/O, in different lengths of time, so rates that "
		  "differ only for that reason are not named." },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(all); i++)
		if (all[i].holds)
			g_ptr_array_add(spots, g_strdup(all[i].text));
	return spots;
}

static void print_side(FILE *out, const struct side *side, const char *lead,
		       const struct rewriter *rewriter)
{
	struct figures all = side_total(side, side->has[LEVEL_CALL] ? LEVEL_CALL : LEVEL_DEVICE);
	const char *noun = side->has[LEVEL_CALL] ? "call" : "request";
	g_autofree char *host = rewritten(rewriter, side->host);
	g_autoptr(GString) line = g_string_new(text_duration(side->duration_ns).text);

	if (host)
		label_name(g_string_append(line, " on "), host);
	label_count(g_string_append(line, "; "), all.count, noun);
	if (all.count) {
		say_value(g_string_append(line, " at "), MEASURE_COUNT, side_rate(side, all.count));
		say(line, ", %s each", text_duration(all.ns / all.count).text);
	}
	text_report_wrap(out, lead, line->str);
}

void diff_report_print(FILE *out, const struct comparison *c, const struct rewriter *rewriter,
		       size_t limit)
{
	g_autoptr(GPtrArray) spots = blind_spots_of(c);
	const char *heading = "";
	size_t rank = 0;

	print_side(out, c->sides[0], "Before: ", rewriter);
	print_side(out, c->sides[1], "After:  ", rewriter);
	for (guint i = 0; i <= c->changes->len; i++) {
		const struct change *change =
			i < c->changes->len ? &g_array_index(c->changes, struct change, i) : NULL;

		if (!change || strcmp(heading, levels[change->subject->level].heading) != 0) {
			if (rank > limit)
				fprintf(out, "and %s more\n", text_count(rank - limit).text);
			if (!change)
				break;
			heading = levels[change->subject->level].heading;
			fprintf(out, "\n%s:\n", heading);
			rank = 0;
		}
		if (++rank > limit)
			continue;

		g_autofree char *name = name_of(change->subject, rewriter);
		g_autofree char *words = words_for(c, change, name);
		g_autofree char *lead = g_strdup_printf("%zu. ", rank);

		text_report_wrap(out, lead, words);
	}
	if (!c->changes->len)
		fputs(c->has[LEVEL_CALL] || c->has[LEVEL_DEVICE] ? "\nNo change worth naming.\n"
								 : "\nNothing could be compared.\n",
		      out);
	if (spots->len)
		fputs("\nBlind spots:\n", out);
	for (size_t i = 0; i < spots->len; i++)
		text_report_wrap(out, "-  ", spots->pdata[i]);
}

static void write_change(struct json_writer *w, const struct comparison *c,
			 const struct change *change, const struct rewriter *rewriter)
{
	static const char *const measures[] = { [MEASURE_TIME] = "mean_ns",
						[MEASURE_LONGEST] = "max_ns",
						[MEASURE_BYTES] = "bytes_per_second",
						[MEASURE_COUNT] = "count_per_second" };
	g_autofree char *name = name_of(change->subject, rewriter);
	g_autofree char *words = words_for(c, change, name);

	jw_object(w, NULL);
	jw_word(w, "subject", levels[change->subject->level].name);
	jw_string(w, "op", change->subject->verb);
	jw_string(w, "name", name);
	jw_word(w, "measure", measures[change->measure]);
	for (int side = 0; side < 2; side++)
		jw_real(w, side_names[side], change->values[side]);
	jw_object(w, "reasons_ns");
	for (size_t i = 0; i < change->shift_count; i++)
		jw_real(w, change->shifts[i].reason, round(change->shifts[i].ns));
	jw_object_end(w);
	jw_string(w, "text", words);
	jw_object_end(w);
}

void diff_report_write_json(FILE *out, const struct comparison *c, const struct rewriter *rewriter)
{
	struct json_writer w = { .out = out, .indent_depth = 3 };
	g_autoptr(GPtrArray) spots = blind_spots_of(c);

	jw_object(&w, NULL);
	for (int i = 0; i < 2; i++) {
		g_autofree char *host = rewritten(rewriter, c->sides[i]->host);

		jw_object(&w, side_names[i]);
		jw_string(&w, "host", host);
		jw_string(&w, "start_time", c->sides[i]->start_time);
		jw_uint(&w, "duration_ns", c->sides[i]->duration_ns);
		jw_bool(&w, "complete", c->sides[i]->complete);
		jw_object_end(&w);
	}
	jw_array(&w, "changes");
	for (guint i = 0; i < c->changes->len; i++)
		write_change(&w, c, &g_array_index(c->changes, struct change, i), rewriter);
	jw_array_end(&w);
	jw_array(&w, "blind_spots");
	for (size_t i = 0; i < spots->len; i++)
		jw_string(&w, NULL, spots->pdata[i]);
	jw_array_end(&w);
	jw_object_end(&w);
}

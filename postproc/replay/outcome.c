/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * outcome.c - add up a replay's steps by kind and by file.
 */
#include "replay/outcome.h"

#include <string.h>

#include "base/text.h"
#include "report/table.h"

#define FILES_SHOWN 5U
#define EXAMPLES_SHOWN 3U

struct sum {
	const char *name;
	uint64_t calls, bytes, traced_ns, replayed_ns;
};

struct sums {
	struct sum all, kinds[IO_OP_COUNT], departures[DEPARTURE_COUNT], added, differing;
	struct sum warm; /* the reads of files that the job found in the cache */
	GHashTable *files;
	const struct step *examples[EXAMPLES_SHOWN]; /* of those that differ */
};

static void add(struct sum *sum, const struct step *step)
{
	sum->calls++;
	sum->bytes += io_op_transfers(step->op) ? MAX(step->replayed_result, 0) : 0;
	sum->traced_ns = add_capped(sum->traced_ns, step->traced_ns);
	sum->replayed_ns += step->replayed_ns;
}

static bool was_warm(const struct inode *file)
{
	return file->found_bytes && !file->was_missed;
}

static void add_step(struct sums *s, const struct step *step)
{
	add(step->added ? &s->added : &s->departures[step->departure], step);
	if (step->action == ACTION_PAUSE)
		return;
	if (!step_agrees(step)) {
		if (s->differing.calls < EXAMPLES_SHOWN)
			s->examples[s->differing.calls] = step;
		add(&s->differing, step);
	}
	if (step->added)
		return;
	add(&s->all, step);
	add(&s->kinds[step->op], step);
	if (step->action == ACTION_READ && was_warm(step->handle->file))
		add(&s->warm, step);
	if (!step->path)
		return;

	struct sum *file = g_hash_table_lookup(s->files, step->path);

	if (!file) {
		file = g_new0(struct sum, 1);
		file->name = step->path;
		g_hash_table_insert(s->files, (void *)step->path, file);
	}
	add(file, step);
}

static void put_row(struct table *t, const struct sum *sum, const char *name)
{
	double times = (double)sum->replayed_ns / (double)MAX(sum->traced_ns, 1);
	char ratio[32] = "    -";

	if (sum->traced_ns)
		snprintf(ratio, sizeof(ratio), "%5.*f", times < 99 ? 2 : 0, times);
	table_number(t, true, sum->calls);
	table_number(t, sum->bytes, sum->bytes);
	table_number(t, true, sum->traced_ns);
	table_number(t, true, sum->replayed_ns);
	table_text(t, ratio);
	table_text(t, name);
}

static const char *shown_path(GString *scratch, const char *path)
{
	g_autoptr(GString) escaped = g_string_new(NULL);

	g_string_printf(scratch, "/%s", strcmp(path, ".") ? text_terminal(escaped, path) : "");
	return scratch->str;
}

static int compare_files(const void *a, const void *b)
{
	const struct sum *x = a, *y = b;
	uint64_t x_ns = MAX(x->traced_ns, x->replayed_ns), y_ns = MAX(y->traced_ns, y->replayed_ns);

	return x_ns != y_ns ? (x_ns < y_ns) - (x_ns > y_ns) : strcmp(x->name, y->name);
}

static void print_tables(FILE *out, const struct sums *s, const struct sum *whole)
{
	struct heading headings[] = {
		{ "calls", UNIT_COUNT },
		{ "bytes", UNIT_BYTES },
		{ "traced", UNIT_NS },
		{ "replayed", UNIT_NS },
		{ "ratio", UNIT_TEXT },
		{ "time of", UNIT_TEXT },
		{ 0 },
	};
	g_autoptr(GString) scratch = g_string_new(NULL);
	g_autoptr(GList) files = g_list_sort(g_hash_table_get_values(s->files), compare_files);
	struct table *t = table_new("kinds", headings);

	put_row(t, whole, whole->name);
	put_row(t, &s->all, "all calls, added up over the threads");
	for (enum io_op op = 0; op < IO_OP_COUNT; op++)
		if (s->kinds[op].calls)
			put_row(t, &s->kinds[op], io_op_name(op));
	table_print(t, out);
	table_free(t);

	headings[5].title = "file";
	t = table_new("files", headings);
	for (const GList *at = files; at && table_rows(t) < FILES_SHOWN; at = at->next)
		put_row(t, at->data, shown_path(scratch, ((struct sum *)at->data)->name));
	t->omitted = g_hash_table_size(s->files) - table_rows(t);
	table_print(t, out);
	table_free(t);
}

/* A list, whose title is printed with its first item. */
struct notes {
	FILE *out;
	const char *title;
};

__attribute__((format(printf, 2, 3))) static void note(struct notes *n, const char *format, ...)
{
	va_list args;

	if (n->title)
		fprintf(n->out, "\n%s:\n", g_steal_pointer(&n->title));
	va_start(args, format);
	fputs("  ", n->out);
	vfprintf(n->out, format, args);
	fputc('\n', n->out);
	va_end(args);
}

static const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

static void note_departures(struct notes *n, const struct sums *s, bool left_out)
{
#define DEPARTURE_ROW(id, ...) { __VA_ARGS__ },
	static const struct {
		bool left_out;
		const char *words;
	} rows[] = { DEPARTURE_TABLE(DEPARTURE_ROW) };

	for (int i = 0; i < DEPARTURE_COUNT; i++) {
		const struct sum *sum = &s->departures[i];

		if (i != DEPARTURE_NONE && sum->calls && rows[i].left_out == left_out)
			note(n, "%s call%s (%s) %s", text_count(sum->calls).text,
			     plural(sum->calls), text_duration(sum->traced_ns).text, rows[i].words);
	}
}

static void print_departures(FILE *out, const struct plan *plan, const struct sums *s, bool pauses)
{
#define LACK_WORDS(id, name, words) words,
	static const char *const lacks[] = { TIMED_LACK_TABLE(LACK_WORDS) };
	struct notes left = { out,
			      pauses ? "Left out, with their time kept as pauses" : "Left out" };
	struct notes changed = { out, "Changed" };

	note_departures(&left, s, true);
	for (int i = 0; i < TIMED_LACK_COUNT; i++)
		if (plan->lacks[i])
			note(&left, "%s", lacks[i]);
	note_departures(&changed, s, false);
	if (s->added.calls)
		note(&changed, "%s call%s (%s) added, to open or make files as the job did unseen",
		     text_count(s->added.calls).text, plural(s->added.calls),
		     text_duration(s->added.replayed_ns).text);
}

static struct short_text result_text(const struct step *step, int64_t result)
{
	struct short_text text = { "success" };

	if (result < 0)
		g_strlcpy(text.text, strerror((int)-MAX(result, -4095)), sizeof(text.text));
	else if (io_op_transfers(step->op))
		snprintf(text.text, sizeof(text.text), "%" G_GINT64_FORMAT " bytes", result);
	return text;
}

static void print_doubts(FILE *out, const struct plan *plan, const struct root *root,
			 const struct sums *s, const struct replayed *replayed)
{
	struct notes n = { out, "Unsure" };
	g_autoptr(GString) scratch = g_string_new(NULL);
	uint64_t own_ns = extent_size((struct extent){ replayed->ideal_ns, replayed->ns });

	if (plan->incomplete)
		note(&n, "the capture is incomplete, so calls may be missing");
	if (s->differing.calls)
		note(&n, "%s call%s had another result than in the job:",
		     text_count(s->differing.calls).text, plural(s->differing.calls));
	for (size_t i = 0; i < MIN(s->differing.calls, EXAMPLES_SHOWN); i++) {
		const struct step *step = s->examples[i];

		note(&n, "  %s %s: %s, not %s", call_name(step->call),
		     shown_path(scratch, step->path ? step->path : "."),
		     result_text(step, step->replayed_result).text,
		     result_text(step, step->result).text);
	}
	if (root->cached_files)
		note(&n, "%s file%s could not be dropped from the cache, as on tmpfs",
		     text_count(root->cached_files).text, plural(root->cached_files));
	else if (s->warm.replayed_ns > add_capped(s->warm.traced_ns, replayed->ns / 50))
		note(&n,
		     "a replay starts cold, so reads of files that the job had cached took %s, not "
		     "%s",
		     text_duration(s->warm.replayed_ns).text,
		     text_duration(s->warm.traced_ns).text);
	if (own_ns > replayed->ns / 20)
		note(&n, "%s of the replay went to the replayer itself, or to waits for a CPU",
		     text_duration(own_ns).text);
}

void outcome_print(FILE *out, const struct plan *plan, const struct root *root,
		   const struct replayed *replayed, bool pauses)
{
	g_autoptr(GHashTable) files = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	struct sums s = { .files = files };

	for (guint i = 1; i < plan->steps->len; i++)
		add_step(&s, plan_step(plan, i));
	fputs("Replayed in ", out);
	text_print(out, root->path);
	fprintf(out,
		", after making %s file%s (%s) that the job found.\n"
		"Up to %s thread%s ran at once.\n",
		text_count(root->files).text, plural(root->files),
		text_bytes(root->file_bytes).text, text_count(plan->needs.threads).text,
		plural(plan->needs.threads));
	print_tables(
		out, &s,
		&(struct sum){ pauses ? "the whole job" : "the whole job, replayed without pauses",
			       s.all.calls, s.all.bytes, extent_size(plan->time), replayed->ns });
	if (pauses)
		fprintf(out,
			"\nOf the replay's %s, %s were pauses, which no storage changes: the "
			"job's\n"
			"computing, its sleeps, and its threads' waits for each other.\n",
			text_duration(replayed->ns).text,
			text_duration(MIN(replayed->paused_ns, replayed->ns)).text);
	print_departures(out, plan, &s, pauses);
	print_doubts(out, plan, root, &s, replayed);
}

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * cmd_check.c - the check command: say who would fail on a Chakra graph, and at which node.
 */
#include <string.h>

#include "base/text.h"
#include "chakra/et_check.h"
#include "cli/command.h"
#include "cli/message.h"
#include "report/table.h"

struct settings {
	bool astra_sim;
};

static int parse_profile(const char *value, void *field, struct error *err)
{
	*(bool *)field =
		strcmp(value, "astra-sim") == 0 || strcmp(value, "astra-sim-bandwidth") == 0;
	if (!*(bool *)field && strcmp(value, "storage") != 0 && strcmp(value, "timed") != 0)
		return error_set(err, "expected storage, timed or astra-sim");
	return 0;
}

static const struct option_spec options[] = {
	{ "profile", 0, "NAME", parse_profile, offsetof(struct settings, astra_sim),
	  "with astra-sim, apply that simulator's rules too" },
	{ 0 },
};

static void print_breach(enum et_rule rule, const struct breach *breach)
{
	const struct rule_text *text = et_rule_text(rule);

	printf("%s: %s [%s]", rule < RULE_WARNINGS ? "fault" : "warning", text->breach, text->name);
	if (breach->count > 1)
		printf(", %" G_GUINT64_FORMAT " times", breach->count);
	printf("\n  effect: %s\n", text->consequence);
	for (size_t i = 0; i < MIN(breach->count, CHECK_EXAMPLES); i++)
		if (*breach->examples[i])
			printf("  %s\n", breach->examples[i]);
}

static const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

static void print_legs(const struct critical_path *path, bool anonymize)
{
	static const struct heading headings[] = {
		{ "start", UNIT_NS },    { "time", UNIT_NS },     { "nodes", UNIT_COUNT },
		{ "thread", UNIT_TEXT }, { "mostly", UNIT_TEXT }, { 0 },
	};
	struct table *t = table_new("legs", headings);
	g_autoptr(GString) scratch = g_string_new(NULL);

	for (const struct path_leg *leg = path->legs; leg < path->legs + path->leg_count; leg++) {
		g_autofree char *tid = g_strdup_printf("%" G_GUINT32_FORMAT, leg->tid);

		table_number(t, true, leg->start_ns);
		table_number(t, true, leg->ns);
		table_number(t, true, leg->nodes);
		table_text(t, leg->tid ? tid : "-");
		table_text(t, anonymize ? "-" : text_terminal(scratch, leg->mostly));
	}
	t->omitted = path->legs_omitted;
	table_print(t, stdout);
	table_free(t);
	putchar('\n');
}

/* Storage nodes outside the timed profile have no pauses between them, and overlap their causes. */
static void print_path(const struct et_verdict *v, bool anonymize)
{
	const struct critical_path *path = &v->path;

	if (!path->ns)
		return;
	printf("critical path: %s", text_duration(path->ns).text);
	if (path->span_ns)
		printf(", of %s traced", text_duration(path->span_ns).text);
	if (v->foreign_nodes && !v->timed) {
		puts("; convert --profile timed makes a graph that takes the traced time");
		return;
	}
	putchar('\n');
	print_legs(path, anonymize);
}

/* Returns whether the graph has no fault. */
static bool print_verdict(const char *path, const struct et_verdict *v, bool anonymize)
{
	uint64_t faults = 0, warnings = 0;

	for (enum et_rule rule = 0; rule < RULE_COUNT; rule++) {
		*(rule < RULE_WARNINGS ? &faults : &warnings) += v->breaches[rule].count;
		if (v->breaches[rule].count)
			print_breach(rule, &v->breaches[rule]);
	}
	print_path(v, anonymize);
	if (v->foreign_nodes && !v->astra_sim)
		puts("note: ASTRA-sim exits on storage nodes; convert --profile astra-sim is for "
		     "it");
	text_print(stdout, path);
	printf(": %" G_GUINT64_FORMAT " node%s, %" G_GUINT64_FORMAT " edge%s, %" G_GUINT64_FORMAT
	       " fault%s, %" G_GUINT64_FORMAT " warning%s\n",
	       v->nodes, plural(v->nodes), v->edges, plural(v->edges), faults, plural(faults),
	       warnings, plural(warnings));
	return !faults;
}

static int run(const struct invocation *inv, struct error *err)
{
	const struct settings *settings = inv->settings;
	int status = STATUS_DONE;

	for (size_t i = 0; i < inv->operand_count; i++) {
		struct et_verdict verdict = { .astra_sim = settings->astra_sim };

		if (et_check(&verdict, inv->operands[i], err) < 0) {
			fflush(stdout);
			message("%s", err->text);
			status = STATUS_FAILED;
		} else if (!print_verdict(inv->operands[i], &verdict, inv->rewriter != NULL)) {
			status = STATUS_FAILED;
		}
		et_verdict_clear(&verdict);
	}
	return status;
}

const struct command check_command = {
	.name = "check",
	.operands = "FILE.et...",
	.purpose = "say who would fail on a Chakra graph, and why",
	.options = options,
	.settings_size = sizeof(struct settings),
	.run = run,
};

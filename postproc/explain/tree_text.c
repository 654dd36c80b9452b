/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * tree_text.c - a call as a tree on a terminal.
 */
#include "explain/tree_text.h"

#include "base/text.h"
#include "explain/tree_labels.h"
#include "findings/labels.h"

#define TIME_COLUMNS "  %9s %8s %8s  "
#define BRANCH_WIDTH 3

static void print_root(FILE *out, const struct tree *tree)
{
	const struct step *root = tree_root(tree);
	g_autoptr(GString) text = g_string_new(NULL);

	label_root(text, tree);
	g_string_append_printf(text, ": %s%s\n  ", root->incomplete ? "unfinished after " : "",
			       text_duration(step_duration_ns(root)).text);
	label_root_facts(text, tree);
	if (root->kind == STEP_CALL && step_duration_ns(root)) {
		g_string_append(text, "\n  ");
		label_reasons(text, tree->call.timing.reasons_ns, true);
	} else if (root->issue_ns > root->start_ns) {
		g_string_append_printf(text, "\n  queued %s, on the device %s",
				       text_duration(root->issue_ns - root->start_ns).text,
				       text_duration(root->end_ns - root->issue_ns).text);
	}
	if (tree->ahead.known) {
		g_string_append(text, "\n  ");
		label_root_ahead(text, tree);
	}
	fprintf(out, "%s\n", text->str);
}

static void print_times(FILE *out, const struct step *step, const struct step *root)
{
	bool early = step->start_ns < root->start_ns;
	uint64_t ns = early ? root->start_ns - step->start_ns : step->start_ns - root->start_ns;
	g_autofree char *start = g_strconcat(early ? "-" : "+", text_duration(ns).text, NULL);
	uint64_t queued_ns = step->issue_ns - step->start_ns;

	fprintf(out, TIME_COLUMNS, start, text_duration(step_duration_ns(step)).text,
		queued_ns ? text_duration(queued_ns).text : "-");
}

/* trunk has the branches of the line's ancestors, and is left ready for its children. */
static void print_line(FILE *out, const struct line *line, const struct step *root, GString *trunk)
{
	g_autoptr(GString) text = g_string_new(NULL);

	label_line(text, line);
	if (line->step && line->step->kind != STEP_HOLDER)
		print_times(out, line->step, root);
	else
		fprintf(out, TIME_COLUMNS, "", "", "");
	if (line->step) {
		g_string_append(text, " [");
		label_line_notes(text, line);
		g_string_append_c(text, ']');
	}
	g_string_truncate(trunk, (line->depth - 1) * BRANCH_WIDTH);
	fprintf(out, "%s%s%s\n", trunk->str, line->last ? "`- " : "|- ", text->str);
	g_string_append(trunk, line->last ? "   " : "|  ");
}

void explain_print(FILE *out, const struct tree *tree, size_t step_count)
{
	g_autoptr(GArray) lines = outline_make(tree, step_count);
	g_autoptr(GString) trunk = g_string_new(NULL);

	print_root(out, tree);
	if (lines->len)
		fprintf(out, TIME_COLUMNS "STEP [LINK]\n", "START", "TOOK", "QUEUED");
	for (size_t i = 0; i < lines->len; i++)
		print_line(out, &g_array_index(lines, struct line, i), tree_root(tree), trunk);
}

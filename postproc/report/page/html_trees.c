/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * html_trees.c - the calls that the page explains, each with its steps and its holders.
 */
#include "report/page/html_trees.h"

#include "explain/tree_labels.h"
#include "report/page/html_figures.h"
#include "report/page/html_names.h"

static void write_reasons(struct json_writer *w, const uint64_t *reasons_ns)
{
	jw_object(w, "reasons");
	for (enum reason reason = 0; reason < REASON_COUNT; reason++) {
		if (reasons_ns[reason])
			jw_uint(w, reason_name(reason), reasons_ns[reason]);
	}
	jw_object_end(w);
}

/* A step has the colour of its reason. */
static const char *step_colour(const struct step *step)
{
	if (step->error)
		return "failed";
	if (step->kind == STEP_REQUEST && step->device->stacked)
		return "stacked"; /* whose time is that of the steps below it */
	return step->kind == STEP_PAGES ? "page" : reason_name(step_reason(step));
}

static void write_line(struct json_writer *w, const struct line *line, const struct step *root)
{
	const struct step *step = line->step;
	g_autoptr(GString) text = g_string_new(NULL);

	jw_object(w, NULL);
	jw_uint(w, "depth", line->depth);
	label_line(text, line);
	html_text(w, "label", text->str);
	label_line_notes(g_string_truncate(text, 0), line);
	html_text(w, "notes", text->str);
	if (step && step->kind == STEP_HOLDER) {
		jw_bool(w, "holder", true);
	} else if (step) {
		jw_uint(w, "took_ns", step_duration_ns(step));
		jw_string(w, "colour", step_colour(step));
		jw_int(w, "start_ns", step->start_ns - root->start_ns);
		jw_int(w, "issue_ns", step->issue_ns - root->start_ns);
		jw_int(w, "end_ns", step->end_ns - root->start_ns);
	}
	jw_object_end(w);
}

static void write_tree(struct json_writer *w, const struct pick *pick, size_t step_limit)
{
	const struct tree *tree = pick->tree;
	const struct step *root = tree_root(tree);
	uint64_t request_reasons_ns[REASON_COUNT] = { [REASON_QUEUED] =
							      root->issue_ns - root->start_ns };
	g_autoptr(GArray) lines = outline_make(tree, step_limit);
	g_autoptr(GString) text = g_string_new(NULL);

	request_reasons_ns[step_reason(root)] += root->end_ns - root->issue_ns;
	jw_object(w, NULL);
	jw_uint(w, "id", tree->id);
	jw_array(w, "tags");
	html_tags(w, &pick->tags);
	jw_array_end(w);
	jw_uint(w, "start_ns", root->start_ns);
	jw_bool(w, "unfinished", root->incomplete);
	label_root(text, tree);
	html_text(w, "title", text->str);
	g_string_truncate(text, 0);
	if (tree->process.known)
		label_actor(g_string_append(text, "by "), &tree->process);
	html_text(w, "who", text->str);
	label_root_facts(g_string_truncate(text, 0), tree);
	if (tree->ahead.known)
		label_root_ahead(g_string_append(text, "; "), tree);
	html_text(w, "facts", text->str);
	jw_uint(w, "duration_ns", step_duration_ns(root));
	write_reasons(w,
		      root->kind == STEP_CALL ? tree->call.timing.reasons_ns : request_reasons_ns);
	jw_array(w, "steps");
	for (size_t i = 0; i < lines->len; i++)
		write_line(w, &g_array_index(lines, struct line, i), root);
	jw_array_end(w);
	jw_object_end(w);
}

void html_trees(struct json_writer *w, const struct page *p, size_t step_limit)
{
	jw_array(w, "slowest");
	for (size_t i = 0; i < p->picked->len; i++)
		write_tree(w, p->picked->pdata[i], step_limit);
	jw_array_end(w);
}

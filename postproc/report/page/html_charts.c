/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * html_charts.c - the data of the HTML page's charts, as members of the object being written.
 */
#include "report/page/html_charts.h"

#include "explain/tree_labels.h"
#include "findings/labels.h"

#define TEXT_END_LETTERS 200
#define DEVICE_LIMIT 8U
#define STEP_LIMIT 24U

void html_text(struct json_writer *w, const char *key, const char *text)
{
	long length = text ? g_utf8_strlen(text, -1) : 0;

	if (length <= 2 * TEXT_END_LETTERS) {
		jw_string(w, key, text);
		return;
	}

	g_autofree char *head = g_utf8_substring(text, 0, TEXT_END_LETTERS);
	const char *tail = g_utf8_offset_to_pointer(text, length - TEXT_END_LETTERS);
	g_autofree char *both = g_strconcat(head, " ... ", tail, NULL);

	jw_string(w, key, both);
}

void html_reasons(struct json_writer *w, const uint64_t *reasons_ns)
{
	jw_object(w, "reasons");
	for (enum reason reason = 0; reason < REASON_COUNT; reason++) {
		if (reasons_ns[reason])
			jw_uint(w, reason_name(reason), reasons_ns[reason]);
	}
	jw_object_end(w);
}

static void write_series(struct json_writer *w, const struct timeline *t, const struct track *track,
			 size_t series)
{
	const char *const names[TIMELINE_SERIES] = { "read", "write",
						     track == &t->calls ? "sync" : "flush",
						     "other" };

	jw_object(w, NULL);
	jw_string(w, "name", names[series]);
	jw_array(w, "counts");
	for (size_t i = 0; i < t->column_count; i++)
		jw_uint(w, NULL, track->columns[i].counts[series]);
	jw_array_end(w);
	jw_array(w, "bytes");
	for (size_t i = 0; i < t->column_count; i++)
		jw_uint(w, NULL, track->columns[i].bytes[series]);
	jw_array_end(w);
	jw_array(w, "latency");
	for (size_t bin = 0; bin < TIMELINE_BINS; bin++)
		jw_uint(w, NULL, track->bins[series][bin]);
	jw_array_end(w);
	jw_uint(w, "p50_ns", histogram_percentile(&track->latency_ns[series], 500));
	jw_uint(w, "p99_ns", histogram_percentile(&track->latency_ns[series], 990));
	jw_object_end(w);
}

/* The first bin in use, and then the counts from it to the last. */
static void write_heat(struct json_writer *w, const struct column *column)
{
	size_t first = 0, end = TIMELINE_BINS;

	while (end && !column->heat[end - 1])
		end--;
	while (first < end && !column->heat[first])
		first++;
	jw_array(w, NULL);
	if (end)
		jw_uint(w, NULL, first);
	while (first < end)
		jw_uint(w, NULL, column->heat[first++]);
	jw_array_end(w);
}

static void write_track(struct json_writer *w, const struct timeline *t, const struct track *track,
			const char *name)
{
	g_autoptr(GString) label = g_string_new(NULL);

	label_name(label, name);
	jw_object(w, NULL);
	html_text(w, "name", label->str);
	jw_bool(w, "calls", track == &t->calls);
	jw_array(w, "series");
	for (size_t series = 0; series < TIMELINE_SERIES; series++)
		write_series(w, t, track, series);
	jw_array_end(w);
	jw_array(w, "heat");
	for (size_t i = 0; i < t->column_count; i++)
		write_heat(w, &track->columns[i]);
	jw_array_end(w);
	jw_uint(w, "point_step", track->point_step);
	jw_array(w, "points");
	for (const struct point *p = track->points; p < track->points + track->point_count; p++) {
		jw_array(w, NULL);
		jw_uint(w, NULL, p->time_ns);
		jw_uint(w, NULL, p->offset);
		jw_uint(w, NULL, p->size_bytes);
		jw_uint(w, NULL, p->write);
		jw_array_end(w);
	}
	jw_array_end(w);
	jw_object_end(w);
}

static void write_axes(struct json_writer *w, const struct timeline *t)
{
	jw_object(w, "time");
	jw_uint(w, "origin_ns", t->origin_ns);
	jw_uint(w, "column_ns", t->column_ns);
	jw_uint(w, "columns", t->column_count);
	jw_array(w, "unsure");
	for (size_t i = 0; i < t->column_count; i++) {
		if (t->unsure[i])
			jw_uint(w, NULL, i);
	}
	jw_array_end(w);
	jw_object_end(w);
	jw_object(w, "bins");
	jw_uint(w, "first_ns", TIMELINE_FIRST_BIN_NS);
	jw_uint(w, "per_decade", TIMELINE_BINS_PER_DECADE);
	jw_uint(w, "count", TIMELINE_BINS);
	jw_object_end(w);
}

void html_timeline(struct json_writer *w, const struct timeline *t)
{
	size_t shown = MIN(t->devices->len, DEVICE_LIMIT);
	bool one_disk = false;

	write_axes(w, t);
	jw_array(w, "sources");
	for (size_t i = 0; i < shown; i++) {
		const struct track *track = t->devices->pdata[i];

		one_disk |= !track->device->stacked && track->count == t->disks.count;
		write_track(w, t, track, track->device->name);
	}
	if (t->disks.count && !one_disk)
		write_track(w, t, &t->disks, "All disks");
	if (t->calls.count)
		write_track(w, t, &t->calls, "Calls");
	jw_array_end(w);
	jw_uint(w, "devices_omitted", t->devices->len - shown + g_hash_table_size(t->untracked));
}

static void label_flow_node(GString *out, const struct flow_node *node)
{
	static const char *const rests[FLOW_COLUMNS] = { "other processes", "other files",
							 "other devices" };

	if (node->rest)
		g_string_append_printf(out, "(%s)", rests[node->column]);
	else if (node->column == FLOW_DEVICE)
		label_name(out, node->device->name);
	else if (node->column == FLOW_PROCESS)
		label_name(out, node->known ? node->comm : "(no known process)");
	else if (node->known)
		label_file(out, node->path, node->file);
	else if (node->io_class != CLASS_SYSCALL && node->io_class != CLASS_WRITEBACK &&
		 node->io_class != CLASS_UNKNOWN)
		g_string_append_printf(out, "(%s)", io_class_name(node->io_class));
	else
		g_string_append(out, "(no known file)");
}

void html_flows(struct json_writer *w, const struct flows *flows)
{
	g_autoptr(GString) label = g_string_new(NULL);

	jw_object(w, "flow");
	jw_array(w, "nodes");
	for (size_t i = 0; i < flows->nodes->len; i++) {
		const struct flow_node *node = &g_array_index(flows->nodes, struct flow_node, i);

		label_flow_node(g_string_truncate(label, 0), node);
		jw_object(w, NULL);
		jw_uint(w, "column", node->column);
		html_text(w, "label", label->str);
		jw_object_end(w);
	}
	jw_array_end(w);
	jw_array(w, "links");
	for (size_t i = 0; i < flows->links->len; i++) {
		const struct flow_link *link = &g_array_index(flows->links, struct flow_link, i);

		jw_object(w, NULL);
		jw_uint(w, "from", link->from);
		jw_uint(w, "to", link->to);
		jw_string(w, "op", link->direction == DIRECTION_READ ? "read" : "write");
		jw_uint(w, "bytes", link->bytes);
		jw_object_end(w);
	}
	jw_array_end(w);
	jw_object_end(w);
}

/* A step has the colour of its reason. */
static const char *step_colour(const struct step *step)
{
	if (step->error)
		return "failed";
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
	if (step && step->kind != STEP_HOLDER) {
		jw_uint(w, "took_ns", step_duration_ns(step));
		jw_string(w, "colour", step_colour(step));
		jw_int(w, "start_ns", step->start_ns - root->start_ns);
		jw_int(w, "issue_ns", step->issue_ns - root->start_ns);
		jw_int(w, "end_ns", step->end_ns - root->start_ns);
	}
	jw_object_end(w);
}

static void write_tree(struct json_writer *w, const struct tree *tree)
{
	const struct step *root = tree_root(tree);
	uint64_t request_reasons_ns[REASON_COUNT] = { [REASON_QUEUED] =
							      root->issue_ns - root->start_ns };
	g_autoptr(GArray) lines = outline_make(tree, STEP_LIMIT);
	g_autoptr(GString) text = g_string_new(NULL);

	request_reasons_ns[step_reason(root)] = root->end_ns - root->issue_ns;
	jw_object(w, NULL);
	jw_uint(w, "id", tree->id);
	label_root(text, tree);
	html_text(w, "title", text->str);
	label_root_facts(g_string_truncate(text, 0), tree);
	if (tree->ahead.known)
		label_root_ahead(g_string_append(text, "; "), tree);
	html_text(w, "facts", text->str);
	jw_uint(w, "duration_ns", step_duration_ns(root));
	html_reasons(w,
		     root->kind == STEP_CALL ? tree->call.timing.reasons_ns : request_reasons_ns);
	jw_array(w, "steps");
	for (size_t i = 0; i < lines->len; i++)
		write_line(w, &g_array_index(lines, struct line, i), root);
	jw_array_end(w);
	jw_object_end(w);
}

void html_trees(struct json_writer *w, const GPtrArray *trees)
{
	jw_array(w, "slowest");
	for (size_t i = 0; i < trees->len; i++)
		write_tree(w, trees->pdata[i]);
	jw_array_end(w);
}

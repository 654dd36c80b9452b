/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * labels.c - what text for people calls a capture, a file, a process, a call and its steps.
 */
#include "explain/labels.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "summary/overview.h"

void label_name(GString *out, const char *name)
{
	g_autoptr(GString) scratch = g_string_new(NULL);

	g_string_append(out, text_terminal(scratch, name));
}

void label_file(GString *out, const char *path, struct file_id id)
{
	if (path)
		label_name(out, path);
	else if (id.ino)
		g_string_append_printf(out, "inode %" PRIu64 " on %s", id.ino,
				       text_device(id.dev).text);
	else
		g_string_append_printf(out, "device %s", text_device(id.dev).text);
}

void label_process(GString *out, const char *comm, uint32_t pid)
{
	label_name(out, comm);
	g_string_append_printf(out, *comm ? " (pid %u)" : "pid %u", pid);
}

void label_count(GString *out, uint64_t count, const char *noun)
{
	g_string_append_printf(out, "%s %s%s", text_count(count).text, noun, count == 1 ? "" : "s");
}

void label_instant(GString *out, uint64_t ns)
{
	/* Rounding up keeps the instant inside a call that starts then. */
	uint64_t us = ns / 1000 + (ns % 1000 != 0);

	g_string_append_printf(out, "%" PRIu64 ".%06" PRIu64 "s", us / 1000000, us % 1000000);
}

void label_origin(GString *out, const struct totals *t)
{
	g_string_append_printf(out, "%s of %s", text_duration(t->end_ns - t->start_ns).text,
			       t->info.lacks & LACKS_SETTINGS ? t->info.format : "I/O");
	if (t->info.host[0]) {
		g_string_append(out, " on ");
		label_name(out, t->info.host);
	}
	if (t->info.kernel[0]) {
		g_string_append(out, ", Linux ");
		label_name(out, t->info.kernel);
	}
	if (t->info.start_wall_ns)
		g_string_append_printf(out, ", from %.19sZ",
				       text_wall_time(t->info.start_wall_ns + t->start_ns).text);
}

void label_status(GString *out, const struct totals *t)
{
	if (!loss_complete(&t->loss)) {
		g_string_append(out, "The capture is INCOMPLETE (");
		loss_describe(&t->loss, out);
		g_string_append(out, "), so counts may be too low and causes missing.");
	} else if (t->info.lacks & LACKS_RECORD_COUNTS) {
		g_string_append(out, "The capture shows no sign of loss.");
	} else {
		g_string_append(out, "The capture is complete.");
	}
	if (t->info.flags & CAPTURE_NARROWED)
		g_string_append_printf(out, " Calls are those of pid %u and its descendants.",
				       t->info.target_pid);
	if (t->info.flags & CAPTURE_DEVICE_FILTER)
		g_string_append(out, " Only some devices were traced.");
	if (t->filter)
		g_string_append(out, " Only what passes the filters is counted.");
}

void label_parts(GString *out, const uint64_t *parts_ns, bool with_times)
{
	uint64_t left_ns[PART_COUNT], total_ns = 0;

	memcpy(left_ns, parts_ns, sizeof(left_ns));
	for (enum part part = 0; part < PART_COUNT; part++)
		total_ns += parts_ns[part];
	for (const char *comma = "";; comma = ", ") {
		enum part top = 0;

		for (enum part part = 0; part < PART_COUNT; part++)
			top = left_ns[part] > left_ns[top] ? part : top;
		if (!left_ns[top] || (!with_times && left_ns[top] < total_ns / 200))
			return;
		g_string_append_printf(out, "%s%s ", comma, part_name(top));
		if (with_times)
			g_string_append(out, text_duration(left_ns[top]).text);
		else
			g_string_append_printf(out, "%u%%",
					       overview_percent(left_ns[top], total_ns));
		left_ns[top] = 0;
	}
}

static void label_request(GString *out, const struct step *step)
{
	label_name(out, step->device->name);
	if (step->io_class != CLASS_SYSCALL && step->io_class != CLASS_UNKNOWN &&
	    step->block_op != BLOCK_FLUSH)
		g_string_append_printf(out, " %s", io_class_name(step->io_class));
	g_string_append_printf(out, " %s", block_op_name(step->block_op));
	if (step->size_bytes)
		g_string_append_printf(out, " %s, sector %" PRIu64,
				       text_bytes(step->size_bytes).text, step->place);
	if (step->block_op == BLOCK_WRITE && (step->opf & OPF_PREFLUSH))
		g_string_append(out, ", flush first");
	if (step->block_op == BLOCK_WRITE && (step->opf & OPF_FUA))
		g_string_append(out, ", FUA");
}

void label_root(GString *out, const struct tree *tree)
{
	const struct op_call *call = &tree->call;

	if (tree_root(tree)->kind == STEP_REQUEST) {
		label_request(out, tree_root(tree));
		return;
	}
	g_string_append(out, call_name(call->call));
	if (call->async)
		g_string_append_printf(out, " %s", io_op_name(call->op));
	if (tree->path || tree->has_file) {
		g_string_append_c(out, ' ');
		label_file(out, tree->path, tree->file);
	}
	if (!io_op_transfers(call->op))
		return;
	g_string_append_printf(out, ", %s", text_bytes(call->size_bytes).text);
	if (call->offset != OFFSET_UNKNOWN)
		g_string_append_printf(out, " at byte %" PRIu64, call->offset);
	if (call->mode & MODE_DIRECT)
		g_string_append(out, ", direct");
	if (call->mode & MODE_SYNC)
		g_string_append(out, ", synchronous");
}

static void label_troubles(GString *out, const struct step *step, int64_t error)
{
	if (error)
		g_string_append_printf(out, ", FAILED: %s", strerror((int)error));
	if (step->requeues) {
		g_string_append(out, ", ");
		label_count(out, step->requeues, "requeue");
	}
	if (step->incomplete)
		g_string_append(out, ", its end was not seen");
	if (step->unsure)
		g_string_append(out, ", unsure: records were lost meanwhile");
}

void label_root_facts(GString *out, const struct tree *tree)
{
	const struct step *root = tree_root(tree);
	int64_t result = tree->call.result;

	g_string_append_printf(out, "id %" PRIu64 ", at ", tree->id);
	label_instant(out, root->start_ns);
	if (tree->process.known) {
		g_string_append(out, ", by ");
		label_process(out, tree->process.comm, tree->process.pid);
		if (tree->tid && tree->tid != tree->process.pid)
			g_string_append_printf(out, ", thread %u", tree->tid);
	}
	label_troubles(out, root, result < 0 && result > -4096 ? -result : root->error);
}

void label_root_ahead(GString *out, const struct tree *tree)
{
	label_name(out, tree->ahead_device->name);
	g_string_append_printf(out, " already had %s in ", text_bytes(tree->ahead_bytes).text);
	label_count(out, tree->ahead_count, "bio");
	g_string_append(out, " of others, most of it from ");
	label_process(out, tree->ahead.comm, tree->ahead.pid);
}

static void label_rest(GString *out, const struct line *line)
{
	g_string_append(out, "and ");
	if (!line->page_runs && !line->requests) {
		g_string_append(out, "more than can be kept");
		return;
	}
	if (line->at_least)
		g_string_append(out, "over ");
	if (line->page_runs)
		label_count(out, line->page_runs, "more page run");
	if (line->page_runs && line->requests)
		g_string_append(out, " and ");
	if (line->requests)
		label_count(out, line->requests, "more request");
}

void label_line(GString *out, const struct line *line)
{
	static const char *const happenings[PAGE_OP_COUNT] = {
		[PAGE_ADD] = "pages cached",
		[PAGE_DIRTY] = "pages dirtied",
		[PAGE_READAHEAD_SYNC] = "readahead",
		[PAGE_READAHEAD_ASYNC] = "async readahead",
	};
	const struct step *step = line->step;

	if (!step)
		label_rest(out, line);
	else if (step->kind == STEP_PAGES)
		g_string_append_printf(out, "%s %s at byte %" PRIu64, happenings[step->page_op],
				       text_bytes(step->size_bytes).text, step->place);
	else
		label_request(out, step);
}

void label_line_notes(GString *out, const struct line *line)
{
	const struct step *step = line->step;

	if (!step)
		return;
	g_string_append(out, link_name(step->link));
	if (step->merged)
		g_string_append(out, ", merged with a neighbour");
	if (step->foreign)
		g_string_append(out, ", only waited for");
	if (step->owner.known) {
		g_string_append(out, ", counted to ");
		label_process(out, step->owner.comm, step->owner.pid);
	}
	label_troubles(out, step, step->error);
}

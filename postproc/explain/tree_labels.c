/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * tree_labels.c - what text for people calls a call and its steps.
 */
#include "explain/tree_labels.h"

#include <inttypes.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "findings/labels.h"

void label_actor(GString *out, const struct actor *actor)
{
	label_process(out, title_or_comm(actor->title, actor->comm), actor->pid, actor->cgroup);
}

static void label_request(GString *out, const struct step *step)
{
	label_name(out, step->device->name);
	if (step->count > 1)
		g_string_append_printf(out, " %s x", text_count(step->count).text);
	if (step->io_class != CLASS_SYSCALL && step->io_class != CLASS_UNKNOWN &&
	    step->block_op != BLOCK_FLUSH)
		g_string_append_printf(out, " %s", io_class_name(step->io_class));
	g_string_append_printf(out, " %s", block_op_name(step->block_op));
	if (step->size_bytes && step->count > 1)
		g_string_append_printf(out, ", %s in all", text_bytes(step->size_bytes).text);
	else if (step->size_bytes)
		g_string_append_printf(out, " %s, sector %" PRIu64,
				       text_bytes(step->size_bytes).text, step->place);
	if (step->block_op == BLOCK_WRITE && (step->opf & OPF_PREFLUSH))
		g_string_append(out, ", flush first");
	if (step->block_op == BLOCK_WRITE && (step->opf & OPF_FUA))
		g_string_append(out, ", FUA");
}

static void label_rpc(GString *out, const struct step *step)
{
	g_string_append(out, "NFS ");
	if (step->count > 1)
		g_string_append_printf(out, "%s x ", text_count(step->count).text);
	g_string_append(out, step->procedure);
	if (step->size_bytes && step->count > 1)
		g_string_append_printf(out, ", %s in all", text_bytes(step->size_bytes).text);
	else if (step->size_bytes)
		g_string_append_printf(out, " %s at byte %" PRIu64,
				       text_bytes(step->size_bytes).text, step->place);
}

void label_root(GString *out, const struct tree *tree)
{
	const struct op_call *call = &tree->call;

	if (tree_root(tree)->kind == STEP_REQUEST) {
		label_request(out, tree_root(tree));
		if (tree->path)
			label_name(g_string_append(out, ", for "), tree->path);
		return;
	}
	g_string_append(out, call_name(call->call));
	if (call->async)
		g_string_append_printf(out, " %s", io_op_name(call->op));
	if (tree->path || tree->has_file) {
		g_string_append_c(out, ' ');
		label_file(out, tree->path, tree->file);
	}
	if (call->second_path)
		label_name(g_string_append(out, " to "), call->second_path);
	if (call->op == IO_FAULT && call->offset != OFFSET_UNKNOWN)
		g_string_append_printf(out, ", at byte %" PRIu64, call->offset);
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
	if (step->said)
		g_string_append_printf(out, ", %s: %s",
				       step->device ? "the driver reported" : "the server said",
				       step->said);
	if (step->requeues) {
		g_string_append(out, ", ");
		label_count(out, step->requeues, step->procedure ? "retransmission" : "requeue");
	}
	if (step->incomplete)
		g_string_append(out, ", its end was not seen");
	if (step->unsure)
		g_string_append(out, ", unsure: records were lost or a limit was passed");
}

void label_root_facts(GString *out, const struct tree *tree)
{
	const struct step *root = tree_root(tree);
	int64_t result = tree->call.result;

	g_string_append_printf(out, "id %" PRIu64 ", at ", tree->id);
	label_instant(out, root->start_ns);
	if (tree->process.known) {
		g_string_append(out, ", by ");
		label_actor(out, &tree->process);
		if (tree->tid && tree->tid != tree->process.pid)
			g_string_append_printf(out, ", thread %u", tree->tid);
	}
	if (tree->stuck.ns) {
		g_string_append(out, tree->stuck.unsure ? ", perhaps STUCK " : ", STUCK ");
		label_depth(out, &tree->stuck);
	}
	if (op_call_interrupted(&tree->call))
		g_string_append(out, ", interrupted by a signal");
	label_troubles(out, root,
		       op_call_failed(&tree->call) && result > -4096 ? -result : root->error);
}

void label_root_ahead(GString *out, const struct tree *tree)
{
	label_name(out, tree->ahead_device->name);
	g_string_append_printf(out, " already had %s in ", text_bytes(tree->ahead_bytes).text);
	label_count(out, tree->ahead_count, "bio");
	g_string_append(out, " of others, most of it from ");
	label_actor(out, &tree->ahead);
}

static void label_rest(GString *out, const struct line *line)
{
	const uint64_t counts[] = { line->page_runs, line->requests, line->sleeps };
	static const char *const nouns[] = { "more page run", "more request", "more wait" };
	const char *lead = line->at_least ? "and over " : "and ";

	if (!line->page_runs && !line->requests && !line->sleeps)
		g_string_append(out, "and more than can be kept");
	for (size_t i = 0; i < ARRAY_SIZE(counts); i++) {
		if (!counts[i])
			continue;
		label_count(g_string_append(out, lead), counts[i], nouns[i]);
		lead = " and ";
	}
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
	else if (step->text)
		g_string_append(out, step->text);
	else if (step->kind == STEP_RPC)
		label_rpc(out, step);
	else if (step->kind == STEP_PAGES && step->count > 1)
		g_string_append_printf(out, "%s %s times, %s in all", happenings[step->page_op],
				       text_count(step->count).text,
				       text_bytes(step->size_bytes).text);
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
	if (step->kind == STEP_SLEEP) {
		g_string_append(out, reason_name(step->reason));
		if (step->count > 1)
			g_string_append_printf(out, ", %s times", text_count(step->count).text);
		if (step->function && !strstr(step->text, step->function))
			label_name(g_string_append(out, ", in "), step->function);
		return;
	}
	g_string_append(out, link_name(step->link));
	if (step->merged)
		g_string_append(out, ", merged with a neighbour");
	if (step->foreign)
		g_string_append(out, ", only waited for");
	if (step->owner.known) {
		g_string_append(out, ", counted to ");
		label_actor(out, &step->owner);
	}
	label_troubles(out, step, step->error);
}

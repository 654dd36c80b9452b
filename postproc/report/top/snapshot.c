/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * snapshot.c - copy out of an interval's totals what top shows.
 */
#include "report/top/snapshot.h"

#include "base/text.h"
#include "findings/hang_evidence.h"
#include "findings/labels.h"
#include "findings/sleep_labels.h"

#define UNFOLDED_PROCESSES 12U

static char *title_of(const struct totals *t)
{
	GString *out = g_string_new(NULL);

	label_name(out, *t->info.host ? t->info.host : "An unknown host");
	if (t->info.start_wall_ns)
		g_string_append_printf(out, "  %.19sZ",
				       text_wall_time(t->info.start_wall_ns + t->end_ns).text);
	g_string_append_printf(out, "  %.2fs to %.2fs", t->start_ns / 1e9, t->end_ns / 1e9);
	if (t->filter || (t->info.flags & (CAPTURE_NARROWED | CAPTURE_DEVICE_FILTER)))
		g_string_append(out, "  (filtered)");
	return g_string_free(out, FALSE);
}

static int busier_first(const void *left, const void *right)
{
	const struct device_line *a = left, *b = right;

	return (a->time_ns < b->time_ns) - (a->time_ns > b->time_ns);
}

static void add_device(GArray *lines, const struct device_totals *d)
{
	struct device_line line = { 0 };
	struct histogram all = { 0 };
	GString *name = g_string_new(NULL);

	for (enum block_op op = 0; op < BLOCK_OP_COUNT; op++) {
		line.requests[op] = d->ops[op].count;
		line.bytes[op] = d->ops[op].bytes;
		line.errors += d->ops[op].errors;
		histogram_merge(&all, &d->ops[op].total_ns);
	}
	line.time_ns = all.sum;
	line.p99_ns = histogram_percentile(&all, 990);
	line.longest_ns = all.max;
	histogram_clear(&all);
	label_name(name, d->device.name);
	line.name =
		g_string_free(g_string_append(name, d->device.stacked ? " (stacked)" : ""), FALSE);
	g_array_append_val(lines, line);
}

static char *describe_stuck(const struct op *op)
{
	GString *out = g_string_new(NULL);
	const struct process *process = op->process;

	g_string_printf(out, "%s %s", text_duration(op_stuck(op)->ns).text,
			op->incomplete ? "" : "(ended) ");
	g_string_append(out, op->kind == OP_CALL ? call_name(op->call.call) : op_verb(op));
	if (op->kind != OP_CALL)
		g_string_append(out, op->kind == OP_RPC ? " RPC" : " request");
	if (op_path(op))
		label_name(g_string_append(out, " of "), op_path(op));
	if (process)
		label_process(g_string_append(out, " by "),
			      title_or_comm(process->title, process->comm), process->pid,
			      process->cgroup);
	if (op->kind == OP_CALL && hang_sleep(op))
		label_sleep(g_string_append(out, ", waiting for "), hang_sleep(op), op_path(op));
	else
		label_depth(g_string_append(out, ", "), op_stuck(op));
	return g_string_free(out, FALSE);
}

static void add_views(struct snapshot *s, const struct totals *t)
{
	struct view view;

	for (size_t i = 0; i < t->groups->len; i++) {
		const struct groups *groups = t->groups->pdata[i];

		view = (struct view){ key_infos[groups->by->key].heading,
				      folds_of_groups(t, groups, SIZE_MAX) };
		g_array_append_val(s->views, view);
	}
	view = (struct view){ "Process", folds_of_processes(t, UNFOLDED_PROCESSES, SIZE_MAX) };
	if (io_totals_used(&t->other_processes.io))
		g_array_append_val(view.folds.rows,
				   ((struct fold){ t->other_processes.io, g_strdup("(other)") }));
	g_array_append_val(s->views, view);
	for (size_t i = 0; i < view.folds.rows->len; i++)
		io_totals_add(&s->all, &g_array_index(view.folds.rows, struct fold, i).io);
}

struct snapshot *snapshot_new(const struct totals *t)
{
	struct snapshot *s = g_new(struct snapshot, 1);

	*s = (struct snapshot){
		.length_ns = MAX(t->end_ns - t->start_ns, 1),
		.title = title_of(t),
		.known = t->known,
		.devices = g_array_new(FALSE, FALSE, sizeof(struct device_line)),
		.views = g_array_new(FALSE, FALSE, sizeof(struct view)),
		.stuck = g_ptr_array_new_with_free_func(g_free),
		.stuck_count = t->stuck_count,
	};
	if (!loss_complete(&t->loss)) {
		GString *loss = g_string_new(NULL);

		loss_describe(&t->loss, loss);
		s->loss = g_string_free(loss, FALSE);
	}
	for (size_t i = 0; i < t->device_count; i++)
		add_device(s->devices, t->devices[i]);
	g_array_sort(s->devices, busier_first);
	add_views(s, t);
	for (size_t i = 0; i < t->stuck_calls.count; i++)
		g_ptr_array_add(s->stuck, describe_stuck(t->stuck_calls.ops[i]));
	for (size_t i = 0; i < t->stuck_requests.count; i++)
		g_ptr_array_add(s->stuck, describe_stuck(t->stuck_requests.ops[i]));
	return s;
}

void snapshot_free(struct snapshot *s)
{
	if (!s)
		return;
	for (size_t i = 0; i < s->devices->len; i++)
		g_free(g_array_index(s->devices, struct device_line, i).name);
	for (size_t i = 0; i < s->views->len; i++)
		folds_clear(&g_array_index(s->views, struct view, i).folds);
	g_array_unref(s->devices);
	g_array_unref(s->views);
	g_ptr_array_unref(s->stuck);
	g_free(s->title);
	g_free(s->loss);
	g_free(s);
}

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * data_summary.c - the summary's data_op_totals, data_ops and kineto.
 */
#include "summary/data_summary.h"

#include "base/text.h"
#include "summary/summary_writer.h"

static void write_fields(struct json_writer *w, struct data_fields fields)
{
	for (const struct data_field *f = fields.list; f < fields.list + fields.count; f++) {
		if (f->type == FIELD_BOOLEAN)
			jw_bool(w, f->name, f->number);
		else if (f->type == FIELD_WORD)
			jw_string(w, f->name, f->word);
		else
			jw_uint_if(w, f->name, f->type == FIELD_NUMBER, f->number);
	}
}

static void write_set(struct json_writer *w, const struct data_set *set, const struct known *known)
{
	bool span = set->grouping == BY_SPAN;

	jw_object(w, NULL);
	jw_string(w, "kind", data_kind_name(set->kind));
	jw_string(w, "grouped_by", data_grouping_name(set->grouping));
	jw_string(w, "direction", set->writes ? "write" : "read");
	jw_string(w, "link", link_name(span ? LINK_INFERRED : LINK_EXACT));
	jw_uint(w, "count", set->duration_ns.count);
	jw_uint(w, "omitted", set->duration_ns.count - set->listed->len);
	jw_uint(w, "unsure", set->unsure);
	jw_uint_if(w, "unsynced", set->kind == DATA_CHECKPOINT && set->writes, set->unsynced);
	write_fields(w, data_io_fields(&set->io, known));
	jw_uint_if(w, "storage_overlap_ns", span, set->storage_overlap_ns);
	jw_uint_if(w, "device_overlap_ns", span && data_io_has_devices(&set->io, known),
		   set->device_overlap_ns);
	summary_write_stat(w, "duration_ns", &set->duration_ns);
	jw_object_end(w);
}

static void write_op(struct json_writer *w, const struct data_op *op, const struct known *known)
{
	jw_object(w, NULL);
	jw_one_line(w);
	jw_string(w, "kind", data_kind_name(op->kind));
	jw_name(w, "path", op->grouping == BY_PATH ? op->name : NULL);
	jw_name(w, "span", op->grouping == BY_SPAN ? op->name : NULL);
	jw_uint(w, "pid", op->pid);
	jw_uint(w, "start_ns", op->start_ns);
	jw_uint(w, "duration_ns", op->end_ns - op->start_ns);
	write_fields(w, data_op_fields(op, known));
	jw_object_end(w);
}

static void write_profile(struct json_writer *w, const struct data_ops *ops,
			  const struct known *known)
{
	jw_object(w, "kineto");
	jw_uint(w, "pid", ops->span_totals->pid);
	jw_uint_if(w, "rank", ops->profile->rank >= 0, ops->profile->rank);
	jw_string(w, "start_time", text_wall_time(ops->profile->first_wall_ns).text);
	jw_uint(w, "duration_ns", ops->profile->last_wall_ns - ops->profile->first_wall_ns);
	jw_uint(w, "spans_outside", ops->span_totals->spans_outside);
	jw_object(w, "workers");
	jw_uint(w, "processes", ops->span_totals->workers);
	write_fields(w, data_io_fields(&ops->span_totals->worker_io, known));
	jw_object_end(w);
	jw_object_end(w);
}

void data_summary_write(struct json_writer *w, const struct data_ops *ops,
			const struct known *known)
{
	if (!ops)
		return;

	const struct data_set *end = ops->sets + DATA_SET_COUNT;

	jw_array(w, "data_op_totals");
	for (const struct data_set *set = ops->sets; set < end; set++)
		if (set->duration_ns.count)
			write_set(w, set, known);
	jw_array_end(w);
	jw_array(w, "data_ops");
	for (const struct data_set *set = ops->sets; set < end; set++)
		for (guint i = 0; i < set->listed->len; i++)
			write_op(w, set->listed->pdata[i], known);
	jw_array_end(w);
	if (ops->profile)
		write_profile(w, ops, known);
}

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * data_summary.c - the shapes of the summary's data_op_totals, data_ops and kineto.
 *
 * The figures that the graph gives too are listed in training/data_op.c.
 */
#include "summary/data_summary.h"

#include "base/text.h"

static void describe_figures(struct fields *f, enum sum_rule rule, struct data_fields figures)
{
	for (const struct data_field *d = figures.list; d < figures.list + figures.count; d++) {
		bool known = d->type != FIELD_NULL;

		if (d->type_if_known == FIELD_BOOLEAN)
			field_bool(f, d->name, SUM_SAME, d->number)->known &= known;
		else if (d->type_if_known == FIELD_WORD)
			field_word(f, d->name, d->word);
		else
			field_count(f, d->name, rule, known, d->number);
	}
}

static void describe_set(struct fields *f, const void *source)
{
	const struct data_set *set = source;
	const struct known *known = f->context->known;
	uint64_t count = set->duration_ns.count;
	bool span = set->grouping == BY_SPAN;

	field_word(f, "kind", data_kind_name(set->kind));
	field_word(f, "grouped_by", data_grouping_name(set->grouping));
	field_word(f, "direction", set->writes ? "write" : "read");
	field_word(f, "link", link_name(span ? LINK_INFERRED : LINK_EXACT));
	field_count(f, "count", SUM_ADD, true, count);
	field_count(f, "omitted", SUM_NONE, true, count - (set->listed ? set->listed->len : 0));
	field_count(f, "unsure", SUM_ADD, true, set->unsure);
	field_count(f, "unsynced", SUM_ADD, set->kind == DATA_CHECKPOINT && set->writes,
		    set->unsynced);
	describe_figures(f, SUM_ADD, data_io_fields(&set->io, known));
	field_count(f, "storage_overlap_ns", SUM_ADD, span, set->storage_overlap_ns);
	field_count(f, "device_overlap_ns", SUM_ADD, span && data_io_has_devices(&set->io, known),
		    set->device_overlap_ns);
	field_stat(f, "duration_ns", &set->duration_ns);
}

static const struct shape set_shape = {
	.describe = describe_set,
	.source_size = sizeof(struct data_set),
	.identity = { "kind", "grouped_by", "direction" },
};

static void describe_op(struct fields *f, const void *source)
{
	const struct data_op *op = source;

	f->one_line = true;
	field_word(f, "kind", data_kind_name(op->kind));
	field_name(f, "path", TEXT_REWRITTEN, op->grouping == BY_PATH ? op->name : NULL);
	field_name(f, "span", TEXT_REWRITTEN, op->grouping == BY_SPAN ? op->name : NULL);
	field_count(f, "pid", SUM_SAME, true, op->pid);
	field_count(f, "start_ns", SUM_SAME, true, op->start_ns);
	field_count(f, "duration_ns", SUM_SAME, true, op->end_ns - op->start_ns);
	describe_figures(f, SUM_SAME, data_op_fields(op, f->context->known));
	field_origin(f);
}

static const struct shape op_shape = {
	.describe = describe_op,
	.source_size = sizeof(struct data_op),
	.identity = { "kind", "grouped_by", "direction" },
	.kept = DATA_OPS_LISTED,
};

static void describe_profile(struct fields *f, const struct kineto *profile,
			     const struct span_totals *spans)
{
	field_count(f, "pid", SUM_NONE, true, spans->pid);
	field_count(f, "rank", SUM_NONE, profile->rank >= 0, profile->rank);
	field_word(f, "start_time", text_wall_time(profile->first_wall_ns).text);
	field_count(f, "duration_ns", SUM_NONE, true,
		    profile->last_wall_ns - profile->first_wall_ns);
	field_count(f, "spans_outside", SUM_NONE, true, spans->spans_outside);

	struct fields *workers = field_object(f, "workers", SUM_NONE, true);

	field_count(workers, "processes", SUM_NONE, true, spans->workers);
	describe_figures(workers, SUM_NONE, data_io_fields(&spans->worker_io, f->context->known));
}

void data_summary_describe(struct fields *f, const void *source)
{
	static const struct kineto no_profile;
	static const struct span_totals no_spans;
	const struct data_ops *ops = source;
	bool profiled = ops && ops->profile;
	uint32_t first = f->count;
	struct fields *sets = field_rows(f, "data_op_totals", &set_shape, ops);
	struct fields *listed = field_rows(f, "data_ops", &op_shape, ops);

	describe_profile(field_object(f, "kineto", SUM_NONE, profiled),
			 profiled ? ops->profile : &no_profile,
			 profiled ? ops->span_totals : &no_spans);
	for (uint32_t i = first; i < f->count; i++)
		f->all[i].optional = true;
	for (size_t i = 0; ops && i < DATA_SET_COUNT; i++) {
		const struct data_set *set = &ops->sets[i];

		if (set->duration_ns.count)
			fields_add_source(sets, set);
		for (guint j = 0; j < set->listed->len; j++)
			fields_add_source(listed, set->listed->pdata[j]);
	}
}

void data_summary_write(struct json_writer *w, const struct data_ops *ops,
			const struct known *known)
{
	static const struct shape shape = { .describe = data_summary_describe };

	fields_write_source(w, &shape, ops, &(struct field_context){ .known = known });
}

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * op_json.c - the parts of an operation that have one form in every JSON output.
 */
#include "summary/op_json.h"

#include "base/alloc.h"
#include "summary/shapes.h"

void op_json_process(struct json_writer *w, const struct process *process)
{
	jw_uint_if(w, "pid", process, process ? process->pid : 0);
	jw_name(w, "comm", process && *process->comm ? process->comm : NULL);
}

void op_json_breakdown(struct json_writer *w, const uint64_t *breakdown_ns)
{
	jw_object(w, "breakdown_ns");
	jw_one_line(w);
	for (int part = 0; part < PART_COUNT; part++)
		jw_uint(w, part_name(part), breakdown_ns[part]);
	jw_object_end(w);
}

void op_json_waits(struct json_writer *w, const struct op_call *call, uint32_t known_reasons)
{
	struct fields *f = xcalloc(1, sizeof(*f));

	shapes_describe_waits(f, &call->timing, UINT32_MAX);
	shapes_describe_reasons(f, known_reasons, call->timing.reasons_ns);
	shapes_describe_sleeps(f, call->timing.sleeps, call->timing.sleep_count);
	fields_write(w, f, NULL);
	fields_free(f);
}

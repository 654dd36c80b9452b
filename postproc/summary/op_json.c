/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * op_json.c - the parts of an operation that have one form in every JSON output.
 */
#include "summary/op_json.h"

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

static void write_wait(struct json_writer *w, const struct op_wait *wait)
{
	jw_object(w, NULL);
	jw_one_line(w);
	jw_string(w, "part", part_name(wait->part));
	jw_name(w, "device", wait->device->name);
	jw_string(w, "op", block_op_name(wait->op));
	jw_uint(w, "sector", wait->sector);
	jw_uint(w, "size_bytes", wait->size_bytes);
	jw_uint(w, "errno", wait->error);
	jw_uint_if(w, "queued_at_ns", wait->queue_ns != TIME_UNKNOWN, wait->queue_ns);
	jw_uint_if(w, "issued_at_ns", wait->issue_ns != TIME_UNKNOWN, wait->issue_ns);
	jw_uint_if(w, "completed_at_ns", wait->complete_ns != TIME_UNKNOWN, wait->complete_ns);
	jw_string(w, "link", link_name(wait->link));
	jw_bool(w, "caused", wait->caused);
	op_json_process(w, wait->process);
	jw_uint_if(w, "behind_pid", wait->ahead_process,
		   wait->ahead_process ? wait->ahead_process->pid : 0);
	jw_object_end(w);
}

void op_json_waits(struct json_writer *w, const struct op_call *call, uint32_t limit)
{
	uint32_t shown = MIN(call->wait_count, limit);

	jw_array(w, "waits");
	for (uint32_t i = 0; i < shown; i++)
		write_wait(w, &call->waits[i]);
	jw_array_end(w);
	jw_uint(w, "waits_omitted", call->wait_count - shown + (uint64_t)call->waits_omitted);
}

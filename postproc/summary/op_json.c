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

static void write_bio_wait(struct json_writer *w, const struct wait *wait)
{
	jw_object(w, NULL);
	jw_one_line(w);
	jw_string(w, "part", part_name(reason_part(wait->reason)));
	jw_name(w, "device", wait->bio.device->name);
	jw_string(w, "op", block_op_name(wait->bio.op));
	jw_uint(w, "sector", wait->bio.sector);
	jw_uint(w, "size_bytes", wait->bio.size_bytes);
	jw_uint(w, "errno", wait->bio.error);
	jw_uint(w, "queued_at_ns", wait->time.start);
	jw_uint(w, "issued_at_ns", wait->bio.issue_ns);
	jw_uint(w, "completed_at_ns", wait->time.end);
	jw_string(w, "link", link_name(wait->link));
	jw_bool(w, "caused", !wait->foreign);
	op_json_process(w, wait->bio.owner);
	jw_uint_if(w, "behind_pid", wait->holder,
		   wait->holder ? wait->holder->pid : 0);
	jw_object_end(w);
}

void op_json_waits(struct json_writer *w, const struct op_call *call, uint32_t limit)
{
	uint32_t shown = MIN(call->timing.wait_count, limit);

	jw_array(w, "waits");
	for (uint32_t i = 0; i < shown; i++)
		switch (call->timing.waits[i].kind) {
case WAIT_BIO:
write_bio_wait(w, &call->timing.waits[i]);
break;
case WAIT_PLAIN:
break;
}
	jw_array_end(w);
	jw_uint(w, "waits_omitted", call->timing.wait_count - shown + (uint64_t)call->timing.waits_omitted);
}

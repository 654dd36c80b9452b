/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * call.c - what a call in flight covers, and what it has missed.
 */
#include "join/task/call.h"

struct extent call_bytes(const struct call_state *call)
{
	const struct op_call *c = &call->op.call;

	if (c->offset == OFFSET_UNKNOWN || (c->op == IO_WRITE && (c->mode & MODE_APPEND)))
		return EXTENT_ALL;
	return extent_of(c->offset, c->size_bytes);
}

bool call_syncs_device(const struct call_state *call, uint32_t dev)
{
	enum sync_scope scope = call_infos[call->op.call.call].syncs;

	return scope == SYNCS_ALL ||
	       (scope == SYNCS_FILE_SYSTEM && call->op.file && call->op.file->id.dev == dev);
}

void call_add_miss(struct call_state *call, struct extent bytes)
{
	if (call->op.call.op == IO_READ &&
	    !stretches_add(&call->misses, bytes, ~0U, call->waits.room))
		call->op.unsure = call->first->waits.overflowed = true;
}

void call_end_pause(struct call_state *call, uint64_t now_ns)
{
	if (!call->pause.end)
		return;
	call->pause.end = MIN(call->pause.end, now_ns);
	call_add_wait(call, &(struct wait){ .time = call->pause, .reason = REASON_DIRTY_LIMIT });
	call->pause.end = 0;
}

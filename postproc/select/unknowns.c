/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * unknowns.c - add up the bytes written that have no owner, and the bytes read that have no source.
 */
#include "select/unknowns.h"

#include "base/text.h"

static uint64_t ownerless_bytes(const struct op *op, const struct filter *filter)
{
	uint64_t bytes = 0;

	if (op->kind == OP_RPC && op->rpc.io_class == CLASS_UNKNOWN)
		return op->rpc.reply.done_bytes;
	for (uint32_t i = 0; op->kind == OP_BLOCK && op->block.bottom && i < op->block.share_count;
	     i++) {
		const struct op_share *share = &op->block.shares[i];

		if (share->io_class == CLASS_UNKNOWN && share->file &&
		    (!filter || filter_keeps_file(filter, share->file)))
			bytes += share->size_bytes;
	}
	return bytes;
}

void unknowns_note(struct unknowns *u, const struct op *op, const struct filter *filter,
		   const struct op *kept)
{
	/* A filter on threads drops what has no owner, though it may be just theirs. */
	if (filter && filter_chooses_threads(filter_settings(filter)))
		u->ownerless_bytes +=
			filter_keeps_time(filter, op->end_ns) ? ownerless_bytes(op, filter) : 0;
	else if (kept)
		u->ownerless_bytes += ownerless_bytes(kept, NULL);
	if (kept && kept->kind == OP_CALL && kept->call.op == IO_READ && !kept->call.pseudo &&
	    kept->call.cache_hit_bytes == BYTES_UNKNOWN && (u->lacks & LACKS_READAHEAD_HISTORY))
		u->hit_bytes += op_call_bytes(&kept->call);
}

void unknowns_describe(const struct unknowns *u, GString *text)
{
	if (u->ownerless_bytes)
		g_string_append_printf(text, ", it is unknown who dirtied %s that were written",
				       text_bytes(u->ownerless_bytes).text);
	if (u->hit_bytes)
		g_string_append_printf(text,
				       ", it is unknown how %s that were read came to be cached",
				       text_bytes(u->hit_bytes).text);
}

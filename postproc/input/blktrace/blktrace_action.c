/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * blktrace_action.c - translate action codes, categories and payloads.
 */
#include "input/blktrace/blktrace_action.h"

#define FIRST_V8_CATEGORY 16

#define SPLIT_BYTES 8U /* the sector at which the rest starts */

/* Those left out are sleeps, plugs, bounces and drivers' data. */
static const uint8_t kinds[BLK_CODE_COUNT] = {
	[BLK_CODE_QUEUE] = EVENT_BIO_QUEUE,       [BLK_CODE_BACK_MERGE] = EVENT_BIO_MERGE,
	[BLK_CODE_FRONT_MERGE] = EVENT_BIO_MERGE, [BLK_CODE_GET] = EVENT_RQ_GET,
	[BLK_CODE_REQUEUE] = EVENT_RQ_REQUEUE,    [BLK_CODE_ISSUE] = EVENT_RQ_ISSUE,
	[BLK_CODE_COMPLETE] = EVENT_RQ_COMPLETE,  [BLK_CODE_INSERT] = EVENT_RQ_INSERT,
	[BLK_CODE_SPLIT] = EVENT_BIO_SPLIT,       [BLK_CODE_REMAP] = EVENT_BIO_REMAP,
};

static uint32_t operation(const struct blk_record *r)
{
	/* REQ_OP_* of zone append, reset, reset all, finish, open and close, and write zeroes */
	static const uint8_t v8_operations[] = { 7, 15, 17, 13, 10, 11, 9 };

	if (!(r->action & (BLK_DISCARD | BLK_FLUSH | ~0ULL << 32)))
		return r->action & BLK_WRITE ? OPF_WRITE : OPF_READ;
	for (unsigned i = 0; r->action >> 32 && i < sizeof(v8_operations); i++)
		if (r->action & BLK_CATEGORY(FIRST_V8_CATEGORY + i))
			return v8_operations[i];
	if (r->action & BLK_DISCARD)
		return OPF_DISCARD;
	if (r->action & BLK_WRITE)
		return OPF_WRITE;
	/* The kernel files everything that is not a write under reads. */
	return r->action & BLK_FLUSH && !r->bytes ? OPF_FLUSH : OPF_READ;
}

static uint32_t normal_opf(const struct blk_record *r)
{
	return operation(r) | (r->action & BLK_SYNC ? OPF_SYNC : 0) |
	       (r->action & BLK_META ? OPF_META : 0) | (r->action & BLK_FUA ? OPF_FUA : 0) |
	       (r->action & BLK_FLUSH ? OPF_PREFLUSH : 0) |
	       (r->action & BLK_AHEAD ? OPF_RAHEAD : 0);
}

enum event_kind blk_action_kind(const struct blk_record *r, struct loss *loss)
{
	unsigned code = r->action & 0xff;

	if (!code || code >= BLK_CODE_COUNT ||
	    (code == BLK_CODE_REMAP && r->payload_bytes < BLK_REMAP_BYTES)) {
		loss->counts[LOSS_UNKNOWN_RECORDS]++;
		return BLK_NO_EVENT;
	}
	return r->action & BLK_PASSTHROUGH ? BLK_NO_EVENT : kinds[code];
}

void blk_action_from(const struct blk_record *r, enum event_kind kind, struct blk_action *out)
{
	unsigned code = r->action & 0xff;

	out->sector =
		!r->bytes && (r->action & BLK_FLUSH || r->sector == UINT64_MAX) ? 0 : r->sector;
	out->size_bytes = r->bytes;
	out->pid = code == BLK_CODE_QUEUE || code == BLK_CODE_REMAP ? r->pid : 0;
	out->detail = code == BLK_CODE_FRONT_MERGE;
	out->opf = normal_opf(r);
	out->kind = kind;
	if (code == BLK_CODE_COMPLETE) {
		out->detail = r->error > INT16_MAX ? UINT16_MAX + 1 - r->error : r->error;
	} else if (code == BLK_CODE_REMAP) {
		out->detail = load_u32(r->payload, ORDER_BIG);
		out->from_sector = load_u64(r->payload + 8, ORDER_BIG);
	} else if (code == BLK_CODE_SPLIT && r->payload_bytes >= SPLIT_BYTES) {
		/* Some kernels give the size of the whole bio, and some that of the front piece. */
		uint64_t sectors = load_u64(r->payload, ORDER_BIG) - r->sector;

		if (sectors && sectors < r->bytes / SECTOR_BYTES)
			out->size_bytes = sectors * SECTOR_BYTES;
	}
}

void blk_action_to_event(const struct blk_action *action, struct event *ev)
{
	ev->kind = action->kind;
	ev->tid = ev->pid = action->pid;
	ev->block = (struct block_event){
		.sector = action->sector,
		.size_bytes = action->size_bytes,
		.opf = action->opf,
	};
	if (action->kind == EVENT_RQ_COMPLETE) {
		ev->block.complete.done_bytes = action->size_bytes;
		ev->block.complete.error = action->detail;
	} else if (action->kind == EVENT_BIO_REMAP) {
		ev->block.from.dev = action->detail;
		ev->block.from.sector = action->from_sector;
	} else if (action->kind == EVENT_BIO_MERGE) {
		ev->block.front = action->detail;
	}
}

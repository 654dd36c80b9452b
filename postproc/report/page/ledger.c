/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * ledger.c - enter each call, request and RPC in the page's cubes.
 */
#include "report/page/ledger.h"

#include <math.h>

#define FINE_COLUMNS 300U /* more than a chart shows */
#define SHARES_COMPARED 64U

#define each_cube(c, l) for (struct cube * (c) = (l)->cubes; (c) < (l)->cubes + LEDGER_CUBES; (c)++)

void ledger_init(struct ledger *l, struct subjects *subjects, struct extent window)
{
	const unsigned who = 1 << DIM_PROCESS | 1 << DIM_GROUP,
		       where = 1 << DIM_FILE | 1 << DIM_MOUNT;
	const unsigned dimensions[LEDGER_CUBES] = { 0, who, where, who | where };

	l->subjects = subjects;
	l->stop_ns = window.end;
	for (size_t i = 0; i < LEDGER_CUBES; i++)
		cube_init(&l->cubes[i], dimensions[i], window.start);
}

/* What one operation, or one share of it, adds. */
struct entry {
	struct address address;
	struct extent time; /* in which it worked */
	bool counted;       /* it ended in the window */
	bool overhead;      /* its bytes are no file's data */
	struct figures at_end, spread;
	uint64_t weights[WEIGHT_COUNT];
};

static void begin(struct entry *e, struct tags tags, const struct op *op, bool late)
{
	*e = (struct entry){ .address.tags = tags,
			     .time = { op->start_ns, op->end_ns },
			     .counted = !op->incomplete && !late };
}

static void put_latency(struct entry *e, uint64_t ns)
{
	/* The nudge keeps an exact power of ten out of the bin below it. */
	double decades = log10(MAX(ns, FIRST_BIN_NS) / (double)FIRST_BIN_NS);

	figures_put(&e->at_end, MEASURE_BINS + MIN(decades * BINS_PER_DECADE + 1e-9, BIN_COUNT - 1),
		    1);
	figures_put(&e->at_end, MEASURE_LONGEST, ns);
}

static void put_bytes(struct entry *e, uint64_t bytes)
{
	figures_put(&e->at_end, MEASURE_BYTES, bytes);
	figures_put(&e->spread, MEASURE_MOVING, bytes);
}

static void post(struct ledger *l, const struct entry *e, bool late)
{
	each_cube (c, l) {
		if (!late)
			cube_add(c, e->address, e->time.end, &e->at_end);
		cube_spread(c, e->address, e->time, l->stop_ns, e->counted, &e->spread);
	}
	for (enum dimension d = 0; d < DIM_COUNT; d++) {
		uint64_t *weights = subjects_at(l->subjects, d, e->address.tags.of[d])->weights;

		if (d == DIM_FILE && e->overhead)
			weights[WEIGHT_JOURNAL] += e->weights[WEIGHT_JOURNAL];
		else
			weights_add(weights, e->weights);
	}
}

/* The end of an unsure one may only have been lost. */
static void put_call_time(struct entry *e, const struct op *op)
{
	const uint64_t *reasons_ns = op->call.timing.reasons_ns;

	figures_put(&e->at_end, op->incomplete ? MEASURE_UNFINISHED : MEASURE_OPS, 1);
	if (op->incomplete && op->unsure)
		return;
	for (enum reason reason = 0; reason < REASON_COUNT; reason++) {
		figures_put(&e->at_end, MEASURE_REASONS + reason,
			    op->incomplete ? 0 : reasons_ns[reason]);
		figures_put(&e->spread, MEASURE_PASSING + reason, reasons_ns[reason]);
	}
	e->weights[WEIGHT_CALLS] = 1;
	e->weights[WEIGHT_SYNCS] = op->call.op == IO_SYNC;
	e->weights[WEIGHT_TIME] = e->weights[WEIGHT_LONGEST] = extent_size(e->time);
	if (op->incomplete)
		return;
	e->weights[WEIGHT_ERRORS] = op_call_failed(&op->call);
	figures_put(&e->at_end, MEASURE_ERRORS, e->weights[WEIGHT_ERRORS]);
	put_latency(e, extent_size(e->time));
}

static void add_call(struct ledger *l, struct entry *e, const struct op *op, bool late)
{
	const struct op_call *call = &op->call;
	uint64_t bytes = op_call_bytes(call);

	if (!call->second_half)
		put_call_time(e, op);
	put_bytes(e, bytes);
	e->weights[call->op == IO_READ ? WEIGHT_READ : WEIGHT_WRITTEN] = bytes;
	if (bytes && call->op == IO_READ && call->cache_hit_bytes == BYTES_UNKNOWN)
		figures_put(&e->at_end, MEASURE_UNSEEN, bytes);
	else if (bytes && call->op == IO_READ)
		figures_put(&e->at_end, MEASURE_HIT,
			    call->cache_hit_bytes - call->prefetched_bytes);
	if (bytes && call->offset != OFFSET_UNKNOWN && !late)
		offsets_add(&l->of_calls, e->address.tags, op->end_ns,
			    extent_of(call->offset, bytes));
}

static void put_transfer(struct entry *e, enum direction direction, uint64_t bytes, bool errors)
{
	put_bytes(e, bytes);
	figures_put(&e->at_end, MEASURE_ERRORS, errors);
	if (direction != DIRECTION_NONE)
		e->weights[direction == DIRECTION_READ ? WEIGHT_FROM_DISK : WEIGHT_TO_DISK] = bytes;
}

static void add_rpc(struct entry *e, const struct op *op)
{
	const struct rpc_reply *reply = &op->rpc.reply;
	uint64_t ns = extent_size(e->time);

	figures_put(&e->at_end, op->incomplete ? MEASURE_UNFINISHED : MEASURE_OPS, 1);
	if (op->incomplete)
		return;
	put_transfer(e, op->rpc.direction, reply->done_bytes, reply->status != 0);
	figures_put(&e->at_end, MEASURE_NS, ns);
	figures_put(&e->at_end, MEASURE_QUEUED, MIN(reply->backlog_ns, ns));
	figures_put(&e->at_end, MEASURE_RESENT, op_rpc_retransmissions(&op->rpc));
	put_latency(e, MIN(reply->round_trip_ns, ns));
}

/* Its bytes move from its issue on. Without its queue event, its latency is unknown. */
static void add_share(struct entry *e, const struct op *op, const struct op_share *share)
{
	const struct op_block *block = &op->block;
	uint64_t queue_ns = block->stage_ns[STAGE_QUEUE], issue_ns = block->stage_ns[STAGE_ISSUE];
	uint64_t bytes = share ? share->size_bytes : block->done_bytes;
	enum io_class io_class = share ? share->io_class : CLASS_UNKNOWN;

	figures_put(&e->at_end, op->incomplete ? MEASURE_UNFINISHED : MEASURE_OPS, 1);
	put_transfer(e, block->bottom ? block_op_direction(block->op) : DIRECTION_NONE, bytes,
		     block->error && !op->incomplete);
	e->overhead = io_class == CLASS_JOURNAL || io_class == CLASS_METADATA;
	e->weights[WEIGHT_JOURNAL] = block->bottom && io_class == CLASS_JOURNAL ? bytes : 0;
	if (op->incomplete) {
		e->spread.count = 0;
		return;
	}
	if (issue_ns <= op->end_ns)
		e->time.start = issue_ns;
	if (queue_ns > op->end_ns)
		return;
	figures_put(&e->at_end, MEASURE_NS, op->end_ns - queue_ns);
	if (queue_ns <= issue_ns && issue_ns <= op->end_ns)
		figures_put(&e->at_end, MEASURE_QUEUED, issue_ns - queue_ns);
	put_latency(e, op->end_ns - queue_ns);
}

/* The sets of dimensions in which two shares are alike, as a bit for each. */
static uint16_t likeness(const struct tags *a, const struct tags *b)
{
	uint16_t sets = 1;

	for (enum dimension d = 0; d < OWNER_DIMENSIONS; d++)
		if (a->of[d] == b->of[d])
			sets |= sets << (1U << d);
	return sets;
}

static struct tags add_request(struct ledger *l, const struct op *op, bool late)
{
	const struct op_block *block = &op->block;
	struct tags earlier[SHARES_COMPARED];
	size_t count = 0;
	uint32_t i = 0;

	do {
		const struct op_share *share = block->share_count ? &block->shares[i] : NULL;
		struct entry e;

		begin(&e, subjects_tag(l->subjects, op, share), op, late);
		for (size_t n = 0; n < count; n++)
			e.address.repeats |= likeness(&earlier[n], &e.address.tags);
		if (e.address.repeats != UINT16_MAX) {
			count += count < SHARES_COMPARED;
			earlier[count - 1] = e.address.tags;
		}
		add_share(&e, op, share);
		post(l, &e, late);
	} while (++i < block->share_count);
	if (block->done_bytes && block_op_transfers(block->op) && !late)
		offsets_add(&l->of_requests, earlier[0], op->end_ns,
			    extent_of(block->sector * SECTOR_BYTES, block->done_bytes));
	return earlier[0];
}

struct tags ledger_add(struct ledger *l, const struct op *op, bool late)
{
	struct entry e;

	if (op->kind == OP_BLOCK)
		return add_request(l, op, late);
	begin(&e, subjects_tag(l->subjects, op, NULL), op, late);
	if (op->kind == OP_CALL)
		add_call(l, &e, op, late);
	else
		add_rpc(&e, op);
	post(l, &e, late);
	return e.address.tags;
}

void ledger_move(struct ledger *l)
{
	each_cube (c, l)
		cube_move(c, l->subjects);
	offsets_move(&l->of_calls, l->subjects);
	offsets_move(&l->of_requests, l->subjects);
}

bool ledger_needs(const struct ledger *l, const struct cube *c)
{
	for (const struct cube *other = c + 1; other < l->cubes + LEDGER_CUBES; other++)
		if (other->cells && other->column_ns <= c->column_ns &&
		    !(c->dimensions & ~other->dimensions))
			return false;
	return c->cells != NULL;
}

size_t ledger_bytes(const struct ledger *l)
{
	size_t sum = 0;

	for (const struct cube *c = l->cubes; c < l->cubes + LEDGER_CUBES; c++)
		sum += ledger_needs(l, c) ? cube_bytes(c) : 0;
	return sum;
}

/*
 * Columns that no chart would show go first, from all cubes alike, so that one may serve for all.
 * To give a cube up is a greater loss than to halve one.
 */
static size_t excess(const struct ledger *l, const struct cube *c)
{
	if (c->cells && c->column_count > FINE_COLUMNS)
		return SIZE_MAX / 2 + c->column_count;
	return ledger_needs(l, c) ? cube_bytes(c) / (c->column_count > 1 ? 1 : 4) : 0;
}

bool ledger_fit(struct ledger *l, uint64_t now_ns, size_t bytes, size_t fewest_columns)
{
	each_cube (c, l)
		cube_reach(c, MIN(now_ns, l->stop_ns - 1));
	while (ledger_bytes(l) > bytes) {
		struct cube *worst = l->cubes;

		each_cube (c, l)
			if (excess(l, c) > excess(l, worst))
				worst = c;
		if (worst->column_count / 2 < fewest_columns)
			return false;
		cube_shrink(worst);
	}
	return true;
}

void ledger_clear(struct ledger *l)
{
	each_cube (c, l)
		cube_clear(c);
}

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * hangs.c - look at the old calls now and then, and judge each long operation at its end.
 *
 * Nothing changes between two events, so a look just before one is true of all the silence before
 * it. A call's place is the one that it had in most of that time, by a weighted majority vote.
 */
#include "join/hangs.h"

#include "join/block/request_result.h"

#define OLD_NS (STUCK_NS / 2)
#define LOOK_EVERY_NS (STUCK_NS / 4)

static struct core *core_of(const struct hangs *h)
{
	return h->block->core;
}

static bool is_old(const struct call_state *call, uint64_t now_ns)
{
	return now_ns - call->op.start_ns >= OLD_NS;
}

static enum depth depth_of(struct block_place place)
{
	return place.issued ? DEPTH_DRIVER : DEPTH_BLOCK;
}

static void sight_wait(void *context, struct call_state *half, const struct wait *wait,
		       struct block_place place)
{
	struct call_state *call = half->first;
	uint64_t now_ns = ((const struct hangs *)context)->looked_ns;
	uint64_t io_ns = now_ns - MAX(wait->time.start, call->op.start_ns);

	if (is_old(call, now_ns) && (!call->sighting.device || io_ns > call->sighting.io_ns))
		call->sighting = (struct stuck){ 0, io_ns, place.lowest, depth_of(place), false };
}

static void vote(struct call_state *call, uint64_t weight_ns)
{
	struct stuck *place = &call->op.call.stuck;
	const struct stuck *seen = &call->sighting;

	place->io_ns = MAX(place->io_ns, seen->io_ns);
	if (place->depth == seen->depth && place->device == seen->device) {
		call->lead_ns += weight_ns;
	} else if (weight_ns <= call->lead_ns) {
		call->lead_ns -= weight_ns;
	} else {
		call->lead_ns = weight_ns - call->lead_ns;
		place->depth = seen->depth;
		place->device = seen->device;
	}
}

void hangs_look(struct hangs *h, uint64_t now_ns)
{
	const struct list *calls = &h->block->tasks->calls, *young = calls->next;
	uint64_t last_ns = h->looked_ns;

	h->looked_ns = now_ns = MAX(now_ns, MAX(last_ns, core_of(h)->now_ns));
	/* At the same times, wherever a pass began. */
	h->due_ns = add_capped(now_ns - now_ns % LOOK_EVERY_NS, LOOK_EVERY_NS);
	for (; young != calls; young = young->next) {
		struct call_state *call = container_of(young, struct call_state, age);

		if (!is_old(call, now_ns))
			break;
		call->sighting = (struct stuck){ .depth = DEPTH_SYSCALL };
		if (call->queue && call->queue->started)
			call->sighting.depth = DEPTH_JOURNAL;
		else if (call->pause.end > last_ns)
			call->sighting.depth = DEPTH_PAGE;
	}
	if (young != calls->next)
		block_visit_waits(h->block, sight_wait, h);
	for (const struct list *node = calls->next; node != young; node = node->next) {
		struct call_state *call = container_of(node, struct call_state, age);

		if (!call->op.unsure)
			vote(call, now_ns - MAX(last_ns, call->op.start_ns));
	}
}

static void charge(void *context, struct call_state *call, const struct wait *wait,
		   struct block_place place)
{
	struct wait so_far = *wait;

	if (!place.issued)
		so_far.bio.issue_ns = so_far.bio.disk_ns = so_far.time.end;
	if (!core_lost_since(context, wait->time.start))
		call_add_wait(call, &so_far);
}

void hangs_on_gap(struct hangs *h)
{
	const struct core *core = core_of(h);
	struct extent clean = { core->trusted_from_ns, core->now_ns };

	if (extent_size(clean) < STUCK_NS)
		return;
	h->stretches[h->stretch_count++ % HANGS_STRETCHES] = clean;
	block_visit_waits(h->block, charge, core_of(h));
}

void hangs_on_watermark(struct hangs *h, uint64_t time_ns)
{
	if (time_ns <= h->sweeps_ns[0])
		return;
	if (!h->sweeps_in_silence)
		h->silence_ns = core_of(h)->now_ns;
	h->sweeps_in_silence |= h->sweeps_ns[1] > core_of(h)->now_ns;
	h->sweeps_ns[1] = h->sweeps_ns[0];
	h->sweeps_ns[0] = time_ns;
}

/*
 * Release 1.0.0 sent its last watermark after removing the probes, which can take seconds. Where
 * watermarks come even in silence, a long wait for the last one was therefore not watched.
 */
static uint64_t watched_until(const struct hangs *h, uint64_t end_ns)
{
	if (!h->sweeps_in_silence || end_ns - h->sweeps_ns[1] < OLD_NS)
		return end_ns;
	core_rest_on(core_of(h), h->silence_ns);
	return MAX(h->sweeps_ns[1], core_of(h)->now_ns);
}

void hangs_on_end(struct hangs *h, uint64_t end_ns)
{
	h->watched_until_ns = watched_until(h, end_ns);
	h->ending = true;
	core_of(h)->now_ns = end_ns;
	hangs_look(h, end_ns);
	block_visit_waits(h->block, charge, core_of(h));
}

/* How long it ran before its end or the first gap, if that makes it stuck; and otherwise 0. */
static uint64_t stuck_ns(const struct hangs *h, const struct op *op)
{
	uint64_t until_ns = core_lost_since(core_of(h), op->start_ns) ? op->start_ns : op->end_ns;

	for (size_t i = 0; i < MIN(h->stretch_count, HANGS_STRETCHES); i++) {
		if (op->start_ns >= h->stretches[i].start && op->start_ns < h->stretches[i].end)
			until_ns = MIN(op->end_ns, h->stretches[i].end);
	}
	if (h->ending)
		until_ns = MAX(MIN(until_ns, h->watched_until_ns), op->start_ns);
	return until_ns - op->start_ns >= STUCK_NS ? until_ns - op->start_ns : 0;
}

/* Whether it may only be waiting for a file lock, a pipe, a socket or the other end of a FIFO. */
static bool may_be_idle(const struct op *op)
{
	const struct op_call *call = &op->call;
	const struct wait *sleep = timing_main_sleep(&call->timing);

	if (call->stuck.depth != DEPTH_SYSCALL)
		return false;
	if (sleep && sleep->reason != REASON_UNEXPLAINED)
		return sleep->sleep.obstacle == OBSTACLE_FILE_LOCK;
	return call_infos[call->call].may_wait_for_peer || (call->op == IO_OPEN && op->incomplete);
}

static void judge_call(const struct hangs *h, struct op *op)
{
	struct op_call *call = &op->call;
	const struct device_state *device;

	if (call->second_half || op_is_pseudo(op) || call_infos[call->call].takes_file_lock ||
	    may_be_idle(op))
		return;
	call->stuck.ns = stuck_ns(h, op);
	call->stuck.unsure = op->incomplete && call->async && call->stuck.depth == DEPTH_SYSCALL;
	for (uint32_t i = 0; i < call->timing.wait_count; i++) {
		struct extent time = { op->start_ns, op->end_ns };

		call->stuck.io_ns =
			MAX(call->stuck.io_ns,
			    extent_size(extent_common(call->timing.waits[i].time, time)));
	}
	device = op->file ? device_find(&h->block->devices, op->file->id.dev) : NULL;
	if (!call->stuck.device && device)
		call->stuck.device = &device->pub;
}

static uint64_t *newest_ended(struct hangs *h, const struct device *device)
{
	while (h->newest_ended.count <= device->index)
		*vec_push(&h->newest_ended, uint64_t) = 0;
	return vec_at(&h->newest_ended, uint64_t, device->index);
}

static void judge_request(struct hangs *h, struct op *op)
{
	const struct op_block *block = &op->block;
	uint64_t issue_ns = block->stage_ns[STAGE_ISSUE],
		 newest_ns = *newest_ended(h, block->device);
	bool issued = issue_ns != TIME_UNKNOWN, overtaken = newest_ns > op->start_ns + 1;
	bool may_drop = core_of(h)->lacks & LACKS_RECORD_COUNTS;
	bool takes_bios = container_of(block->device, struct device_state, pub)->bio_based &&
			  !block->device->stacked;
	struct stuck stuck = { .ns = stuck_ns(h, op),
			       .device = block->device,
			       .depth = DEPTH_BLOCK };

	stuck.io_ns = stuck.ns;
	if (issued ? op->end_ns - issue_ns >= issue_ns - op->start_ns : takes_bios)
		stuck.depth = DEPTH_DRIVER;
	/* Some inputs drop records without a sign, and some drivers announce no completions. */
	if (op->incomplete && overtaken)
		stuck.unsure = !issued || may_drop;
	else if (op->incomplete)
		stuck.unsure = !newest_ns && (takes_bios || (block->bio_based && may_drop));
	op->block.stuck = stuck;
}

static __attribute__((noinline)) void pass_long(struct hangs *h, const struct op *op,
						op_consumer *consume, void *context)
{
	struct op judged = *op;

	/* A call that is given up before the capture's end has been seen to be over. */
	if (op->kind == OP_CALL && (!op->incomplete || h->ending))
		judge_call(h, &judged);
	else if (op->kind == OP_BLOCK)
		judge_request(h, &judged);
	consume(context, &judged);
}

void hangs_pass(struct hangs *h, const struct op *op, op_consumer *consume, void *context)
{
	if (op->kind == OP_BLOCK && !op->incomplete) {
		uint64_t *newest_ns = newest_ended(h, op->block.device);

		*newest_ns = MAX(*newest_ns, op->start_ns + 1);
	}
	if (op->end_ns - op->start_ns < STUCK_NS)
		consume(context, op);
	else
		pass_long(h, op, consume, context);
}

struct viewer {
	struct hangs *hangs;
	uint64_t now_ns;
	op_consumer *visit;
	void *context;
};

static void show_request(void *context, const struct op *op, struct block_place place)
{
	const struct viewer *v = context;
	struct op shown = *op;

	(void)place;
	shown.end_ns = MAX(v->now_ns, op->start_ns);
	judge_request(v->hangs, &shown);
	if (!op->unsure && op_stuck(&shown))
		v->visit(v->context, &shown);
}

void hangs_visit(struct hangs *h, uint64_t now_ns, op_consumer *visit, void *context)
{
	hangs_look(h, now_ns);
	list_each (node, &h->block->tasks->calls) {
		const struct call_state *call = container_of(node, struct call_state, age);
		struct op op = call->op;

		if (add_capped(op.start_ns, STUCK_NS) > now_ns)
			break;
		op.end_ns = now_ns;
		op.incomplete = true;
		op.call.pseudo =
			op.file ? op.file->fs == FS_PSEUDO : fs_path_is_pseudo(op.call.path);
		op.call.timing = (struct timing){ .sleeps = call->waits.absence.items,
						  .sleep_count = call->waits.absence.count };
		if (op.call.timing.sleep_count)
			op.call.timing.reasons_ns[op.call.timing.sleeps->reason] =
				now_ns - op.start_ns;
		judge_call(h, &op);
		if (!op.unsure && op_stuck(&op) && call_goes_on(call))
			visit(context, &op);
	}
	if (block_oldest_ns(h->block) <= now_ns - MIN(now_ns, STUCK_NS))
		block_visit_requests(h->block, show_request,
				     &(struct viewer){ h, now_ns, visit, context });
}

void hangs_clear(struct hangs *h)
{
	vec_free(&h->newest_ended);
}

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * hang_evidence.c - count stuck calls and requests, and keep the longest of each.
 */
#include "findings/hang_evidence.h"

#include <stdlib.h>

#include "base/alloc.h"

#define FEW_REQUESTS 32U

static void free_hang(void *pointer)
{
	struct hang *hang = pointer;

	if (!hang)
		return;
	op_copy_clear(&hang->calls.longest);
	op_copy_clear(&hang->requests.longest);
	free(hang);
}

void hang_evidence_init(struct hangs_seen *seen)
{
	seen->by_device = g_ptr_array_new_with_free_func(free_hang);
}

static struct hang *hang_on(struct hangs_seen *seen, const struct device *device)
{
	size_t index = device ? device->index + 1 : 0;

	if (index >= seen->by_device->len)
		g_ptr_array_set_size(seen->by_device, index + 1);
	if (!seen->by_device->pdata[index]) {
		struct hang *hang = seen->by_device->pdata[index] = xcalloc(1, sizeof(*hang));

		hang->device = device;
		hang->time.start = UINT64_MAX;
	}
	return seen->by_device->pdata[index];
}

static bool outdoes(const struct stuck *a, const struct stuck *b)
{
	return a->unsure != b->unsure ? b->unsure : a->ns > b->ns;
}

const struct sleep_wait *hang_sleep(const struct op *op)
{
	const struct wait *wait = op->kind == OP_CALL ? timing_main_sleep(&op->call.timing) : NULL;

	return wait ? &wait->sleep : NULL;
}

void hang_evidence_add(struct hangs_seen *seen, const struct op *op)
{
	const struct stuck *stuck = op_stuck(op);

	if (op->kind == OP_BLOCK && !op->incomplete)
		hang_on(seen, op->block.device)->ended_requests++;
	if (!stuck || op->kind == OP_RPC)
		return;

	struct hang *hang = hang_on(seen, stuck->device);
	struct hang_part *part = op->kind == OP_CALL ? &hang->calls : &hang->requests;

	if (!part->count++ || outdoes(stuck, op_stuck(&part->longest.op))) {
		op_copy_set(&part->longest, op);
		part->id = op->self->id;
		part->user = part->culprit = (struct leaders){ 0 };
		leaders_add(&part->user, op->process, 1);
		if (hang_sleep(op))
			leaders_add(&part->culprit, sleep_culprit(hang_sleep(op)), 1);
	}
	part->unended += op->incomplete;
	hang->unsure_requests += op->kind == OP_BLOCK && stuck->unsure;
	hang->time.start = MIN(hang->time.start, op->start_ns);
	hang->time.end = MAX(hang->time.end, op->start_ns + stuck->ns);
}

const struct hang_part *hang_subject(const struct hang *hang)
{
	return hang->calls.count ? &hang->calls : &hang->requests;
}

bool hang_is_loss(const struct hang *hang)
{
	return hang->unsure_requests > MAX(FEW_REQUESTS, hang->ended_requests / 100);
}

static bool stands(const struct hang *hang)
{
	const struct hang_part *subject = hang_subject(hang);

	return subject->count && !(hang_is_loss(hang) && op_stuck(&subject->longest.op)->unsure);
}

bool hang_is_finding(const struct hangs_seen *seen, const struct hang *hang)
{
	if (!stands(hang))
		return false;
	for (size_t i = 1; !hang->calls.count && hang->device->stacked && i < seen->by_device->len;
	     i++) {
		const struct hang *other = seen->by_device->pdata[i];

		if (other && stands(other) && (other->calls.count || !other->device->stacked) &&
		    extent_overlaps(other->time, hang->time))
			return false;
	}
	return true;
}

void hang_evidence_clear(struct hangs_seen *seen)
{
	g_clear_pointer(&seen->by_device, g_ptr_array_unref);
}

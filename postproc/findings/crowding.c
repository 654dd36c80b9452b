/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * crowding.c - tell whether a call's bios waited behind those of another process.
 */
#include "findings/crowding.h"

#include <string.h>

/* A crowd is heavy with this many bytes, if they dwarf the waiter's own, or this many bios. */
#define HEAVY_BYTES 131072U
#define HEAVY_FACTOR 4U
#define HEAVY_COUNT 16U

enum crowd crowding_ahead(const struct wait *wait)
{
	const struct bio_wait *bio = &wait->bio;
	uint64_t ns = extent_size(wait->time);
	uint64_t queued_ns = extent_size((struct extent){ wait->time.start, bio->disk_ns });

	if (bio->ahead_bytes >= MAX(HEAVY_BYTES, (uint64_t)HEAVY_FACTOR * bio->size_bytes) ||
	    bio->ahead_count >= HEAVY_COUNT)
		return CROWD_HEAVY;
	/* A few small bios of the kernel's are as likely to serve the waiter as to hinder it. */
	if (!wait->holder || (wait->holder->flags & THREAD_KERNEL) || !bio->ahead_count ||
	    bio->ahead_bytes < bio->size_bytes)
		return CROWD_NONE;
	if (bio->ahead_count > 1 && queued_ns > ns / 3 * 2)
		return CROWD_HEAVY;
	return bio->ahead_count > 1 || queued_ns > ns / 3 ? CROWD_LIGHT : CROWD_NONE;
}

/* Workers of one program that all do the same make a deep queue, and none of them is to blame. */
static bool among_peers(const struct op *op, const struct wait *wait)
{
	return wait->holder && op->process->comm[0] &&
	       strcmp(title_or_comm(op->process->title, op->process->comm),
		      title_or_comm(wait->holder->title, wait->holder->comm)) == 0 &&
	       wait->bio.ahead_bytes <
		       (uint64_t)HEAVY_FACTOR * wait->bio.size_bytes * wait->bio.ahead_count;
}

struct crowd_facts crowding_classify_wait(const struct op *op, const struct wait *wait)
{
	struct crowd_facts facts = { CROWD_NONE, NULL, wait };

	if (wait->kind != WAIT_BIO || !op->process)
		return facts;
	/* A journal commit may first have to write out what others dirtied. */
	if (wait->foreign && wait->bio.op == BLOCK_WRITE && wait->reason == REASON_DATA &&
	    wait->bio.io_class != CLASS_METADATA && wait->bio.size_bytes >= HEAVY_BYTES)
		facts = (struct crowd_facts){ CROWD_HEAVY, wait->bio.owner, wait };
	else if (!among_peers(op, wait))
		facts = (struct crowd_facts){ crowding_ahead(wait), wait->holder, wait };
	if (!facts.culprit || facts.culprit->serial == op->process->serial)
		facts.crowd = CROWD_NONE;
	return facts;
}

struct crowd_facts crowding_classify(const struct op *call)
{
	const struct timing *timing = &call->call.timing;
	struct crowd_facts longest = { CROWD_NONE, NULL, NULL };
	uint64_t ns[CROWD_COUNT] = { 0 }, longest_ns = 0;

	for (const struct wait *w = timing->waits; w && w < timing->waits + timing->wait_count;
	     w++) {
		struct crowd_facts facts = crowding_classify_wait(call, w);
		uint64_t own_ns = extent_size(
			extent_common(w->time, (struct extent){ call->start_ns, call->end_ns }));

		ns[facts.crowd] += own_ns;
		if (facts.crowd != CROWD_NONE && own_ns >= longest_ns) {
			longest_ns = own_ns;
			longest = facts;
		}
	}
	if (!longest.wait || ns[CROWD_HEAVY] + ns[CROWD_LIGHT] < ns[CROWD_NONE])
		longest.crowd = CROWD_NONE;
	else
		longest.crowd = ns[CROWD_HEAVY] >= ns[CROWD_LIGHT] + ns[CROWD_NONE] ? CROWD_HEAVY
										    : CROWD_LIGHT;
	return longest;
}

void crowding_count(struct crowding *c, const struct op *call, const struct crowd_facts *facts,
		    uint64_t wait_ns)
{
	const struct wait *w = facts->wait;

	if (facts->crowd == CROWD_NONE) {
		usage_add(&c->calls[CROWD_NONE], 0, wait_ns, call->self->id);
		return;
	}
	usage_add(&c->calls[facts->crowd],
		  w->bio.ahead_bytes + (w->foreign ? w->bio.size_bytes : 0), wait_ns,
		  call->self->id);
	reasons_add(c->reasons_ns, call->call.timing.reasons_ns);
	leaders_add(&c->culprits, facts->culprit, wait_ns);
	leaders_add(&c->victims, call->process, wait_ns);
	c->device = w->bio.ahead_device;
}

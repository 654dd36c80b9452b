/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * portions.c - a sleep takes its own time, and bios share what is left by their lengths.
 */
#include "export/tables/portions.h"

#define BIO_STAGES 3U

struct division {
	const struct op *call;
	portion_visitor *visit;
	void *context;
	uint64_t left_ns[REASON_COUNT];
	uint64_t claimed_ns[REASON_COUNT]; /* by the bios that have yet to be given theirs */
};

static void give(struct division *d, struct portion portion)
{
	portion.ns = MIN(portion.ns, d->left_ns[portion.reason]);
	d->left_ns[portion.reason] -= portion.ns;
	if (portion.ns)
		d->visit(d->context, d->call, &portion);
}

/* As the join counts a bio. The portion is all of the stage that lies within the call. */
static struct portion stage_of(const struct op *call, const struct wait *wait, unsigned stage)
{
	const struct bio_wait *bio = &wait->bio;
	uint64_t given_ns =
		wait->reason == REASON_DATA ? MAX(bio->issue_ns, bio->disk_ns) : wait->time.start;
	struct portion p = (const struct portion[BIO_STAGES]){
		{ REASON_IO_LIMIT, 0, wait, bio->held },
		{ REASON_QUEUED, 0, wait, { wait->time.start, MIN(given_ns, wait->time.end) } },
		{ wait->reason, 0, wait, { given_ns, wait->time.end } },
	}[stage];

	p.ns = extent_size(extent_common(p.time, (struct extent){ call->start_ns, call->end_ns }));
	return p;
}

static void give_to_bios(struct division *d, const struct timing *timing)
{
	for (uint32_t i = 0; i < timing->wait_count * BIO_STAGES; i++) {
		struct portion p =
			stage_of(d->call, &timing->waits[i / BIO_STAGES], i % BIO_STAGES);

		d->claimed_ns[p.reason] = add_capped(d->claimed_ns[p.reason], p.ns);
	}
	for (uint32_t i = 0; i < timing->wait_count * BIO_STAGES; i++) {
		struct portion p =
			stage_of(d->call, &timing->waits[i / BIO_STAGES], i % BIO_STAGES);
		uint64_t claimed_ns = d->claimed_ns[p.reason], left_ns = d->left_ns[p.reason];

		d->claimed_ns[p.reason] -= MIN(p.ns, claimed_ns);
		if (claimed_ns > left_ns)
			p.ns = (uint64_t)((long double)p.ns / claimed_ns * left_ns);
		give(d, p);
	}
}

void portions_visit(const struct op *call, portion_visitor *visit, void *context)
{
	const struct timing *timing = &call->call.timing;
	struct division d = { .call = call, .visit = visit, .context = context };

	if (call->call.second_half)
		return;
	memcpy(d.left_ns, timing->reasons_ns, sizeof(d.left_ns));
	d.left_ns[REASON_CPU] = 0;
	for (uint32_t i = 0; i < timing->sleep_count; i++) {
		const struct wait *wait = &timing->sleeps[i];

		give(&d, (struct portion){ wait->reason, wait->sleep.ns, wait, wait->time });
	}
	give_to_bios(&d, timing);
	/* A call whose end was only lost did not last until the join gave up on it. */
	if (call->incomplete && !op_stuck(call))
		return;
	for (enum reason reason = 0; reason < REASON_COUNT; reason++)
		if (d.left_ns[reason])
			give(&d, (struct portion){ .reason = reason, .ns = d.left_ns[reason] });
}

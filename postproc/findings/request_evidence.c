/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * request_evidence.c - classify a request, and count it in the findings' tallies.
 */
#include "findings/request_evidence.h"

#include <errno.h>

/* A database writes its log's last page again with each commit. */
#define LOG_PAGE_SECTORS 16U

/*
 * Whether a share belongs in a ratio with the bytes of calls. Both terms must be of the same
 * processes: a capture has the I/O of those whose calls it lacks, and of those that only sync or
 * change metadata.
 */
static bool serves_calls(const struct tallies *tallies, const struct op *op,
			 const struct op_share *share)
{
	enum direction direction = block_op_direction(op->block.op);
	const struct tally *process = tallies_of_process(tallies, share->process);

	if (!process || !process->traffic[direction].calls.count)
		return false;
	if (direction == DIRECTION_READ)
		return share->io_class == CLASS_SYSCALL && !op->background;
	/* A commit that names no file was for sync, or for a change of metadata. */
	return io_class_follows_calls(share->io_class) &&
	       (share->io_class != CLASS_JOURNAL || share->file);
}

static void count_small(struct small_requests *small, const struct op *op, uint64_t ns,
			bool scattered)
{
	uint64_t issue_ns = op->block.stage_ns[STAGE_ISSUE];

	usage_add(&small->all, op->block.size_bytes, ns, 0);
	small->scattered += scattered;
	small->cached += op->block.shares->file_offset != OFFSET_UNKNOWN;
	small->latency_ns += op->end_ns - op->start_ns;
	if (issue_ns >= op->start_ns && issue_ns <= op->end_ns)
		small->queued_ns += issue_ns - op->start_ns;
}

static void count_added(struct traffic *traffic, const struct op_share *share, uint64_t ns)
{
	usage_add(&traffic->added, share->size_bytes, ns, 0);
	if (traffic->added_by == share->added_by) {
		traffic->added_lead_bytes += share->size_bytes;
	} else if (share->size_bytes <= traffic->added_lead_bytes) {
		traffic->added_lead_bytes -= share->size_bytes;
	} else {
		traffic->added_lead_bytes = share->size_bytes - traffic->added_lead_bytes;
		traffic->added_by = share->added_by;
	}
}

/* A stack reads for writes too, as for parity and copies. So its reads go to a writer's writes. */
static void add_stacks_share(struct tallies *tallies, const struct op *op,
			     const struct op_share *share, uint64_t ns)
{
	const struct tally *process = tallies_of_process(tallies, share->process);
	enum direction direction = block_op_direction(op->block.op);

	if (process && process->traffic[DIRECTION_WRITE].calls.count)
		direction = DIRECTION_WRITE;
	if (!process || !process->traffic[direction].calls.count ||
	    !io_class_follows_calls(share->io_class))
		return;

	struct targets targets = tallies_find(tallies, share->file, NULL, share->process);

	for (size_t i = 0; i < targets.count; i++)
		count_added(&targets.all[i]->traffic[direction], share, ns);
}

static void add_share(struct tallies *tallies, const struct op *op, const struct op_share *share,
		      uint64_t ns)
{
	const struct op_block *block = &op->block;
	bool overhead = share->io_class == CLASS_JOURNAL || share->io_class == CLASS_METADATA;
	bool small = block->size_bytes <= SMALL_REQUEST_BYTES && share == block->shares &&
		     !block->split && !overhead && !(block->opf & OPF_META);
	bool for_calls = serves_calls(tallies, op, share);
	struct targets targets = tallies_find(tallies, share->file, block->device, share->process);
	bool scattered = small && !streams_follow(&targets.file->history.requests, block->sector,
						  block->size_bytes / SECTOR_BYTES,
						  block->op == BLOCK_WRITE ? LOG_PAGE_SECTORS : 0);

	for (size_t i = 0; i < targets.count; i++) {
		struct tally *t = targets.all[i];
		struct traffic *traffic = &t->traffic[block_op_direction(block->op)];

		t->unsure |= op->unsure;
		t->several_disks |= t->disk && t->disk != block->device;
		t->disk = block->device;
		leaders_add(&t->users, share->process, ns);
		if (for_calls) {
			usage_add(&traffic->requests, share->size_bytes, ns, 0);
			if (overhead)
				usage_add(&t->overhead, share->size_bytes, ns, 0);
			tally_add_readahead(t, share->process, share->readahead_bytes);
		}
		if (share->io_class == CLASS_MMAP) {
			usage_add(&t->other_reads, share->size_bytes, ns, 0);
			tally_add_readahead(t, share->process, share->readahead_bytes);
		}
		traffic->request_count += share == block->shares;
		if (small)
			count_small(&traffic->small, op, ns, scattered);
	}
}

static void add_failure(struct tallies *tallies, const struct op *op)
{
	struct targets targets = tallies_find(tallies, op->file, op->block.device, op->process);

	for (size_t i = 0; i < targets.count; i++) {
		struct tally *t = targets.all[i];

		/* A failure shows again on each device above. */
		if (!t->failed_device) {
			t->failed_device = op->block.device;
			t->request_error = op->block.error;
		}
		if (t->failed_device == op->block.device)
			usage_add(&t->failed_requests, op->block.size_bytes,
				  op->end_ns - op->start_ns, 0);
		t->write_failed |= op->block.op == BLOCK_WRITE || op->block.op == BLOCK_FLUSH;
	}
}

static void add_trouble(struct tallies *tallies, const struct op *op,
			const struct command_result *trouble)
{
	struct targets targets = tallies_find(tallies, op->file, op->block.device, op->process);

	for (size_t i = 0; i < targets.count; i++) {
		struct tally *t = targets.all[i];

		if (!t->troubled_device || (op->block.error && !t->failed_requests.count)) {
			t->troubled_device = op->block.device;
			t->trouble = *trouble;
		}
		if (!op->block.error)
			usage_add(&t->retried_requests, op->block.size_bytes,
				  op->end_ns - op->start_ns, 0);
	}
}

void request_evidence_add(struct tallies *tallies, const struct op *op, uint64_t busy_ns)
{
	const struct op_block *block = &op->block;
	const struct command_result *trouble = op_block_trouble(block);

	/* The time for which it hung is that finding's, and so is what its device said. */
	if (trouble &&
	    (block->error ? block->error != EOPNOTSUPP
			  : !command_is_routine(trouble) && !op->incomplete && !op_stuck(op)))
		add_trouble(tallies, op, trouble);
	/* These two are answers, to "only if it need not wait" and "only if the device can". */
	if (block->error && block->error != EAGAIN && block->error != EOPNOTSUPP)
		add_failure(tallies, op);
	if (!block->bottom || op->incomplete || !block_op_transfers(block->op) ||
	    !block->done_bytes)
		return;
	for (uint32_t i = 0; i < block->share_count; i++) {
		const struct op_share *s = &block->shares[i];
		uint64_t ns = (double)busy_ns * s->size_bytes / block->done_bytes;

		if (s->added_by)
			add_stacks_share(tallies, op, s, ns);
		else if (s->io_class != CLASS_TRACER)
			add_share(tallies, op, s, ns);
	}
}

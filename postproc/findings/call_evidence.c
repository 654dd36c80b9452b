/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * call_evidence.c - classify a finished call, and count it in the findings' tallies.
 */
#include "findings/call_evidence.h"

#include <errno.h>

#include "base/alloc.h"
#include "findings/crowding.h"

#define TINY_CALL_BYTES 512U /* at most */
/* A sequential read that waits for a bio of this size is getting its readahead. */
#define STREAMING_BIO_BYTES 32768U

/* What is worked out once for a call, and then counted in each scope. */
struct call_facts {
	const struct op *op;
	uint64_t id, bytes, duration_ns, wait_ns;
	bool buffered, random, repeated, streaming;
	bool syncs, first_sync;
	bool slept_stuck; /* one obstacle held it for as long as makes a call stuck */
	uint64_t missed_bytes;
	struct crowd_facts crowd;
};

static void classify_read(struct call_facts *f, struct tally *file)
{
	const struct op_call *call = &f->op->call;
	uint32_t largest_bytes = 0;

	f->buffered = !(call->mode & MODE_DIRECT) && call->cache_hit_bytes != BYTES_UNKNOWN;
	if (!f->buffered)
		return;
	f->missed_bytes = f->bytes - MIN(f->bytes, call->cache_hit_bytes);
	if (!file || call->offset == OFFSET_UNKNOWN)
		return;
	file->history.extent = MAX(file->history.extent, call->offset + f->bytes);
	file->history.missed_bytes += f->missed_bytes;
	f->repeated = file->history.missed_bytes > file->history.extent;
	for (uint32_t i = 0; i < call->timing.wait_count; i++) {
		if (call->timing.waits[i].kind == WAIT_BIO)
			largest_bytes = MAX(largest_bytes, call->timing.waits[i].bio.size_bytes);
	}
	f->streaming =
		!f->random && !f->repeated &&
		(call->timing.reasons_ns[REASON_NETWORK] ? call->offset != 0
							 : largest_bytes >= STREAMING_BIO_BYTES);
}

static uint64_t fetch_ns(const struct call_facts *f)
{
	return f->wait_ns + f->op->call.timing.reasons_ns[REASON_NETWORK];
}

static struct call_facts classify(const struct op *op, struct tally *file)
{
	const struct op_call *call = &op->call;
	struct call_facts f = {
		.op = op,
		.id = op->self->id,
		.bytes = op_call_bytes(call),
		.duration_ns = op->end_ns - op->start_ns,
		.wait_ns = reasons_device_ns(call->timing.reasons_ns),
		.syncs = call->op == IO_SYNC || (call->op == IO_WRITE && (call->mode & MODE_SYNC)),
	};

	if (file && f.bytes && call->offset != OFFSET_UNKNOWN)
		f.random = !streams_follow(&file->history.calls[io_op_direction(call->op)],
					   call->offset, f.bytes, 0);
	if (call->op == IO_READ && f.bytes)
		classify_read(&f, file);
	if (file && f.syncs) {
		f.first_sync = !file->history.synced;
		file->history.synced = true;
	}
	for (uint32_t i = 0; i < call->timing.sleep_count; i++)
		f.slept_stuck |= call->timing.sleeps[i].sleep.ns >= STUCK_NS;
	if (call->timing.wait_count)
		f.crowd = crowding_classify(op);
	return f;
}

static void count_read(struct tally *t, const struct call_facts *f)
{
	t->readahead_used_bytes += f->op->call.readahead_used_bytes;
	if (fetch_ns(f))
		usage_add(&t->read_waits, f->bytes, fetch_ns(f), f->id);
	if (!f->buffered)
		return;
	t->buffered_bytes += f->bytes;
	t->missed_bytes += f->missed_bytes;
	if (f->missed_bytes && !f->streaming) {
		usage_add(&t->misses, f->missed_bytes, fetch_ns(f), f->id);
		t->random_misses += f->random;
		t->repeated_misses += f->repeated;
		t->opening_misses += !f->op->call.offset;
	}
}

static void count_write(struct tally *t, const struct call_facts *f, uint64_t page_size)
{
	const struct op_call *call = &f->op->call;
	uint64_t lead = call->offset == OFFSET_UNKNOWN ? page_size - 1 : call->offset % page_size;

	t->touched_bytes += (lead + f->bytes + page_size - 1) / page_size * page_size;
	if (call->timing.reasons_ns[REASON_DIRTY_LIMIT])
		usage_add(&t->throttled, f->bytes, call->timing.reasons_ns[REASON_DIRTY_LIMIT],
			  f->id);
}

static void count_transfer(struct tally *t, const struct call_facts *f, uint64_t page_size)
{
	const struct op_call *call = &f->op->call;
	struct traffic *traffic = &t->traffic[io_op_direction(call->op)];

	usage_add(&traffic->calls, f->bytes, f->duration_ns, f->id);
	if (call->size_bytes <= TINY_CALL_BYTES && !call->async) {
		usage_add(&traffic->tiny_calls, f->bytes,
			  call->timing.reasons_ns[REASON_CPU] +
				  call->timing.reasons_ns[REASON_UNEXPLAINED],
			  f->id);
		traffic->scattered_tiny_calls += f->random;
	}
	if ((call->mode & MODE_DIRECT) && f->bytes <= SMALL_REQUEST_BYTES && !call->async)
		usage_add(&traffic->small.direct_waits, f->bytes, f->wait_ns, f->id);
	if (call->op == IO_READ)
		count_read(t, f);
	else
		count_write(t, f, page_size);
}

static void count_slow_sync(struct slow_syncs *slow, const struct call_facts *f)
{
	const struct op *op = f->op;

	usage_add(&slow->calls, f->bytes, f->duration_ns, f->id);
	reasons_add(slow->reasons_ns, op->call.timing.reasons_ns);
	if (call_syncs_file_systems(op->call.call))
		slow->of_file_systems++;
	else if (op->file && op->file->type == FILE_DIRECTORY)
		slow->of_directories++;
	else if (f->first_sync)
		slow->first_of_file++;
	else if (op_call_data_only(&op->call))
		slow->data_only++;
}

static void count_sync(struct tally *t, const struct call_facts *f)
{
	const uint64_t *ns = f->op->call.timing.reasons_ns;
	uint64_t data_ns = ns[REASON_DATA] + ns[REASON_QUEUED];
	enum reason largest = reasons_largest(ns);
	const struct wait *sleep = timing_longest_sleep(&f->op->call.timing, REASON_JOURNAL);

	usage_add(&t->syncs, f->bytes, f->duration_ns, f->id);
	t->sync_data_ns += data_ns;
	if (ns[largest] <= data_ns ||
	    (sleep && sleep->sleep.ns > ns[largest] / 2 &&
	     !stall_is_ordinary(&f->op->call, sleep->sleep.obstacle) && largest == REASON_JOURNAL))
		return;
	if (largest == REASON_JOURNAL)
		count_slow_sync(&t->journal_syncs, f);
	else if (largest == REASON_FLUSH)
		count_slow_sync(&t->flush_syncs, f);
}

static void count_fault(struct tally *t, const struct call_facts *f)
{
	const struct op_call *call = &f->op->call;

	usage_add(&t->faults, 0, f->duration_ns, f->id);
	if (call->timing.reasons_ns[REASON_DIRTY_LIMIT])
		usage_add(&t->throttled, 0, call->timing.reasons_ns[REASON_DIRTY_LIMIT], f->id);
	if (!fetch_ns(f) || (call->flags & FAULT_IN_PROGRAM))
		return;
	usage_add(&t->read_waits, 0, fetch_ns(f), f->id);
	if (!(call->flags & FAULT_READ_AHEAD))
		usage_add(&t->fault_misses, 0, fetch_ns(f), f->id);
}

static void count_storm(struct storm *storm, const struct call_facts *f)
{
	static const enum reason own[] = { REASON_CPU,     REASON_DATA, REASON_QUEUED,
					   REASON_NETWORK, REASON_FUSE, REASON_UNEXPLAINED };
	const struct op_call *call = &f->op->call;
	uint64_t ns = 0;

	for (size_t i = 0; i < ARRAY_SIZE(own); i++) {
		ns += call->timing.reasons_ns[own[i]];
		storm->reasons_ns[own[i]] += call->timing.reasons_ns[own[i]];
	}
	usage_add(&storm->calls, 0, ns, f->id);
	directories_add(&storm->directories, op_path(f->op));
	if (!storm->lead)
		storm->commonest = call->call;
	storm->lead += storm->commonest == call->call ? 1 : -1;
}

static void count_names(struct tally *t, const struct call_facts *f)
{
	const struct op_call *call = &f->op->call;
	const struct call_info *info = &call_infos[call->call];
	const uint64_t *ns = call->timing.reasons_ns;

	if (t->scope == SCOPE_FILE || (call->op != IO_OPEN && call->op != IO_METADATA))
		return;
	if (call->result == -ENOENT || call->result == -ENOTDIR)
		count_storm(&t->failed_lookups, f);
	else if (call->op == IO_METADATA ? !info->on_contents && !info->takes_file_lock
					 : ns[REASON_NETWORK] || ns[REASON_FUSE])
		count_storm(&t->metadata, f);
}

/* Whether the storage failed, as against a call that asked for something impossible. */
static bool storage_failed(const struct op_call *call)
{
	static const int errors[] = { EIO,    ENOSPC,    EDQUOT,    EUCLEAN, EBADMSG, ENODATA,
				      ESTALE, ETIMEDOUT, EREMOTEIO, ENOLINK, EILSEQ,  EBADE };

	/* That is how a call learns that a file lacks an extended attribute. */
	if (call->op == IO_METADATA && call->result == -ENODATA)
		return false;
	for (size_t i = 0; call->result < 0 && i < ARRAY_SIZE(errors); i++) {
		if (call->result == -errors[i])
			return true;
	}
	/* A file that is open for writing meets this only after its file system has given up. */
	return call->result == -EROFS && call->op != IO_OPEN && call->op != IO_METADATA;
}

static void count_call(struct tally *t, const struct call_facts *f, uint64_t page_size)
{
	const struct op_call *call = &f->op->call;

	t->unsure |= f->op->unsure;
	if (storage_failed(call) && !call->second_half) {
		usage_add(&t->failed_calls, 0, f->duration_ns, f->id);
		t->call_error = t->call_error ? t->call_error : -call->result;
		t->write_failed |=
			call->op != IO_READ && call->op != IO_OPEN && call->op != IO_METADATA;
	}
	/* The time that it or its I/O hung is that finding's, and would make a pattern of any
	 * other. */
	if (call->stuck.ns && (call->stuck.io_ns >= STUCK_NS || f->slept_stuck))
		return;
	if (f->bytes)
		count_transfer(t, f, page_size);
	if (f->syncs)
		count_sync(t, f);
	if (call->second_half)
		return;
	if (call->op == IO_FAULT)
		count_fault(t, f);
	count_names(t, f);
	leaders_add(&t->users, f->op->process, f->duration_ns);
	stalls_count(&t->stalls, f->op);
	t->wait_ns += f->wait_ns;
	if (f->wait_ns && !call->stuck.ns &&
	    (io_op_infos[call->op].concerns_data || call->op == IO_FAULT))
		crowding_count(&t->crowding[call->op == IO_FAULT ? DIRECTION_READ
								 : io_op_direction(call->op)],
			       f->op, &f->crowd, f->wait_ns);
}

void call_evidence_add(struct tallies *tallies, const struct op *op, uint64_t page_size)
{
	struct targets targets = tallies_find(tallies, op->file, NULL, op->process);
	struct call_facts f = classify(op, targets.file);

	if (io_op_infos[op->call.op].concerns_data)
		tallies_name(targets.file, op_path(op));
	for (size_t i = 0; i < targets.count; i++)
		count_call(targets.all[i], &f, page_size);
}

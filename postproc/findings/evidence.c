/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * evidence.c - classify each operation, and count it in the findings' tallies.
 */
#include "findings/evidence.h"

#include <errno.h>
#include <glib.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/busy.h"

#define TINY_CALL_BYTES 512U       /* at most */
#define SMALL_REQUEST_BYTES 16384U /* at most */
/* A sequential read that waits for a bio of this size is getting its readahead. */
#define STREAMING_BIO_BYTES 32768U
/* A queue is crowded by this many bytes, if they dwarf the waiter's own, or by this many bios. */
#define CROWD_BYTES 131072U
#define CROWD_FACTOR 4U
#define CROWD_COUNT 16U

struct evidence {
	const struct source *source;
	struct tallies tallies;
	GPtrArray *busy; /* of struct busy, by device index */
};

struct evidence *evidence_new(const struct source *source)
{
	struct evidence *e = xcalloc(1, sizeof(*e));

	e->source = source;
	e->busy = g_ptr_array_new_with_free_func(free);
	tallies_init(&e->tallies);
	return e;
}

static void spend(struct usage *usage, uint64_t bytes, uint64_t ns, uint64_t id)
{
	usage->count++;
	usage->bytes += bytes;
	usage->ns += ns;
	if (ns >= usage->worst_ns) {
		usage->worst_ns = ns;
		usage->worst_id = id;
	}
}

/* Says whether a transfer begins where a recent one ended, and remembers where it ends. */
static bool follows_on(struct streams *s, uint64_t offset, uint64_t size_bytes)
{
	for (size_t i = 0; i < ARRAY_SIZE(s->ends); i++) {
		if (s->ends[i] == offset) {
			s->ends[i] += size_bytes;
			return true;
		}
	}
	s->ends[s->next++ % ARRAY_SIZE(s->ends)] = offset + size_bytes;
	return offset == 0;
}

/* What is worked out once for a call, and then counted in each scope. */
struct call_facts {
	const struct op *op;
	uint64_t id, bytes, duration_ns, wait_ns;
	bool buffered, random, repeated, streaming;
	uint64_t missed_bytes;
	const struct wait *crowded; /* its longest wait in a crowd, if those were most of it */
	const struct process *culprit;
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
	f->random = !follows_on(&file->history.reads, call->offset, f->bytes);
	file->history.missed_bytes += f->missed_bytes;
	f->repeated = file->history.missed_bytes > file->history.extent;
	for (uint32_t i = 0; i < call->timing.wait_count; i++)
		if (call->timing.waits[i].kind == WAIT_BIO)
largest_bytes = MAX(largest_bytes, call->timing.waits[i].bio.size_bytes);
	f->streaming = !f->random && !f->repeated && largest_bytes >= STREAMING_BIO_BYTES;
}

bool evidence_crowded(const struct wait *wait)
{
	return wait->bio.ahead_bytes >= MAX(CROWD_BYTES, (uint64_t)CROWD_FACTOR * wait->bio.size_bytes) ||
	       wait->bio.ahead_count >= CROWD_COUNT;
}

/* Workers of one program that all do the same make a deep queue, and none of them is to blame. */
static bool among_peers(const struct op *op, const struct wait *wait)
{
	return op->process && wait->holder && op->process->comm[0] &&
	       strcmp(op->process->comm, wait->holder->comm) == 0 &&
	       wait->bio.ahead_bytes < (uint64_t)CROWD_FACTOR * wait->bio.size_bytes * wait->bio.ahead_count;
}

/* The other process that a wait was spent on, or NULL. */
static const struct process *held_up_by(const struct op *op, const struct wait *wait)
{
	const struct process *other = NULL;

	if (wait->kind != WAIT_BIO)
return NULL;
/* A journal commit may first have to write out what others dirtied. */
	if (wait->foreign && wait->bio.op == BLOCK_WRITE && wait->reason == REASON_DATA &&
	    wait->bio.io_class != CLASS_METADATA && wait->bio.size_bytes >= CROWD_BYTES)
		other = wait->bio.owner;
	else if (evidence_crowded(wait) && !among_peers(op, wait))
		other = wait->holder;
	return other && op->process && other->serial != op->process->serial ? other : NULL;
}

static void classify_waits(struct call_facts *f)
{
	const struct op_call *call = &f->op->call;
	uint64_t all_ns = 0, crowded_ns = 0, longest_ns = 0;

	for (uint32_t i = 0; i < call->timing.wait_count; i++) {
		const struct wait *w = &call->timing.waits[i];
		const struct process *other = held_up_by(f->op, w);
		uint64_t from_ns = MAX(w->time.start, f->op->start_ns);
		uint64_t ns = MAX(MIN(w->time.end, f->op->end_ns), from_ns) - from_ns;

		all_ns += ns;
		crowded_ns += other ? ns : 0;
		if (other && ns >= longest_ns) {
			longest_ns = ns;
			f->crowded = w;
			f->culprit = other;
		}
	}
	if (crowded_ns < all_ns / 2)
		f->crowded = NULL;
}

static void count_read(struct tally *t, const struct call_facts *f)
{
	t->readahead_used_bytes += f->op->call.readahead_used_bytes;
	if (f->wait_ns)
		spend(&t->read_waits, f->bytes, f->wait_ns, f->id);
	if (!f->buffered)
		return;
	t->buffered_bytes += f->bytes;
	t->missed_bytes += f->missed_bytes;
	if (f->missed_bytes && !f->streaming) {
		spend(&t->misses, f->missed_bytes, f->wait_ns, f->id);
		t->random_misses += f->random;
		t->repeated_misses += f->repeated;
	}
}

static void count_write(struct tally *t, const struct call_facts *f, uint64_t page_size)
{
	const struct op_call *call = &f->op->call;
	uint64_t lead = call->offset == OFFSET_UNKNOWN ? page_size - 1 : call->offset % page_size;

	t->touched_bytes += (lead + f->bytes + page_size - 1) / page_size * page_size;
	if (call->timing.breakdown_ns[PART_THROTTLED])
		spend(&t->throttled, f->bytes, call->timing.breakdown_ns[PART_THROTTLED], f->id);
}

static void count_transfer(struct tally *t, const struct call_facts *f, uint64_t page_size)
{
	const struct op_call *call = &f->op->call;
	struct traffic *traffic = &t->traffic[io_op_direction(call->op)];

	spend(&traffic->calls, f->bytes, f->duration_ns, f->id);
	if (call->size_bytes <= TINY_CALL_BYTES && !call->async)
		spend(&traffic->tiny_calls, f->bytes, call->timing.breakdown_ns[PART_OTHER], f->id);
	if ((call->mode & MODE_DIRECT) && f->bytes <= SMALL_REQUEST_BYTES && !call->async)
		traffic->small_wait_ns += f->wait_ns;
	if (call->op == IO_READ)
		count_read(t, f);
	else
		count_write(t, f, page_size);
}

static void count_crowding(struct tally *t, const struct call_facts *f)
{
	struct crowding *crowding = &t->crowding[io_op_direction(f->op->call.op)];
	const struct wait *w = f->crowded;

	if (!w) {
		spend(&crowding->quiet, 0, f->wait_ns, f->id);
		return;
	}
	spend(&crowding->crowded, w->bio.ahead_bytes + (w->foreign ? w->bio.size_bytes : 0), f->wait_ns,
	      f->id);
	leaders_add(&t->culprits, f->culprit, f->wait_ns);
	t->crowded_device = w->bio.device;
}

/* Whether the storage failed, as against a call that asked for something impossible. */
static bool storage_failed(const struct op_call *call)
{
	static const int errors[] = { EIO,    ENOSPC,    EDQUOT,    EUCLEAN, EBADMSG, ENODATA,
				      ESTALE, ETIMEDOUT, EREMOTEIO, ENOLINK, EILSEQ,  EBADE };

	for (size_t i = 0; call->result < 0 && i < ARRAY_SIZE(errors); i++) {
		if (call->result == -errors[i])
			return true;
	}
	/* A file that is open for writing meets this only after its file system has given up. */
	return call->result == -EROFS && call->op != IO_OPEN;
}

static void count_call(struct tally *t, const struct call_facts *f, uint64_t page_size)
{
	const struct op_call *call = &f->op->call;

	t->unsure |= f->op->unsure;
	if (f->bytes)
		count_transfer(t, f, page_size);
	if (call->op == IO_SYNC || (call->op == IO_WRITE && (call->mode & MODE_SYNC))) {
		spend(&t->syncs, f->bytes, f->duration_ns, f->id);
		for (enum part part = 0; part < PART_COUNT; part++)
			t->sync_parts_ns[part] += call->timing.breakdown_ns[part];
	}
	if (call->second_half)
		return;
	leaders_add(&t->users, f->op->process, f->duration_ns);
	t->wait_ns += f->wait_ns;
	if (f->wait_ns && io_op_infos[call->op].concerns_data)
		count_crowding(t, f);
	if (storage_failed(call)) {
		spend(&t->failed_calls, 0, f->duration_ns, f->id);
		t->call_error = t->call_error ? t->call_error : -call->result;
	}
}

static void add_call(struct evidence *e, const struct op *op)
{
	const struct op_call *call = &op->call;
	struct targets targets = tallies_find(&e->tallies, op->file, NULL, op->process);
	struct call_facts f = {
		.op = op,
		.id = op->self->id,
		.bytes = op_call_bytes(call),
		.duration_ns = op->end_ns - op->start_ns,
.wait_ns = parts_device_ns(call->timing.breakdown_ns),
	};

	
	if (call->op == IO_READ && f.bytes)
		classify_read(&f, targets.file);
	if (call->timing.wait_count)
		classify_waits(&f);
	for (size_t i = 0; i < targets.count; i++)
		count_call(targets.all[i], &f, MAX(e->source->info.page_size, 4096));
}

static uint64_t charge_request(struct evidence *e, const struct op *op)
{
	uint32_t index = op->block.device->index;

	if (index >= e->busy->len)
		g_ptr_array_set_size(e->busy, index + 1);
	if (!e->busy->pdata[index])
		e->busy->pdata[index] = xcalloc(1, sizeof(struct busy));
	return busy_add(e->busy->pdata[index], op->start_ns, op->end_ns);
}

static void add_share(struct evidence *e, const struct op *op, const struct op_share *share,
		      uint64_t ns)
{
	const struct op_block *block = &op->block;
	bool overhead = share->io_class == CLASS_JOURNAL || share->io_class == CLASS_METADATA;
	bool small = block->size_bytes <= SMALL_REQUEST_BYTES && share == block->shares &&
		     !overhead && !(block->opf & OPF_META);
	enum direction direction = block_op_direction(block->op);
	struct targets targets =
		tallies_find(&e->tallies, share->file, block->device, share->process);
	bool scattered = small && !follows_on(&targets.file->history.requests, block->sector,
					      block->size_bytes / SECTOR_BYTES);
	/* Reads for faults, metadata or untraced calls say nothing of what calls asked. */
	bool for_calls = direction == DIRECTION_READ ? share->io_class == CLASS_SYSCALL && !op->background
					      : io_class_follows_calls(share->io_class) && share->process;

	for (size_t i = 0; i < targets.count; i++) {
		struct tally *t = targets.all[i];
		struct traffic *traffic = &t->traffic[direction];

		t->unsure |= op->unsure;
		leaders_add(&t->users, share->process, ns);
		if (for_calls) {
			spend(&traffic->requests, share->size_bytes, ns, 0);
			if (overhead)
				spend(&t->overhead, share->size_bytes, ns, 0);
			t->readahead_bytes += share->readahead_bytes;
		}
		if (small)
			spend(&traffic->small_requests, block->size_bytes, ns, 0);
		traffic->scattered += scattered;
	}
}

static void add_failed_request(struct evidence *e, const struct op *op)
{
	struct targets targets = tallies_find(&e->tallies, op->file, op->block.device, op->process);

	for (size_t i = 0; i < targets.count; i++) {
		struct tally *t = targets.all[i];

		/* A failure shows again on each device above. */
		if (!t->failed_device) {
			t->failed_device = op->block.device;
			t->request_error = op->block.error;
		}
		if (t->failed_device == op->block.device)
			spend(&t->failed_requests, op->block.size_bytes, op->end_ns - op->start_ns,
			      0);
	}
}

static void add_request(struct evidence *e, const struct op *op)
{
	const struct op_block *block = &op->block;

	/* These two are answers, to "only if it need not wait" and "only if the device can". */
	if (block->error && block->error != EAGAIN && block->error != EOPNOTSUPP)
		add_failed_request(e, op);
	if (!block->bottom || op->incomplete)
		return;

	uint64_t ns = charge_request(e, op);

	if (!block_op_transfers(block->op) || !block->done_bytes)
		return;
	for (uint32_t i = 0; i < block->share_count; i++) {
		const struct op_share *s = &block->shares[i];

		if (s->io_class != CLASS_TRACER)
			add_share(e, op, s, (double)ns * s->size_bytes / block->done_bytes);
	}
}

static void add(void *context, const struct op *op)
{
	struct evidence *e = context;

	if (op->kind == OP_CALL) {
		/* An incomplete call's end may have been lost, which would pass for a stall. */
		if (!op->incomplete)
			add_call(e, op);
	} else if (op->kind == OP_BLOCK) {
		add_request(e, op);
	} else if (op->kind == OP_FAULT && op->file) {
		tallies_find(&e->tallies, op->file, NULL, NULL).file->mapped = true;
	}
}

struct consumer evidence_consumer(struct evidence *e)
{
	return (struct consumer){ .context = e, .op = add };
}

const struct rows *evidence_tallies(const struct evidence *e, enum scope scope)
{
	return &e->tallies.scopes[scope];
}

void evidence_free(struct evidence *e)
{
	if (!e)
		return;
	tallies_clear(&e->tallies);
	g_ptr_array_unref(e->busy);
	free(e);
}

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * totals.c - add operations up by call, device, file, process and cause.
 */
#include "summary/totals.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "select/filter.h"

struct device_slot {
	struct device_totals totals;
	uint64_t events_before[STAGE_COUNT];
};

struct totals_state {
	const struct source *source;
	bool is_rewritten; /* so that no other thread need look at the source for each operation */
	struct rows files, processes;
	GPtrArray *devices; /* of device_slot, by the join's index */
	uint64_t unlisted_rpcs;

	/* Where the time covered starts. */
	struct loss loss_before;
	uint64_t events_before;
};

struct totals *totals_new(const struct source *source)
{
	struct totals *t = xcalloc(1, sizeof(*t));
	struct totals_state *state = t->state = xcalloc(1, sizeof(*state));

	state->source = source;
	state->files = (struct rows){ .type = &file_row_type, .other = &t->other_files.row };
	state->processes =
		(struct rows){ .type = &process_row_type, .other = &t->other_processes.row };
	state->devices = g_ptr_array_new_with_free_func(free);
	t->mounts = mount_rows_new();
	t->groups = g_ptr_array_new_with_free_func(groups_free);
	if (source->grouping)
		totals_group(t, source->grouping);
	t->slowest.limit = t->stuck_calls.limit = t->stuck_requests.limit = TOTALS_SLOWEST;
	t->state->is_rewritten = source->is_rewritten;
	t->start_ns = source->start_ns;
	if (source->filter)
		t->start_ns = MAX(t->start_ns, filter_settings(source->filter)->from_ns);
	return t;
}

void totals_group(struct totals *t, const struct grouping *by)
{
	g_ptr_array_add(t->groups, groups_new(by));
}

/* Finds the row of an operation, or of one of a request's shares, in one of the groupings. */
static struct io_totals *group_of(struct totals *t, size_t grouping, const struct op *op,
				  const struct op_share *share)
{
	const struct op *real = t->state->is_rewritten && t->state->source->real_op
					? t->state->source->real_op
					: op;
	struct group_subject subject = group_subject_of(op, real, share);

	return groups_find(t->groups->pdata[grouping], &subject);
}

static struct device_slot *find_device(struct totals_state *state, uint32_t index)
{
	while (index >= state->devices->len)
		g_ptr_array_add(state->devices, xcalloc(1, sizeof(struct device_slot)));
	return state->devices->pdata[index];
}

static void add_call_to(struct io_totals *io, const struct op *op)
{
	const struct op_call *call = &op->call;
	uint64_t bytes = MAX(call->result, 0);

	switch (call->op) {
	case IO_READ:
		io->reads++;
		io->read_bytes += bytes;
		if (call->cache_hit_bytes == BYTES_UNKNOWN)
			io->cache_unknown_bytes += bytes;
		else
			io->cache_hit_bytes += call->cache_hit_bytes;
		io->prefetched_bytes += call->prefetched_bytes;
		break;
	case IO_WRITE:
		io->writes++;
		io->write_bytes += bytes;
		break;
	case IO_SYNC:
		io->syncs++;
		break;
	case IO_OPEN:
		io->opens++;
		break;
	case IO_CLOSE:
	case IO_METADATA:
	case IO_FAULT:
	case IO_UNKNOWN:
		break;
	}
	if (!call->second_half) {
		io->calls++;
		io->longest_ns = MAX(io->longest_ns, op->end_ns - op->start_ns);
		io->errors += op_call_failed(call);
		*(call->op == IO_FAULT ? &io->fault_ns : &io->time_ns) += op->end_ns - op->start_ns;
		reasons_add(io->reasons_ns, call->timing.reasons_ns);
	}
}

static void add_call(struct totals *t, const struct op *op)
{
	const struct op_call *call = &op->call;
	struct call_totals *sum = &t->calls[call->call];

	if (op->incomplete) {
		sum->incomplete += !call->second_half;
		return;
	}
	add_call_to(&owners_process(&t->state->processes, op->process)->io, op);
	add_call_to(&mount_rows_find(t->mounts, op_mount(op))->io, op);
	for (size_t i = 0; i < t->groups->len; i++)
		add_call_to(group_of(t, i, op, NULL), op);
	/* A failed open or a sync(2) is about no file at all. */
	if (op->file || io_op_transfers(call->op)) {
		struct file_totals *file = owners_file(&t->state->files, op->file);

		add_call_to(&file->io, op);
		file->container = process_own_root(op->process);
		file->readahead_used_bytes += call->readahead_used_bytes;
		if (file->io_path && io_op_transfers(call->op))
			g_clear_pointer(&file->io_path, free);
	}
	if (call->second_half)
		return;

	sum->count++;
	histogram_add(&sum->latency_ns, op->end_ns - op->start_ns);
	for (int part = 0; part < PART_COUNT; part++)
		sum->breakdown_ns[part] += call->timing.breakdown_ns[part];
	reasons_add(sum->reasons_ns, call->timing.reasons_ns);
	sum->errors += op_call_failed(call);
	if (call->result >= 0 && io_op_transfers(call->op)) {
		sum->bytes += call->result;
		histogram_add(&sum->size_bytes, call->result);
	}
	slowest_add(&t->slowest, op);
}

static void add_device_bytes(struct io_totals *io, enum block_op op, const struct op_share *share)
{
	*(op == BLOCK_READ ? &io->device_read_bytes : &io->device_write_bytes) += share->size_bytes;
	if (op == BLOCK_READ && share->io_class == CLASS_MMAP)
		io->mmap_bytes += share->size_bytes;
}

/* For a process, a mount or a group. */
static void add_share_to(struct io_totals *io, enum block_op op, const struct op_share *share)
{
	add_device_bytes(io, op, share);
	io->journal_bytes += share->io_class == CLASS_JOURNAL ? share->size_bytes : 0;
	io->metadata_bytes += share->io_class == CLASS_METADATA ? share->size_bytes : 0;
}

static void add_share(struct totals *t, const struct op *request, const struct op_share *share)
{
	enum block_op op = request->block.op;
	struct file_totals *file = share->file ? owners_file(&t->state->files, share->file) : NULL;
	uint32_t bytes = share->size_bytes;

	t->class_bytes[share->io_class] += bytes;
	if (share->link == LINK_INFERRED && share->io_class != CLASS_UNKNOWN)
		t->inferred_bytes += bytes;
	if (share->added_by)
		t->stack_bytes += bytes;
	add_share_to(&owners_process(&t->state->processes, share->process)->io, op, share);
	add_share_to(&mount_rows_find(t->mounts, share->file ? share->file->mount : NULL)->io, op,
		     share);
	for (size_t i = 0; i < t->groups->len; i++)
		add_share_to(group_of(t, i, request, share), op, share);
	if (share->io_class == CLASS_JOURNAL) {
		t->journal_hooks |= 1U << (share->xfs_log ? HOOK_XFS_LOG_FORCE : HOOK_JBD2_WAIT);
		if (file)
			file->io.journal_bytes += bytes;
	} else if (share->io_class == CLASS_METADATA) {
		if (file)
			file->io.metadata_bytes += bytes;
	} else if (file || (share->io_class != CLASS_UNKNOWN && share->io_class != CLASS_SWAP &&
			    !share->added_by)) {
		file = file ? file : &t->other_files;
		add_device_bytes(&file->io, op, share);
		file->readahead_bytes += share->readahead_bytes;
	}
}

static void add_duration(struct histogram *h, uint64_t start_ns, uint64_t end_ns)
{
	if (start_ns <= end_ns && end_ns != TIME_UNKNOWN)
		histogram_add(h, end_ns - start_ns);
}

static void add_request(struct totals *t, const struct op *op)
{
	const struct op_block *block = &op->block;
	const uint64_t *stage_ns = block->stage_ns;
	struct request_totals *sum =
		&find_device(t->state, block->device->index)->totals.ops[block->op];

	sum->bytes += block->done_bytes;
	sum->requeues += block->requeues;
	for (uint32_t i = 0; i < block->command_count; i++) {
		sum->failed_commands += command_failed(&block->commands[i].result);
		sum->timeouts += block->commands[i].result.timed_out;
	}
	if (block->bottom && block_op_transfers(block->op))
		for (uint32_t i = 0; i < block->share_count; i++)
			add_share(t, op, &block->shares[i]);
	if (op->incomplete) {
		sum->incomplete++;
		return;
	}
	sum->count++;
	sum->errors += block->error != 0;
	if (block->op != BLOCK_FLUSH)
		histogram_add(&sum->size_bytes, block->size_bytes);
	add_duration(&sum->queue_ns, stage_ns[STAGE_QUEUE], stage_ns[STAGE_ISSUE]);
	add_duration(&sum->device_ns, stage_ns[block->bio_based ? STAGE_QUEUE : STAGE_ISSUE],
		     stage_ns[STAGE_COMPLETE]);
	add_duration(&sum->total_ns, stage_ns[STAGE_QUEUE], stage_ns[STAGE_COMPLETE]);
}

static void add_network_bytes(struct io_totals *io, const struct op_rpc *rpc)
{
	*(rpc->direction == DIRECTION_READ ? &io->network_read_bytes : &io->network_write_bytes) +=
		rpc->reply.done_bytes;
}

static void add_rpc(struct totals *t, const struct op *op)
{
	struct mount_totals *mount = mount_rows_find(t->mounts, op->rpc.mount);
	struct file_totals *file;

	t->state->unlisted_rpcs += !mount_rows_add_rpc(mount, op);
	if (op->rpc.direction == DIRECTION_NONE)
		return;
	add_network_bytes(&mount->io, &op->rpc);
	add_network_bytes(&owners_process(&t->state->processes, op->process)->io, &op->rpc);
	for (size_t i = 0; i < t->groups->len; i++)
		add_network_bytes(group_of(t, i, op, NULL), &op->rpc);
	file = owners_file(&t->state->files, op->file);
	add_network_bytes(&file->io, &op->rpc);
	file->readahead_bytes += op->rpc.readahead_bytes;
}

static void add_fault(struct totals *t, const struct op *op)
{
	struct file_totals *file = owners_file(&t->state->files, op->file);

	t->faults++;
	file->io.faults++;
	file->readahead_used_bytes += op->page.readahead_used_bytes;
	owners_process(&t->state->processes, op->process)->io.faults++;
	mount_rows_find(t->mounts, op_mount(op))->io.faults++;
	for (size_t i = 0; i < t->groups->len; i++)
		group_of(t, i, op, NULL)->faults++;
}

void totals_add_stuck(struct totals *t, const struct op *op)
{
	t->stuck_count++;
	slowest_add(op->kind == OP_CALL ? &t->stuck_calls : &t->stuck_requests, op);
}

void totals_add(struct totals *t, const struct op *op)
{
	if (op_stuck(op))
		totals_add_stuck(t, op);
	switch (op->kind) {
	case OP_CALL:
		add_call(t, op);
		break;
	case OP_BLOCK:
		add_request(t, op);
		break;
	case OP_FAULT:
		add_fault(t, op);
		break;
	case OP_RPC:
		add_rpc(t, op);
		break;
	case OP_RENAME:
		owners_rename(&t->state->files, op->file);
		break;
	case OP_PAGE:
		break;
	}
}

static int compare_devices(const void *left, const void *right)
{
	const struct device_totals *a = *(void *const *)left, *b = *(void *const *)right;

	return (a->device.dev > b->device.dev) - (a->device.dev < b->device.dev);
}

static bool device_was_used(const struct device_totals *d, bool by_events)
{
	for (int op = 0; op < BLOCK_OP_COUNT; op++)
		if (d->ops[op].count || d->ops[op].incomplete)
			return true;
	for (int stage = 0; by_events && stage < STAGE_COUNT; stage++)
		if (d->device.events[stage])
			return true;
	return false;
}

static void list_devices(struct totals *t)
{
	const struct source *source = t->state->source;
	GPtrArray *list = g_ptr_array_new();
	const struct device *device;

	for (uint32_t index = 0; (device = join_device(source->join, index)); index++) {
		struct device_slot *slot = find_device(t->state, index);

		slot->totals.device = *device;
		for (int stage = 0; stage < STAGE_COUNT; stage++)
			slot->totals.device.events[stage] -= slot->events_before[stage];
		memcpy(slot->events_before, device->events, sizeof(device->events));
		if (device_was_used(&slot->totals, t->known.device_events) &&
		    (!source->filter || filter_keeps_device(source->filter, device->dev)))
			g_ptr_array_add(list, &slot->totals);
	}
	g_ptr_array_sort(list, compare_devices);
	t->device_count = list->len;
	t->devices = (struct device_totals **)g_ptr_array_free(list, false);
}

/* A count may fall, as when a frame that was taken for lost turns up. What is new is then 0. */
static void keep_what_is_new(uint64_t *counts, uint64_t *before, int count)
{
	for (int i = 0; i < count; i++) {
		counts[i] -= MIN(counts[i], before[i]);
		before[i] += counts[i];
	}
}

/* Sets the loss to that since the last interval. */
static void count_loss(struct totals *t)
{
	struct totals_state *state = t->state;
	struct loss *loss = &t->loss;

	*loss = source_loss(state->source);
	keep_what_is_new(loss->counts, state->loss_before.counts, LOSS_COUNT);
	keep_what_is_new(loss->caps, state->loss_before.caps, CAP_COUNT);
	loss->counts[LOSS_EVICTED_FILE_ROWS] = loss->caps[CAP_FILE_ROWS] = state->files.evicted;
	loss->counts[LOSS_EVICTED_PROCESS_ROWS] = loss->caps[CAP_PROCESS_ROWS] =
		state->processes.evicted;
	loss->counts[LOSS_EVICTED_GROUP_ROWS] = loss->caps[CAP_GROUP_ROWS] =
		totals_groups(t) ? totals_groups(t)->rows.evicted : 0;
	loss->caps[CAP_PROCEDURES] = state->unlisted_rpcs;
}

void totals_finish(struct totals *t, uint64_t end_ns)
{
	struct totals_state *state = t->state;
	const struct source *source = state->source;

	if (source->filter)
		end_ns = MIN(end_ns, filter_settings(source->filter)->to_ns);
	t->end_ns = MAX(end_ns, t->start_ns);
	t->info = source->info;
	t->filter = source->filter;
	t->known = source_known(source);
	t->events = source->events - state->events_before;
	state->events_before = source->events;
	count_loss(t);
	list_devices(t);

	mount_rows_sort(t->mounts);
	for (size_t i = 0; i < t->groups->len; i++)
		rows_sort(&((struct groups *)t->groups->pdata[i])->rows);
	rows_sort(&state->files);
	t->files = (struct file_totals **)state->files.all;
	t->file_count = state->files.count;
	rows_sort(&state->processes);
	t->processes = (struct process_totals **)state->processes.all;
	t->process_count = state->processes.count;
}

static void consume_op(void *t, const struct op *op)
{
	totals_add(t, op);
}

static void consume_end(void *context)
{
	struct totals *t = context;

	totals_finish(t, t->state->source->now_ns);
}

struct consumer totals_consumer(struct totals *t)
{
	return (struct consumer){ .context = t, .op = consume_op, .finish = consume_end };
}

static void clear_requests(struct request_totals *sum)
{
	histogram_clear(&sum->queue_ns);
	histogram_clear(&sum->device_ns);
	histogram_clear(&sum->total_ns);
	histogram_clear(&sum->size_bytes);
	*sum = (struct request_totals){ 0 };
}

void totals_restart(struct totals *t)
{
	struct totals_state *state = t->state;

	for (int call = 0; call < CALL_COUNT; call++) {
		histogram_clear(&t->calls[call].latency_ns);
		histogram_clear(&t->calls[call].size_bytes);
	}
	for (uint32_t index = 0; index < state->devices->len; index++)
		for (int op = 0; op < BLOCK_OP_COUNT; op++)
			clear_requests(&find_device(state, index)->totals.ops[op]);
	rows_clear(&state->files);
	rows_clear(&state->processes);
	slowest_clear(&t->slowest);
	slowest_clear(&t->stuck_calls);
	slowest_clear(&t->stuck_requests);
	g_free(t->devices);
	g_ptr_array_set_size(t->mounts, 0);
	for (size_t i = 0; i < t->groups->len; i++)
		groups_empty(t->groups->pdata[i]);
	state->unlisted_rpcs = 0;
	*t = (struct totals){ .slowest = t->slowest,
			      .stuck_calls = t->stuck_calls,
			      .stuck_requests = t->stuck_requests,
			      .start_ns = t->end_ns,
			      .mounts = t->mounts,
			      .groups = t->groups,
			      .state = state };
}

void totals_free(struct totals *t)
{
	if (!t)
		return;
	totals_restart(t);
	g_ptr_array_unref(t->mounts);
	g_ptr_array_unref(t->groups);
	g_ptr_array_unref(t->state->devices);
	free(t->state);
	free(t);
}

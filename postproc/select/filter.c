/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * filter.c - choose operations by process, thread, file, device and time.
 */
#include "select/filter.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/glob.h"

#define DEVICE_LIMIT 65536
#define ANCESTOR_LIMIT 1024
#define COMM_LENGTH 15 /* the kernel cuts a name here */

struct filter {
	const struct filter_settings *settings;
	GHashTable *devices; /* the numbers of those chosen */
	GHashTable *above;   /* partitions and stacked devices seen to pass I/O on to them */
	struct op narrowed, cut;
	struct wait cut_sleep;
	GArray *shares;
	char *missed_name;
};

static void add_device(GHashTable *set, uint32_t dev)
{
	if (g_hash_table_size(set) < DEVICE_LIMIT)
		g_hash_table_add(set, GUINT_TO_POINTER(dev));
}

static void add_if_number(struct filter *f, const char *text)
{
	g_auto(GStrv) parts = g_strsplit_set(text, ",:", -1);
	guint64 major, minor;

	if (g_strv_length(parts) == 2 &&
	    g_ascii_string_to_unsigned(parts[0], 10, 0, DEV_MAJOR(~0U), &major, NULL) &&
	    g_ascii_string_to_unsigned(parts[1], 10, 0, DEV_MINOR(~0U), &minor, NULL))
		add_device(f->devices, DEV_OF(major, minor));
}

struct filter *filter_new(const struct filter_settings *settings)
{
	if (!filter_chooses_threads(settings) && !filter_chooses_files(settings) &&
	    !settings->devices && !settings->from_ns && settings->to_ns == TIME_UNKNOWN)
		return NULL;

	struct filter *f = xcalloc(1, sizeof(*f));

	f->settings = settings;
	f->devices = g_hash_table_new(NULL, NULL);
	f->above = g_hash_table_new(NULL, NULL);
	f->shares = g_array_new(false, false, sizeof(struct op_share));
	for (size_t i = 0; settings->devices && i < settings->devices->len; i++)
		add_if_number(f, settings->devices->pdata[i]);
	return f;
}

void filter_observe(struct filter *f, const struct event *ev)
{
	const GPtrArray *names = f->settings->devices;

	if (!names)
		return;
	for (size_t i = 0; ev->kind == EVENT_DISK_NAME && i < names->len; i++) {
		const char *name = names->pdata[i];

		if (g_str_has_prefix(name, "/dev/"))
			name += strlen("/dev/");
		if (g_strcmp0(name, ev->text) == 0)
			add_device(f->devices, ev->disk.dev);
	}
	if ((ev->kind == EVENT_BIO_REMAP || ev->kind == EVENT_RQ_REMAP) &&
	    ev->block.from.dev != ev->block.dev && filter_keeps_file_system(f, ev->block.dev))
		add_device(f->above, ev->block.from.dev);
}

bool filter_keeps_time(const struct filter *f, uint64_t time_ns)
{
	return time_ns >= f->settings->from_ns && time_ns < f->settings->to_ns;
}

static bool is_listed(const GArray *numbers, uint64_t number)
{
	for (size_t i = 0; i < numbers->len; i++)
		if (g_array_index(numbers, uint64_t, i) == number)
			return true;
	return false;
}

bool filter_keeps_pid(const struct filter *f, uint32_t pid)
{
	return !f->settings->pids || (pid && is_listed(f->settings->pids, pid));
}

static bool keeps_name(const GPtrArray *globs, const char *comm)
{
	for (size_t i = 0; globs && i < globs->len; i++)
		if (strncmp(globs->pdata[i], comm, COMM_LENGTH) == 0 ||
		    fnmatch(globs->pdata[i], comm, 0) == 0)
			return true;
	return !globs;
}

bool filter_keeps_comm(const struct filter *f, const char *comm)
{
	return keeps_name(f->settings->comms, comm);
}

static bool keeps_cgroup(const GPtrArray *globs, const struct cgroup *cgroup)
{
	for (size_t i = 0; globs && cgroup && i < globs->len; i++)
		if (glob_matches_path(globs->pdata[i], cgroup->path) ||
		    g_strcmp0(globs->pdata[i], cgroup->unit) == 0 ||
		    g_strcmp0(globs->pdata[i], cgroup->container) == 0)
			return true;
	return !globs;
}

bool filter_keeps_thread(const struct filter *f, const char *name, uint32_t uid,
			 const struct cgroup *cgroup)
{
	const struct filter_settings *s = f->settings;

	return keeps_name(s->threads, name) && keeps_cgroup(s->cgroups, cgroup) &&
	       (!s->uids || (uid != UID_UNKNOWN && is_listed(s->uids, uid)));
}

/* Unlike a pattern for files, it does not take in what is mounted below. */
bool filter_keeps_mount(const struct filter *f, const char *path)
{
	const GPtrArray *globs = f->settings->mounts;

	for (size_t i = 0; globs && path && i < globs->len; i++) {
		const char *glob = globs->pdata[i];

		if (fnmatch(glob, path, 0) == 0 ||
		    (g_str_has_prefix(glob, path) &&
		     !glob[strlen(path) + (glob[strlen(path)] == '/')]))
			return true;
	}
	return !globs;
}

bool filter_keeps_path(const struct filter *f, const char *path)
{
	const GPtrArray *globs = f->settings->paths;

	for (size_t i = 0; globs && path && i < globs->len; i++)
		if (glob_matches_path(globs->pdata[i], path))
			return true;
	return !globs;
}

bool filter_keeps_device(const struct filter *f, uint32_t dev)
{
	return !f->settings->devices || g_hash_table_contains(f->devices, GUINT_TO_POINTER(dev));
}

bool filter_keeps_file_system(const struct filter *f, uint32_t dev)
{
	return filter_keeps_device(f, dev) ||
	       g_hash_table_contains(f->above, GUINT_TO_POINTER(dev));
}

bool filter_is_bottom(const struct filter *f, const struct device *device)
{
	return !device->stacked ||
	       (f && f->settings->devices &&
		!g_hash_table_contains(f->above, GUINT_TO_POINTER(device->dev)));
}

static bool keeps_process(const struct filter *f, const struct process *process)
{
	if (!process)
		return !filter_chooses_threads(f->settings);
	if (!filter_keeps_comm(f, process->comm) ||
	    !filter_keeps_thread(f, process->thread_name, process->uid, process->cgroup))
		return false;
	for (unsigned depth = 0; process && depth < ANCESTOR_LIMIT; depth++) {
		if (filter_keeps_pid(f, process->pid) || filter_keeps_pid(f, process->parent_pid))
			return true;
		process = process->parent;
	}
	return false;
}

bool filter_keeps_file(const struct filter *f, const struct file *file)
{
	return filter_keeps_path(f, file ? file->path : NULL) &&
	       filter_keeps_mount(f, file && file->mount ? file->mount->path : NULL);
}

static bool keeps_owner(const struct filter *f, const struct process *process,
			const struct file *file)
{
	return keeps_process(f, process) && filter_keeps_file(f, file);
}

/* Leaves a request with the shares in f->shares, starting where the first of them does. */
static void narrow(struct filter *f, struct op *op)
{
	struct op_share *shares = (struct op_share *)f->shares->data;
	uint32_t start = shares[0].request_offset;

	op->process = shares[0].process;
	op->file = shares[0].file;
	op->block.sector += start / SECTOR_BYTES;
	op->block.shares = shares;
	op->block.share_count = f->shares->len;
	op->block.done_bytes = 0;
	for (size_t i = 0; i < f->shares->len; i++) {
		shares[i].request_offset -= MIN(start, shares[i].request_offset);
		op->block.done_bytes += shares[i].size_bytes;
	}
	op->block.size_bytes = op->block.done_bytes;
}

static const struct op *filter_request(struct filter *f, const struct op *op)
{
	const struct op_block *block = &op->block;

	if (!filter_keeps_device(f, block->device->dev))
		return NULL;
	g_array_set_size(f->shares, 0);
	for (uint32_t i = 0; i < block->share_count; i++)
		if (keeps_owner(f, block->shares[i].process, block->shares[i].file))
			g_array_append_val(f->shares, block->shares[i]);
	if (block->share_count ? !f->shares->len : !keeps_owner(f, op->process, op->file))
		return NULL;

	f->narrowed = *op;
	if (f->shares->len < block->share_count)
		narrow(f, &f->narrowed);
	f->narrowed.block.bottom |= block->device->stacked && filter_is_bottom(f, block->device);
	return &f->narrowed;
}

static bool keeps_place(const struct filter *f, const struct op *op)
{
	if (!f->settings->devices || (op->file && filter_keeps_file_system(f, op->file->id.dev)))
		return true;
	if (op_stuck(op) && op_stuck(op)->device &&
	    filter_keeps_file_system(f, op_stuck(op)->device->dev))
		return true;
	for (uint32_t i = 0; op->kind == OP_CALL && i < op->call.timing.wait_count; i++)
		if (op->call.timing.waits[i].kind == WAIT_BIO &&
		    filter_keeps_file_system(f, op->call.timing.waits[i].bio.device->dev))
			return true;
	return false;
}

static bool keeps_any_name(const struct filter *f, const struct op *op)
{
	return filter_keeps_path(f, op->file ? op->file->path : NULL) ||
	       (op->kind == OP_CALL && filter_keeps_path(f, op->call.path)) ||
	       (op->kind == OP_CALL && filter_keeps_path(f, op->call.second_path)) ||
	       (op->kind == OP_RENAME && filter_keeps_path(f, op->old_path));
}

/*
 * Of the reasons so far, that of one long sleep can be told from those of the whole call. So can
 * the largest, for as much of it as does not fit into the rest of the call.
 */
static void cut_reasons(struct filter *f, const struct op *op, struct extent time)
{
	const struct timing *whole = &op->call.timing;
	const struct wait *longest = timing_main_sleep(whole);
	struct timing *timing = &f->cut.call.timing;
	uint64_t ns = 0;

	if (longest && longest->sleep.count == 1 && extent_overlaps(longest->time, time)) {
		f->cut_sleep = *longest;
		f->cut_sleep.time = extent_common(longest->time, time);
		ns = f->cut_sleep.sleep.ns = MIN(longest->sleep.ns, extent_size(f->cut_sleep.time));
		timing->reasons_ns[longest->reason] = ns;
		timing->sleeps = &f->cut_sleep;
		timing->sleep_count = 1;
	} else {
		enum reason largest = reasons_largest(whole->reasons_ns);

		ns = whole->reasons_ns[largest] -
		     MIN(whole->reasons_ns[largest], op->end_ns - time.end);
		timing->reasons_ns[largest] = ns = MIN(ns, extent_size(time));
	}
	timing->reasons_ns[REASON_UNEXPLAINED] += extent_size(time) - ns;
}

/* What hangs at --to ends after it. Returns that as it was then, and NULL for anything else. */
static const struct op *stuck_at_end(struct filter *f, const struct op *op)
{
	uint64_t to_ns = f->settings->to_ns;
	struct stuck *stuck = op->kind == OP_CALL  ? &f->cut.call.stuck
			      : op->kind == OP_RPC ? &f->cut.rpc.stuck
						   : &f->cut.block.stuck;

	if (!op_stuck(op) || op->end_ns < to_ns || add_capped(op->start_ns, STUCK_NS) > to_ns ||
	    f->settings->from_ns >= to_ns)
		return NULL;
	f->cut = *op;
	f->cut.end_ns = to_ns;
	f->cut.incomplete = true;
	stuck->ns = MIN(stuck->ns, to_ns - op->start_ns);
	stuck->io_ns = MIN(stuck->io_ns, stuck->ns);
	if (op->kind == OP_RPC) {
		f->cut.rpc.reply = (struct rpc_reply){ 0 };
		return &f->cut;
	}
	if (op->kind == OP_BLOCK) {
		f->cut.block.stage_ns[STAGE_COMPLETE] = TIME_UNKNOWN;
		f->cut.block.done_bytes = f->cut.block.share_count = f->cut.block.error = 0;
		return &f->cut;
	}
	f->cut.call.result = 0;
	f->cut.call.cache_hit_bytes = f->cut.call.prefetched_bytes = 0;
	f->cut.call.timing = (struct timing){ .breakdown_ns[PART_OTHER] = to_ns - op->start_ns };
	cut_reasons(f, op, (struct extent){ op->start_ns, to_ns });
	return &f->cut;
}

static const struct op *filter_at_any_time(struct filter *f, const struct op *op)
{
	if (op->kind == OP_BLOCK)
		return filter_request(f, op);
	if (!keeps_process(f, op->process) || !keeps_place(f, op) || !keeps_any_name(f, op) ||
	    !filter_keeps_mount(f, op_mount(op) ? op_mount(op)->path : NULL))
		return NULL;
	if (op->kind == OP_RENAME && !f->missed_name && !filter_keeps_path(f, op->old_path))
		f->missed_name = g_strdup(op->old_path);
	return op;
}

const struct op *filter_op(struct filter *f, const struct op *op)
{
	if (!filter_keeps_time(f, op->end_ns) && !(op = stuck_at_end(f, op)))
		return NULL;
	return filter_at_any_time(f, op);
}

const struct op *filter_late_op(struct filter *f, const struct op *op)
{
	uint64_t to_ns = f->settings->to_ns;

	return op->start_ns < to_ns && op->end_ns >= to_ns ? filter_at_any_time(f, op) : NULL;
}

const char *filter_missed_name(const struct filter *f)
{
	return f->missed_name;
}

const struct filter_settings *filter_settings(const struct filter *f)
{
	return f->settings;
}

void filter_free(struct filter *f)
{
	if (!f)
		return;
	g_hash_table_unref(f->devices);
	g_hash_table_unref(f->above);
	g_array_unref(f->shares);
	g_free(f->missed_name);
	free(f);
}

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * by_path.c - give each call, rename and request to the track of its file.
 *
 * Every file that is written has a track, whatever its name, since a checkpoint is often written
 * under one that does not match and then renamed.
 */
#include "training/by_path.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "training/tracks.h"

/* Open flags, as captures give them. */
#define OPEN_ACCESS 03U
#define OPEN_TRUNCATE 01000U

struct by_path {
	struct tracks tracks;
	struct disk_array *members; /* for a call's id, its track's serial */
	struct file_id last_synced;
	uint64_t unseen_files;
};

struct by_path *by_path_new(const struct path_rules *rules, const char *scratch,
			    struct data_sink sink, struct loss *loss)
{
	struct by_path *b = xcalloc(1, sizeof(*b));

	b->tracks.rules = rules;
	b->tracks.sink = sink;
	b->tracks.loss = loss;
	if (scratch) {
		b->members = disk_array_new(scratch);
		b->tracks.operations = disk_array_new(scratch);
	}
	tracks_init(&b->tracks);
	return b;
}

static void set_member(struct by_path *b, uint64_t call_id, const struct track *t)
{
	if (b->members && call_id)
		disk_array_set(b->members, call_id, t->serial);
}

static void take(struct by_path *b, struct track *t, const struct op *op)
{
	if (op->kind == OP_CALL) {
		data_io_add_call(&t->io, op);
		set_member(b, op->self->id, t);
	} else {
		t->io.faults++;
	}
	t->start_ns = MIN(t->start_ns, op->start_ns);
	t->end_ns = MAX(t->end_ns, op->end_ns);
	t->unsure |= op->unsure || op->incomplete;
	tracks_touch(&b->tracks, t, op->end_ns);
}

static bool is_idle(const struct track *t, const struct op *op)
{
	return op->start_ns >= t->end_ns + DATA_IDLE_NS;
}

static uint64_t reader_of(const struct process *process)
{
	return process ? process->serial : UINT64_MAX;
}

static struct track *reading_of(const struct by_path *b, const struct op *op)
{
	return tracks_find(&b->tracks, &op->file->id, reader_of(op->process));
}

static bool matches(const struct by_path *b, const char *path, bool written)
{
	struct path_match match;

	return path_rules_match(b->tracks.rules, path, written, &match);
}

/* A name may also arrive late, or change by a rename that was not seen. */
static void follow_name(struct by_path *b, struct track *t, const struct op *op)
{
	if (op->file->path && g_strcmp0(t->path, op->file->path) != 0)
		tracks_name(&b->tracks, t, op->file->path, op->start_ns, !t->group);
}

static void on_open(struct by_path *b, const struct op *op)
{
	struct track *t = reading_of(b, op);
	bool creat = call_infos[op->call.call].creates;

	if (t && t->active && t->open) {
		take(b, t, op);
		return;
	}
	if (t && !t->active)
		tracks_retire(&b->tracks, t);
	t = tracks_add(&b->tracks, op, reader_of(op->process));
	t->open = true;
	t->open_id = op->self->id;
	t->for_writing = creat || op->call.flags & OPEN_ACCESS;
	t->truncated = creat || op->call.flags & OPEN_TRUNCATE;
	take(b, t, op);
}

static void on_close(struct by_path *b, const struct op *op)
{
	struct track *t = reading_of(b, op);
	struct track *written = tracks_find(&b->tracks, &op->file->id, 0);

	if (written)
		file_sync_close(&written->sync, op);
	if (!t || !t->open)
		t = written;
	if (!t || !t->open)
		return;
	t->open = false;
	t->close_id = op->self->id;
	take(b, t, op);
}

static void on_read(struct by_path *b, const struct op *op)
{
	struct track *t = reading_of(b, op);

	/* A fault does not say whether it reads or writes. */
	if (op->kind == OP_FAULT && t && t->for_writing)
		return;
	if (!t || (t->active && is_idle(t, op)))
		t = tracks_add(&b->tracks, op, reader_of(op->process));
	t->active = true;
	t->open |= op->kind == OP_CALL;
	follow_name(b, t, op);
	take(b, tracks_read(&b->tracks, t, op), op);
}

/* Returns the track of an open that has led to no read, or NULL. */
static struct track *bare_open(const struct by_path *b, const struct op *op)
{
	struct track *t = reading_of(b, op);

	return t && !t->active && (t->open || t->for_writing) ? t : NULL;
}

static void adopt_open(struct by_path *b, struct track *t, struct track *opened)
{
	if (!opened)
		return;
	set_member(b, opened->open_id, t);
	set_member(b, opened->close_id, t);
	data_io_merge(&t->io, &opened->io);
	t->start_ns = MIN(t->start_ns, opened->start_ns);
	t->open = true;
	tracks_retire(&b->tracks, opened);
}

static bool begins_anew(const struct track *t, const struct track *opened, const struct op *op,
			const struct data_op *span)
{
	if (opened && (opened->truncated || op->call.offset == t->first_offset))
		return true;
	if (t->sync.dirty && track_needs_sync(t))
		return false;
	return is_idle(t, op) || (span && t->span && span != t->span);
}

static void on_write(struct by_path *b, const struct op *op, struct data_op *span)
{
	struct track *t = tracks_find(&b->tracks, &op->file->id, 0);
	struct track *opened = bare_open(b, op);

	if (span && span->kind != DATA_CHECKPOINT)
		span = NULL;
	if (!t || begins_anew(t, opened, op, span)) {
		t = tracks_add(&b->tracks, op, 0);
		t->active = true;
		t->first_offset = op->call.offset;
	}
	if (span && t->span && span != t->span) {
		/* Its writes are still unsynced, and what becomes of them is no longer followed. */
		durability_add(&t->span->durability, &t->sync);
		t->span->unsure = true;
		t->span = NULL;
	}
	if (span)
		t->span = span;
	t->open = true;
	adopt_open(b, t, opened);
	file_sync_write(&t->sync, op);
	follow_name(b, t, op);
	take(b, t, op);
}

/* A mapping is written without calls, and its pages say when. */
static void on_dirty(struct by_path *b, const struct op *op)
{
	struct track *opened = bare_open(b, op);
	struct op write = *op;

	if (op->page.io_class != CLASS_MMAP && !(opened && opened->for_writing))
		return;
	write.kind = OP_CALL;
	write.call = (struct op_call){ .call = CALL_FAULT,
				       .op = IO_WRITE,
				       .fd = -1,
				       .offset = op->page.offset,
				       .size_bytes = op->page.size_bytes,
				       .result = (int64_t)op->page.size_bytes };
	on_write(b, &write, NULL);
	/* The write has taken over the open, which showed that further faults are no reads. */
	if (!reading_of(b, op))
		tracks_add(&b->tracks, op, reader_of(op->process))->for_writing = true;
}

/* Its instant has been counted, and has begun a track if one was due. */
static void on_timed_fault(struct by_path *b, const struct op *op)
{
	struct track *t = reading_of(b, op);

	if (!t || !t->active)
		t = tracks_find(&b->tracks, &op->file->id, 0);
	if (t && !is_idle(t, op))
		take(b, t, op);
}

static void on_file_sync(struct by_path *b, const struct op *op)
{
	struct track *t = tracks_find(&b->tracks, &op->file->id, 0);

	if (!t)
		return;

	bool needed = (call_promises_durability(op) || file_sync_covers(&t->sync, op)) &&
		      file_sync_data(&t->sync, op);

	if (!needed && is_idle(t, op))
		return;
	if (needed)
		b->last_synced = t->file;
	adopt_open(b, t, bare_open(b, op));
	follow_name(b, t, op);
	take(b, t, op);
}

/* A new file's name, too, is safe only once its directory has been synced. */
static struct track *finish_new_file(struct by_path *b, const struct op *op)
{
	struct track *t = tracks_find(&b->tracks, &b->last_synced, 0);

	if (!t || op->call.result < 0 || t->sync.dirty || t->sync.renamed ||
	    t->sync.store == STORE_NFS || is_idle(t, op) ||
	    path_depth_below(t->path, op->file->path) != 1)
		return NULL;
	t->sync.durable_ns = MAX(t->sync.durable_ns, op->end_ns);
	b->last_synced = (struct file_id){ 0 };
	return t;
}

/* One sync may serve many files. Its call goes to the latest, and to a checkpoint if it can. */
static struct track *later(struct track *so_far, struct track *t)
{
	return so_far && so_far->group && !t->group ? so_far : t;
}

static struct track *sync_directory(struct by_path *b, const struct op *op)
{
	struct track *latest = NULL;

	list_each (node, &b->tracks.renamed) {
		struct track *t = container_of(node, struct track, renamed);
		unsigned depth = t->replaced ? 0 : path_depth_below(t->path, op->file->path);

		if (depth && file_sync_names(&t->sync, op, 1ULL << MIN(depth - 1, 63)))
			latest = later(latest, t);
		if (t->replaced || !t->sync.unsynced_names)
			list_remove(node);
	}
	return latest ? latest : finish_new_file(b, op);
}

static struct track *sync_file_systems(struct by_path *b, const struct op *op)
{
	g_autoptr(GPtrArray) written = tracks_written(&b->tracks);
	struct track *latest = NULL;

	for (guint i = 0; i < written->len; i++) {
		struct track *t = written->pdata[i];

		if (!track_needs_sync(t) || (call_infos[op->call.call].syncs == SYNCS_FILE_SYSTEM &&
					     (!op->file || op->file->id.dev != t->file.dev)))
			continue;

		bool data = file_sync_data(&t->sync, op);

		if (file_sync_names(&t->sync, op, UINT64_MAX) || data)
			latest = later(latest, t);
	}
	return latest;
}

static void on_sync(struct by_path *b, const struct op *op)
{
	bool everything = call_syncs_file_systems(op->call.call);
	struct track *t = NULL;

	if (!everything && op->file && op->file->type != FILE_DIRECTORY)
		on_file_sync(b, op);
	else if (call_promises_durability(op) && (everything || op->file))
		t = everything ? sync_file_systems(b, op) : sync_directory(b, op);
	if (t)
		take(b, t, op);
}

/* Putting an old checkpoint aside is a rename too, but no part of its saving. */
static void rename_track(struct by_path *b, struct track *t, const char *path, unsigned level,
			 const struct op *op)
{
	bool again = t->sync.renamed && t->sync.top_rename >= level;
	bool saving = !t->group || (!again && !is_idle(t, op) && matches(b, path, true));

	if (saving) {
		file_sync_rename(&t->sync, level, op->start_ns);
		t->end_ns = MAX(t->end_ns, op->start_ns);
	}
	tracks_name(&b->tracks, t, path, op->start_ns, saving);
	if (saving && t->sync.unsynced_names && track_needs_sync(t))
		list_move_last(&b->tracks.renamed, &t->renamed);
}

static void on_directory_rename(struct by_path *b, const struct op *op)
{
	g_autoptr(GPtrArray) written = tracks_written(&b->tracks);

	for (guint i = 0; i < written->len; i++) {
		struct track *t = written->pdata[i];
		unsigned depth = path_depth_below(t->path, op->old_path);

		if (!depth)
			continue;

		g_autofree char *path =
			g_strconcat(op->file->path, t->path + strlen(op->old_path), NULL);

		rename_track(b, t, path, depth, op);
	}
}

static void on_rename(struct by_path *b, const struct op *op)
{
	struct track *t = tracks_find(&b->tracks, &op->file->id, 0);
	struct path_match match;

	if (!op->file->path)
		return;
	if (op->file->type == FILE_DIRECTORY && op->old_path)
		on_directory_rename(b, op);
	else if (t)
		rename_track(b, t, op->file->path, 0, op);
	else if (path_rules_match(b->tracks.rules, op->file->path, true, &match))
		b->unseen_files += match.kind == DATA_CHECKPOINT;
}

static void on_request(struct by_path *b, const struct op *op)
{
	for (uint32_t i = 0; i < op->block.share_count; i++) {
		const struct op_share *share = &op->block.shares[i];

		if (!share_is_file_data(op, share))
			continue;

		uint64_t reader = op->block.op == BLOCK_READ ? reader_of(share->process) : 0;
		struct track *t = tracks_find(&b->tracks, &share->file->id, reader);

		if (!t)
			continue;
		data_io_add_share(&t->io, op, share);
		file_sync_on_device(&t->sync);
	}
}

static void on_call(struct by_path *b, const struct op *op, struct data_op *span)
{
	if (op->call.op == IO_SYNC)
		on_sync(b, op);
	else if (!op->file || op->file->type == FILE_DIRECTORY)
		return;
	else if (op->call.op == IO_OPEN)
		on_open(b, op);
	else if (op->call.op == IO_CLOSE)
		on_close(b, op);
	else if (op->call.op == IO_READ)
		on_read(b, op);
	else if (op->call.op == IO_WRITE)
		on_write(b, op, span);
	else if (op->call.op == IO_FAULT)
		on_timed_fault(b, op);
}

void by_path_add(struct by_path *b, const struct op *op, struct data_op *span)
{
	if (op->kind == OP_CALL)
		on_call(b, op, span);
	else if (op->kind == OP_BLOCK)
		on_request(b, op);
	else if (op->kind == OP_FAULT && op->file)
		on_read(b, op);
	else if (op->kind == OP_PAGE && op->page.op == PAGE_DIRTY && op->background && op->file &&
		 op->file->type == FILE_REGULAR && op->page.io_class != CLASS_TRACER)
		on_dirty(b, op);
	else if (op->kind == OP_RENAME && op->file)
		on_rename(b, op);
	tracks_trim(&b->tracks);
}

void by_path_finish(struct by_path *b)
{
	tracks_clear(&b->tracks);
}

uint64_t by_path_owner(struct by_path *b, uint64_t call_id)
{
	return disk_array_get(b->tracks.operations, disk_array_get(b->members, call_id));
}

uint64_t by_path_unseen_files(const struct by_path *b)
{
	return b->unseen_files;
}

int by_path_check(const struct by_path *b, struct error *err)
{
	if (disk_array_check(b->members, err) < 0)
		return -1;
	return disk_array_check(b->tracks.operations, err);
}

void by_path_free(struct by_path *b)
{
	if (!b)
		return;
	tracks_clear(&b->tracks);
	disk_array_free(b->members);
	disk_array_free(b->tracks.operations);
	free(b);
}

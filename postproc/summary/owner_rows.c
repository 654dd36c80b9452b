/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * owner_rows.c - the totals' rows of files and of processes: find, order and fold them.
 */
#include "summary/owner_rows.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "model/cap_table.h"

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

/* By a loop, so that a new member cannot be left out. */
void io_totals_add(struct io_totals *into, const struct io_totals *from)
{
	for (size_t i = 0; i < offsetof(struct io_totals, longest_ns) / sizeof(uint64_t); i++)
		((uint64_t *)into)[i] += ((const uint64_t *)from)[i];
	into->longest_ns = MAX(into->longest_ns, from->longest_ns);
}

bool io_totals_used(const struct io_totals *io)
{
	static const struct io_totals nothing;

	return memcmp(io, &nothing, sizeof(*io)) != 0;
}

uint64_t io_totals_weight(const struct io_totals *io)
{
	return io->read_bytes + io->write_bytes + io->device_read_bytes + io->device_write_bytes +
	       io->network_read_bytes + io->network_write_bytes;
}

static int compare_files(const void *left, const void *right)
{
	const struct file_totals *a = *(void *const *)left, *b = *(void *const *)right;
	int order = ORDER(io_totals_weight(&b->io), io_totals_weight(&a->io));

	order = order ? order : ORDER(a->id.dev, b->id.dev);
	order = order ? order : ORDER(a->id.ino, b->id.ino);
	return order ? order : ORDER(a->id.generation, b->id.generation);
}

static void fold_file(struct row *other, struct row *row)
{
	struct file_totals *into = (struct file_totals *)other, *from = (struct file_totals *)row;

	if (into) {
		io_totals_add(&into->io, &from->io);
		into->readahead_bytes += from->readahead_bytes;
		into->readahead_used_bytes += from->readahead_used_bytes;
	}
	free(from->path);
	free(from->io_path);
	free(from);
}

static int compare_processes(const void *left, const void *right)
{
	const struct process_totals *a = *(void *const *)left, *b = *(void *const *)right;
	int order = ORDER(io_totals_weight(&b->io), io_totals_weight(&a->io));

	return order ? order : ORDER(a->process.serial, b->process.serial);
}

static void fold_process(struct row *other, struct row *row)
{
	if (other)
		io_totals_add(&((struct process_totals *)other)->io,
			      &((struct process_totals *)row)->io);
	free(row);
}

const struct row_type file_row_type = { compare_files, fold_file, MAX_FILE_ROWS };
const struct row_type process_row_type = { compare_processes, fold_process, MAX_PROCESS_ROWS };

static struct file_totals *find_file(const struct rows *rows, const struct file_id *id)
{
	struct file_totals *row = (struct file_totals *)map_find(&rows->map, file_id_key(id));

	while (row && !file_id_equal(&row->id, id))
		row = (struct file_totals *)map_find_next(&row->row.node);
	return row;
}

static void name_file(struct file_totals *row, const struct file *file)
{
	if (file->type != FILE_NONE)
		row->type = file->type;
	if (!file->path)
		return;
	row->name_flags = file->name_flags;
	memcpy(row->fs_type, file->fs_type, sizeof(row->fs_type));
	if (!row->path || strcmp(row->path, file->path) != 0) {
		free(row->path);
		row->path = xstrdup(file->path);
	}
}

struct file_totals *owners_file(struct rows *rows, const struct file *file)
{
	if (!file)
		return (struct file_totals *)rows->other;

	struct file_totals *row = find_file(rows, &file->id);

	if (!row) {
		row = xcalloc(1, sizeof(*row));
		row->id = file->id;
		rows_insert(rows, &row->row, file_id_key(&file->id));
	}
	name_file(row, file);
	return row;
}

void owners_rename(struct rows *rows, const struct file *file)
{
	struct file_totals *row = file ? find_file(rows, &file->id) : NULL;

	if (!row)
		return;
	if (!row->io_path && (row->io.reads || row->io.writes))
		row->io_path = g_steal_pointer(&row->path);
	name_file(row, file);
	if (g_strcmp0(row->io_path, row->path) == 0)
		g_clear_pointer(&row->io_path, free);
}

struct process_totals *owners_process(struct rows *rows, const struct process *process)
{
	if (!process)
		return (struct process_totals *)rows->other;

	struct process_totals *row = (struct process_totals *)map_find(&rows->map, process->serial);

	if (!row) {
		row = xcalloc(1, sizeof(*row));
		rows_insert(rows, &row->row, process->serial);
	}
	memcpy(&row->process, process, offsetof(struct process, parent));
	if (process->version >= row->process.version) {
		row->process.cgroup = process->cgroup;
		row->process.uid = process->uid;
		row->process.version = process->version;
	}
	return row;
}

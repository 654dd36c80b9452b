/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * iolog.c - write calls as a version 2 iolog, which every fio replays.
 */
#include "export/iolog.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/list.h"
#include "base/map.h"
#include "base/text.h"

#define FILE_LIMIT 100000U
#define NAME_BYTES 256U /* fio reads no more of a name */
#define OPEN_LIMIT 256U /* well within the usual limit on descriptors */

/* A name that fio knows. Files that had one path in turn share it. */
struct target {
	struct iolog_file file;
	struct list open; /* least recently used first */
};

/* A file keeps its first name, so that what is written before a rename can be read after it. */
struct alias {
	struct map_node node;
	struct file_id id;
	struct target *target;
};

struct iolog {
	FILE *out;
	const struct source *source;
	struct iolog_notes notes;
	GHashTable *targets; /* by name */
	GPtrArray *aliases;
	struct map alias_map;
	struct list open;
	size_t open_count;
	bool too_many_files;
};

static void free_target(void *target)
{
	g_free(((struct iolog_file *)target)->name);
	g_free(((struct iolog_file *)target)->path);
	free(target);
}

struct iolog *iolog_new(FILE *out, const struct source *source)
{
	struct iolog *log = xcalloc(1, sizeof(*log));

	log->out = out;
	log->source = source;
	log->notes.files = g_ptr_array_new_with_free_func(free_target);
	log->targets = g_hash_table_new(g_str_hash, g_str_equal);
	log->aliases = g_ptr_array_new_with_free_func(free);
	list_init(&log->open);
	fputs("fio version 2 iolog\n", out);
	return log;
}

/* A name that fio would cut short or split would send writes to another file. */
static bool can_hold(const struct file *file)
{
	g_autoptr(GString) scratch = g_string_new(NULL);
	const char *path = file->path;

	return path && path[0] == '/' && !(file->name_flags & NAME_TRUNCATED) &&
	       strlen(path) <= NAME_BYTES && !strchr(path, ' ') &&
	       text_terminal(scratch, path) == path;
}

static struct target *add_target(struct iolog *log, const struct file *file)
{
	bool held = can_hold(file);
	char *name = held ? g_strdup(file->path)
			  : g_strdup_printf("stand-in-%u-%u-%" PRIu64, DEV_MAJOR(file->id.dev),
					    DEV_MINOR(file->id.dev), file->id.ino);
	struct target *target = g_hash_table_lookup(log->targets, name);

	if (target) {
		g_free(name);
		return target;
	}
	target = xcalloc(1, sizeof(*target));
	target->file = (struct iolog_file){ .name = name, .stand_in = !held };
	target->file.path = held ? NULL : g_strdup(file->path);
	g_ptr_array_add(log->notes.files, target);
	g_hash_table_insert(log->targets, name, target);
	fprintf(log->out, "%s add\n", name);
	return target;
}

/* Returns NULL past the limit. */
static struct target *find_target(struct iolog *log, const struct file *file)
{
	uint64_t key = map_mix(file->id.dev, file->id.ino);
	struct alias *alias;

	for (struct map_node *n = map_find(&log->alias_map, key); n; n = map_find_next(n)) {
		alias = (struct alias *)n;
		if (!memcmp(&alias->id, &file->id, sizeof(file->id)))
			return alias->target;
	}
	if (log->aliases->len == FILE_LIMIT) {
		log->too_many_files = true;
		return NULL;
	}
	alias = xcalloc(1, sizeof(*alias));
	alias->id = file->id;
	alias->target = add_target(log, file);
	g_ptr_array_add(log->aliases, alias);
	map_insert(&log->alias_map, &alias->node, key);
	return alias->target;
}

static void close_oldest(struct iolog *log)
{
	struct target *oldest = container_of(log->open.next, struct target, open);

	fprintf(log->out, "%s close\n", oldest->file.name);
	list_remove(&oldest->open);
	log->open_count--;
}

static void act(struct iolog *log, const struct file *file, const char *action, uint64_t offset,
		uint64_t size_bytes)
{
	struct target *target = find_target(log, file);

	if (!target)
		return;
	if (!list_linked(&target->open)) {
		if (log->open_count == OPEN_LIMIT)
			close_oldest(log);
		fprintf(log->out, "%s open\n", target->file.name);
		log->open_count++;
	}
	list_move_last(&log->open, &target->open);
	fprintf(log->out, "%s %s %" PRIu64 " %" PRIu64 "\n", target->file.name, action, offset,
		size_bytes);
	log->notes.actions++;
	log->notes.trims += !strcmp(action, "trim");
	if (!strcmp(action, "read"))
		target->file.read_end = MAX(target->file.read_end, offset + size_bytes);
	else if (size_bytes)
		target->file.written = true;
}

static void add_call(struct iolog *log, const struct op *op)
{
	const struct op_call *call = &op->call;
	bool usable = op->file && op->file->type != FILE_DIRECTORY && !op->incomplete;
	enum sync_scope scope = call_infos[call->call].syncs;

	if (!io_op_infos[call->op].concerns_data)
		return;
	if (usable && call->op == IO_SYNC && !call->result && scope != SYNCS_RANGE &&
	    scope != SYNCS_FILE_SYSTEM)
		act(log, op->file, op_call_data_only(call) ? "datasync" : "sync", 0, 0);
	else if (usable && call->op != IO_SYNC && call->result > 0 && call->result <= UINT32_MAX &&
		 call->offset != OFFSET_UNKNOWN)
		act(log, op->file, call->op == IO_READ ? "read" : "write", call->offset,
		    call->result);
	else
		log->notes.left_out++;
}

static void add_request(struct iolog *log, const struct op *op)
{
	static const char *const actions[BLOCK_OP_COUNT] = {
		[BLOCK_READ] = "read",
		[BLOCK_WRITE] = "write",
		[BLOCK_FLUSH] = "sync",
		[BLOCK_DISCARD] = "trim",
	};
	const struct op_block *block = &op->block;
	uint32_t dev = block->device->dev;
	char path[48];
	const struct file file = { .id.dev = dev, .type = FILE_BLOCK_DEVICE, .path = path };

	snprintf(path, sizeof(path), "/dev/block/%u:%u", DEV_MAJOR(dev), DEV_MINOR(dev));
	if (op->incomplete || block->error || !actions[block->op] ||
	    (block->op != BLOCK_FLUSH && !block->size_bytes))
		log->notes.left_out++;
	else if (block->op == BLOCK_FLUSH)
		act(log, &file, actions[block->op], 0, 0);
	else
		act(log, &file, actions[block->op], block->sector * SECTOR_BYTES,
		    block->size_bytes);
}

static void add(void *context, const struct op *op)
{
	struct iolog *log = context;

	if (op->kind == OP_CALL)
		add_call(log, op);
	else if (op->kind == OP_BLOCK && op->block.bottom &&
		 !(log->source->info.layers & LAYER_SYSCALL))
		add_request(log, op);
}

static void finish(void *context)
{
	struct iolog *log = context;

	while (log->open_count)
		close_oldest(log);
}

static int check(void *context, struct error *err)
{
	const struct iolog *log = context;

	if (!log->too_many_files)
		return 0;
	return error_set(err, "an iolog would name more than %s files: narrow it with filters",
			 text_count(FILE_LIMIT).text);
}

struct consumer iolog_consumer(struct iolog *log)
{
	return (struct consumer){ .context = log, .op = add, .finish = finish, .check = check };
}

const struct iolog_notes *iolog_notes(const struct iolog *log)
{
	return &log->notes;
}

void iolog_free(struct iolog *log)
{
	if (!log)
		return;
	g_hash_table_unref(log->targets);
	g_ptr_array_unref(log->notes.files);
	g_ptr_array_unref(log->aliases);
	map_clear(&log->alias_map);
	free(log);
}

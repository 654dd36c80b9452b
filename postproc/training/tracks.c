/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * tracks.c - keep a bounded table of tracks, and gather them into operations by their names.
 */
#include "training/tracks.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "training/passes.h"

#define WORKER_COMM "pt_data_worker" /* as a DataLoader names its processes */

struct group {
	struct data_op op;
	char *name;
	char *key; /* in directories, while more files may join it */
	size_t tracks;
	uint64_t active_ns;
	bool begun; /* a track has been added to op */
};

/* The training data under one path, as one process reads it, or its workers between them. */
struct corpus {
	char *key; /* in corpora */
	uint64_t serial;
	size_t tracks;
	struct passes passes;
	struct list on_trial;
};

static void join_group(struct tracks *all, struct track *t, const struct group *namesake,
		       uint64_t now_ns);

void tracks_init(struct tracks *all)
{
	for (size_t sort = 0; sort < TRACK_SORTS; sort++)
		list_init(&all->lru[sort]);
	list_init(&all->renamed);
	all->directories = g_hash_table_new(g_str_hash, g_str_equal);
	all->corpora = g_hash_table_new(g_str_hash, g_str_equal);
}

static uint64_t file_key(const struct file_id *file, uint64_t reader)
{
	return map_mix(map_mix(file->ino, file->dev), reader);
}

struct track *tracks_find(const struct tracks *all, const struct file_id *file, uint64_t reader)
{
	struct map_node *node = map_find(&all->by_file, file_key(file, reader));

	for (; node; node = map_find_next(node)) {
		struct track *t = container_of(node, struct track, by_file);

		if (t->reader == reader && t->file.ino == file->ino && t->file.dev == file->dev &&
		    t->file.generation == file->generation)
			return t;
	}
	return NULL;
}

static void close_group(struct tracks *all, struct group *g)
{
	if (g->key)
		g_hash_table_remove(all->directories, g->key);
	g_clear_pointer(&g->key, g_free);
}

static void leave_group(struct tracks *all, struct group *g)
{
	if (!g || --g->tracks)
		return;
	if (g->begun)
		all->sink.put(all->sink.context, &g->op);
	close_group(all, g);
	g_free(g->name);
	free(g);
}

static void add_to_operation(struct group *g, const struct track *t)
{
	struct data_op *op = &g->op;
	uint64_t start_ns = t->start_ns, end_ns = t->end_ns;

	if (op->kind == DATA_CHECKPOINT && t->sync.written) {
		start_ns = t->sync.first_write_ns;
		end_ns = MAX(MAX(t->sync.dirtied_ns, t->sync.renamed_ns), t->sync.durable_ns);
		durability_add(&op->durability, &t->sync);
	}
	if (!g->begun || start_ns < op->start_ns) {
		op->start_ns = start_ns;
		op->pid = t->pid;
	}
	g->begun = true;
	op->files += !t->continues;
	op->end_ns = MAX(op->end_ns, MAX(end_ns, start_ns));
	op->unsure |= t->unsure;
	data_io_merge(&op->io, &t->io);
}

static void unlist(struct tracks *all, struct track *t)
{
	if (list_linked(&t->lru))
		all->counts[t->sort]--;
	list_remove(&t->lru);
}

static void relist(struct tracks *all, struct track *t)
{
	unlist(all, t);
	t->sort = (t->reader ? 0 : TRACK_WRITTEN) | (t->group || t->span ? TRACK_MATCHED : 0);
	all->counts[t->sort]++;
	list_append(&all->lru[t->sort], &t->lru);
}

/* Moves the tracks of a trial that has ended to the pass that it has become, if it has. */
static void end_trial(struct tracks *all, struct corpus *c)
{
	while (!list_empty(&c->on_trial)) {
		struct track *t = container_of(list_pop(&c->on_trial), struct track, on_trial);

		if (t->pass == c->passes.number)
			continue;
		t->continues = false;
		join_group(all, t, NULL, t->start_ns);
		t->group->active_ns = MAX(t->group->active_ns, t->end_ns);
	}
}

static void leave_corpus(struct tracks *all, struct corpus *c)
{
	if (!c || --c->tracks)
		return;
	g_hash_table_remove(all->corpora, c->key);
	passes_clear(&c->passes);
	g_free(c->key);
	free(c);
}

void tracks_retire(struct tracks *all, struct track *t)
{
	if (list_linked(&t->on_trial)) {
		passes_settle(&t->corpus->passes);
		end_trial(all, t->corpus);
	}
	if (t->span) {
		durability_add(&t->span->durability, &t->sync);
		t->span->unsure |= t->unsure;
	}
	if (t->group) {
		add_to_operation(t->group, t);
		if (all->operations)
			disk_array_set(all->operations, t->serial, t->group->op.serial);
	}
	leave_group(all, t->group);
	leave_corpus(all, t->corpus);
	map_remove(&all->by_file, &t->by_file);
	map_remove(&all->by_path, &t->by_path);
	unlist(all, t);
	list_remove(&t->renamed);
	g_free(t->path);
	free(t);
}

void tracks_trim(struct tracks *all)
{
	for (size_t sort = 0; sort < TRACK_SORTS; sort++) {
		list_each (node, &all->lru[sort]) {
			struct track *t = container_of(node, struct track, lru);

			if (all->counts[sort] <= MAX_DATA_FILES)
				break;
			all->loss->caps[CAP_DATA_FILES] += (sort & TRACK_WRITTEN) != 0;
			t->unsure |= !t->replaced && (t->sync.dirty || t->sync.unsynced_names);
			tracks_retire(all, t);
		}
	}
}

struct track *tracks_add(struct tracks *all, const struct op *op, uint64_t reader)
{
	struct track *old = tracks_find(all, &op->file->id, reader);
	struct track *t = xcalloc(1, sizeof(*t));

	/* It stays under its path, so that the new track sees a name come again. */
	if (old) {
		map_remove(&all->by_file, &old->by_file);
		old->replaced = true;
	}
	t->serial = t->opening = ++all->track_serial;
	t->file = op->file->id;
	t->reader = reader;
	t->pid = op->process ? op->process->pid : 0;
	t->loader = op->process && op->process->parent && !strcmp(op->process->comm, WORKER_COMM)
			    ? op->process->parent->serial
			    : reader;
	t->start_ns = t->end_ns = op->start_ns;
	map_insert(&all->by_file, &t->by_file, file_key(&t->file, reader));
	relist(all, t);
	return t;
}

void tracks_touch(struct tracks *all, struct track *t, uint64_t now_ns)
{
	if (t->group)
		t->group->active_ns = MAX(t->group->active_ns, now_ns);
	relist(all, t);
}

/* Files a track under its path. Returns the operation of the one that had the path before it. */
static const struct group *take_path(struct tracks *all, struct track *t)
{
	uint64_t key = map_mix(g_str_hash(t->path), t->reader);

	map_remove(&all->by_path, &t->by_path);
	for (struct map_node *node = map_find(&all->by_path, key); node;
	     node = map_find_next(node)) {
		struct track *old = container_of(node, struct track, by_path);

		if (old->reader == t->reader && strcmp(old->path, t->path) == 0) {
			old->replaced = true;
			map_remove(&all->by_path, node);
			map_insert(&all->by_path, &t->by_path, key);
			return old->group;
		}
	}
	map_insert(&all->by_path, &t->by_path, key);
	return NULL;
}

static struct group *new_group(struct tracks *all, const struct track *t,
			       const struct path_match *match)
{
	struct group *g = xcalloc(1, sizeof(*g));

	g->name = g_strndup(t->path, match->length);
	g->op = (struct data_op){
		.serial = ++all->group_serial,
		.kind = match->kind,
		.writes = !t->reader,
		.name = g->name,
		.of_directory = t->path[match->length],
		.pass = t->pass,
		.corpus = t->corpus ? t->corpus->serial : 0,
	};
	return g;
}

/* A checkpoint has each name once, so a name that comes again begins the next. */
static struct group *shared_group(struct tracks *all, const struct track *t,
				  const struct path_match *match, const struct group *namesake,
				  uint64_t now_ns)
{
	g_autofree char *key = g_strdup_printf(
		"%d %" PRIu64 " %" PRIu64 " %" PRIu64 " %.*s", match->kind, t->reader, t->pass,
		t->path[match->length] ? 0 : t->opening, (int)match->length, t->path);
	struct group *g = g_hash_table_lookup(all->directories, key);

	if (g && now_ns < g->active_ns + DATA_IDLE_NS &&
	    (g != namesake || match->kind != DATA_CHECKPOINT))
		return g;
	if (g)
		close_group(all, g);
	g = new_group(all, t, match);
	g->key = g_steal_pointer(&key);
	g_hash_table_insert(all->directories, g->key, g);
	return g;
}

static struct corpus *join_corpus(struct tracks *all, const struct track *t, size_t length)
{
	g_autofree char *key = g_strdup_printf("%" PRIu64 " %.*s", t->loader, (int)length, t->path);
	struct corpus *c = g_hash_table_lookup(all->corpora, key);

	if (!c) {
		c = xcalloc(1, sizeof(*c));
		c->key = g_steal_pointer(&key);
		c->serial = ++all->corpus_serial;
		passes_init(&c->passes, &all->reads_seen);
		list_init(&c->on_trial);
		g_hash_table_insert(all->corpora, c->key, c);
	}
	c->tracks++;
	return c;
}

/* Puts a track in the operation for its name and the current pass, if the name matches. */
static void join_group(struct tracks *all, struct track *t, const struct group *namesake,
		       uint64_t now_ns)
{
	struct path_match match;

	if (!path_rules_match(all->rules, t->path, !t->reader, &match))
		return;
	if (match.kind == DATA_DATALOADER && !t->corpus)
		t->corpus = join_corpus(all, t, match.length);
	t->pass = t->corpus ? t->corpus->passes.number : 0;

	struct group *g = t->path[match.length] || t->corpus
				  ? shared_group(all, t, &match, namesake, now_ns)
				  : new_group(all, t, &match);

	g->tracks++;
	g->active_ns = MAX(g->active_ns, now_ns);
	leave_group(all, t->group);
	t->group = g;
}

void tracks_name(struct tracks *all, struct track *t, const char *path, uint64_t now_ns, bool move)
{
	char *copy = g_strdup(path);

	g_free(t->path);
	t->path = copy;

	const struct group *namesake = take_path(all, t);

	if (!move)
		return;
	join_group(all, t, namesake, now_ns);
	if (t->group)
		relist(all, t);
}

static struct track *cut(struct tracks *all, struct track *from, const struct op *op)
{
	struct track *t = tracks_add(all, op, from->reader);

	t->opening = from->opening;
	t->active = true;
	t->open = from->open;
	t->for_writing = from->for_writing;
	t->corpus = from->corpus;
	t->corpus->tracks++;
	tracks_name(all, t, from->path, op->start_ns, true);
	t->continues = t->group == from->group;
	return t;
}

struct track *tracks_read(struct tracks *all, struct track *t, const struct op *op)
{
	struct corpus *c = t->corpus;
	uint64_t offset = op->kind == OP_CALL ? op->call.offset : op->page.offset;
	uint64_t bytes = op->kind == OP_CALL ? op_call_bytes(&op->call) : 1;

	if (!c || !bytes || (offset == OFFSET_UNKNOWN && t->has_read))
		return t;

	uint32_t trial = c->passes.trial;

	passes_read(&c->passes, &t->file, offset, bytes);
	if (c->passes.trial != trial)
		end_trial(all, c);

	bool joins_trial = c->passes.trial && !list_linked(&t->on_trial);

	if (t->has_read && (joins_trial || t->pass != c->passes.number))
		t = cut(all, t, op);
	else if (t->pass != c->passes.number)
		join_group(all, t, NULL, op->start_ns);
	if (joins_trial)
		list_append(&c->on_trial, &t->on_trial);
	t->has_read = true;
	return t;
}

bool track_needs_sync(const struct track *t)
{
	return t->span || !t->group || t->group->op.kind == DATA_CHECKPOINT;
}

GPtrArray *tracks_written(const struct tracks *all)
{
	GPtrArray *written = g_ptr_array_new();

	for (size_t sort = 0; sort < TRACK_SORTS; sort++) {
		if (!(sort & TRACK_WRITTEN))
			continue;
		list_each (node, &all->lru[sort]) {
			struct track *t = container_of(node, struct track, lru);

			if (!t->replaced)
				g_ptr_array_add(written, t);
		}
	}
	return written;
}

void tracks_clear(struct tracks *all)
{
	for (size_t sort = 0; sort < TRACK_SORTS; sort++)
		list_each (node, &all->lru[sort])
			tracks_retire(all, container_of(node, struct track, lru));
	map_clear(&all->by_file);
	map_clear(&all->by_path);
	g_clear_pointer(&all->directories, g_hash_table_unref);
	g_clear_pointer(&all->corpora, g_hash_table_unref);
}

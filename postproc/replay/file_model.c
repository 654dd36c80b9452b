/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * file_model.c - the names, sizes and space of a job's files.
 */
#include "replay/file_model.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/falloc.h>
#include <stdio.h>
#include <string.h>

#include "base/extent.h"

static void free_inode(void *inode)
{
	struct inode *file = inode;

	if (file->children)
		g_hash_table_unref(file->children);
	g_free(file->origin);
	g_free(file->name);
	g_free(file);
}

static struct inode *root_of(const struct file_model *m)
{
	return m->inodes->pdata[0];
}

void file_model_init(struct file_model *m)
{
	struct inode *root = g_new0(struct inode, 1);

	*root = (struct inode){ .origin = g_strdup("."), .found = true, .directory = true };
	m->inodes = g_ptr_array_new_with_free_func(free_inode);
	g_ptr_array_add(m->inodes, root);
}

/* A name in a directory. */
struct entry {
	struct inode *parent; /* NULL for the root */
	char name[NAME_MAX + 1];
	struct inode *file;
	bool seen; /* an earlier call has shown what is there, if anything */
};

static void release(struct file_model *m, struct inode *file, uint64_t bytes)
{
	bytes = MIN(bytes, file->grown_bytes);
	file->grown_bytes -= bytes;
	m->grown_bytes -= MIN(bytes, m->grown_bytes);
}

/* Puts a file, or none, in the place of what the entry has. */
static void set_entry(struct file_model *m, struct entry *e, struct inode *file)
{
	if (!e->parent)
		return;
	if (file) {
		file->links++;
		file->parent = e->parent;
		g_free(file->name);
		file->name = g_strdup(e->name);
	}
	if (e->file && !--e->file->links) {
		release(m, e->file, UINT64_MAX);
		m->present -= m->present && !e->file->origin;
	}
	if (!e->parent->children)
		e->parent->children = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_hash_table_insert(e->parent->children, g_strdup(e->name), file);
	e->file = file;
}

static struct inode *add_inode(struct file_model *m, char *origin)
{
	struct inode *file = g_new0(struct inode, 1);

	*file = (struct inode){ .origin = origin, .emptied = !origin };
	g_ptr_array_add(m->inodes, file);
	m->present += !origin;
	m->most_present = MAX(m->most_present, m->present);
	return file;
}

static struct inode *make(struct file_model *m, struct entry *e)
{
	set_entry(m, e, add_inode(m, NULL));
	return e->file;
}

/* Only a name that no call has used, in a directory that was found, can have been found itself. */
static struct inode *suppose(struct file_model *m, struct entry *e)
{
	const char *above = e->parent ? e->parent->origin : NULL;

	if (e->file)
		return e->file;
	if (e->seen || !above || strlen(above) + strlen(e->name) + 1 >= PATH_MAX)
		return make(m, e);
	set_entry(m, e, add_inode(m, g_strconcat(above, "/", e->name, NULL)));
	return e->file;
}

static struct inode *confirm(struct file_model *m, struct entry *e)
{
	bool is_new = !e->file;
	struct inode *file = suppose(m, e);

	file->found |= is_new;
	m->needs_file = is_new && !file->origin;
	return file;
}

static void locate(struct file_model *m, const char *path, struct entry *e)
{
	*e = (struct entry){ .file = root_of(m) };
	for (path += strcmp(path, ".") == 0; *path; path += *path == '/') {
		size_t length = strcspn(path, "/");

		e->parent = confirm(m, e);
		e->parent->directory = e->parent->found = true;
		g_strlcpy(e->name, path, MIN(length + 1, sizeof(e->name)));
		e->file = NULL;
		e->seen = e->parent->children &&
			  g_hash_table_lookup_extended(e->parent->children, e->name, NULL,
						       (void **)&e->file);
		path += length;
	}
	m->needs_file = false;
}

struct inode *file_model_find(struct file_model *m, const char *path)
{
	struct entry e;

	locate(m, path, &e);
	return confirm(m, &e);
}

/* Space is taken by what is written into holes, and a file that gets longer gets a hole first. */
static void allocate(struct file_model *m, struct inode *file, uint64_t end, uint64_t bytes)
{
	file->reach_bytes = MAX(file->reach_bytes, file->emptied ? 0 : file->found_bytes);
	if (end > file->reach_bytes) {
		file->hole_bytes = add_capped(file->hole_bytes, end - file->reach_bytes);
		file->reach_bytes = end;
	}
	bytes = MIN(bytes, file->hole_bytes);
	file->hole_bytes -= bytes;
	file->grown_bytes = add_capped(file->grown_bytes, bytes);
	m->grown_bytes = add_capped(m->grown_bytes, bytes);
	m->most_grown_bytes = MAX(m->most_grown_bytes, m->grown_bytes);
}

/* A call has shown that the file is at least this long. */
static void show_size(struct inode *file, uint64_t bytes)
{
	if (bytes > file->size_bytes && !file->emptied)
		file->size_bytes = file->found_bytes = bytes;
}

static void resize(struct file_model *m, struct inode *file, uint64_t bytes)
{
	allocate(m, file, bytes, 0);
	release(m, file, file->reach_bytes - bytes);
	file->hole_bytes = MIN(file->hole_bytes, bytes);
	file->size_bytes = file->reach_bytes = bytes;
	file->emptied = true;
}

static struct inode *open_name(struct file_model *m, struct entry *e, struct step *step)
{
	bool exclusive = step->flags & TRACED_CREAT && step->flags & TRACED_EXCL;
	bool was_there = e->file != NULL;
	struct inode *file;

	if (step->flags & TRACED_TMPFILE)
		return add_inode(m, NULL);
	if (exclusive && was_there)
		step->flags = (step->flags & ~TRACED_EXCL) | TRACED_TRUNC;
	if (exclusive && !was_there)
		file = make(m, e);
	else
		file = step->flags & TRACED_CREAT ? suppose(m, e) : confirm(m, e);
	file->grows |= !!(step->flags & TRACED_CREAT);
	if (step->flags & TRACED_TRUNC)
		resize(m, file, 0);
	return file;
}

static void rename_entry(struct file_model *m, struct entry *from, const struct step *step)
{
	struct inode *file = confirm(m, from), *other = NULL;
	bool needs_file = m->needs_file;
	struct entry to;

	locate(m, step->second_path, &to);
	if (step->flags & RENAME_EXCHANGE && step->action == ACTION_RENAME)
		other = confirm(m, &to);
	m->needs_file = needs_file;
	if (to.file == file)
		return;
	if (other)
		other->links++;
	set_entry(m, &to, file);
	if (step->action == ACTION_RENAME)
		set_entry(m, from, other);
	if (other)
		other->links--;
}

struct inode *file_model_name(struct file_model *m, struct step *step)
{
	struct inode *file = NULL;
	struct entry e;

	m->needs_file = false;
	if (step->result == -ENOENT || step->action == ACTION_SYNC_ALL)
		return NULL;
	locate(m, step->path, &e);
	if (step->result < 0) {
		if (step->action == ACTION_RENAME || step->action == ACTION_LINK)
			file_model_find(m, step->second_path);
		confirm(m, &e)->directory |= step->action == ACTION_MKDIR;
	} else if (step->action == ACTION_OPEN) {
		file = open_name(m, &e, step);
	} else if (step->action == ACTION_MKDIR || step->action == ACTION_MAKE_FILE) {
		make(m, &e)->directory |= step->action == ACTION_MKDIR;
	} else if (step->action == ACTION_RMDIR || step->action == ACTION_UNLINK) {
		confirm(m, &e)->directory |= step->action == ACTION_RMDIR;
		set_entry(m, &e, NULL);
	} else if (step->action == ACTION_RENAME || step->action == ACTION_LINK) {
		rename_entry(m, &e, step);
	} else {
		file = confirm(m, &e);
	}
	return file;
}

/*
 * Whether a write beyond what is known of a file overwrote it or made it longer is not recorded. A
 * pwrite overwrites, unless the file's end has been seen or the job was ready to create it.
 */
static void write_to(struct file_model *m, struct inode *file, const struct step *step,
		     const struct step_facts *facts)
{
	bool appends = step->flags & TRACED_APPEND || !facts->offset_known;
	struct extent bytes = extent_of(step->offset, step->size_bytes);

	if (appends || inode_was_found(file))
		show_size(file,
			  step->positioned && !file->grows && !appends ? bytes.end : bytes.start);
	if (appends)
		bytes = extent_of(file->size_bytes, step->size_bytes);
	allocate(m, file, bytes.end, step->size_bytes);
	file->size_bytes = MAX(file->size_bytes, bytes.end);
}

void file_model_use(struct file_model *m, struct inode *file, const struct step *step,
		    const struct step_facts *facts)
{
	file->directory |= facts->directory;
	if (step->action == ACTION_READ && step->result > 0) {
		show_size(file, add_capped(step->offset, step->result));
		file->was_missed |= !facts->cache_hit;
	}
	if (step->action == ACTION_READ) {
		file->grows |= (uint64_t)step->result < step->size_bytes;
	} else if (step->action == ACTION_FAULT) {
		show_size(file, step->offset + 1);
		file->was_missed = true;
	} else if (step->action == ACTION_WRITE) {
		write_to(m, file, step, facts);
	} else if (step->action == ACTION_TRUNCATE) {
		resize(m, file, step->size_bytes);
	} else if (step->action == ACTION_ALLOCATE && !(step->flags & FALLOC_FL_PUNCH_HOLE)) {
		allocate(m, file, step->offset + step->size_bytes, step->size_bytes);
		if (!(step->flags & FALLOC_FL_KEEP_SIZE))
			file->size_bytes = MAX(file->size_bytes, step->offset + step->size_bytes);
	} else if (step->action == ACTION_ADVISE && step->call == CALL_MADVISE) {
		file->random |= step->flags == POSIX_FADV_RANDOM;
	}
}

char *file_model_path(const struct inode *file)
{
	g_autoptr(GString) path = g_string_new(file->parent ? file->name : file->origin);

	while (file->parent && (file = file->parent)->parent && path->len < PATH_MAX)
		g_string_prepend(g_string_prepend_c(path, '/'), file->name);
	return path->len && path->len < PATH_MAX ? g_strdup(path->str) : NULL;
}

void file_model_clear(struct file_model *m)
{
	g_ptr_array_unref(m->inodes);
}

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * folds.c - bundle rows by a key that reads like a path: first those with one key, and then light
 * ones by ever shorter starts of it.
 */
#include "report/folds.h"

#include <string.h>

#include "base/glob.h"
#include "base/text.h"
#include "findings/labels.h"

#define FEWEST_FOLDED 3U
#define LIGHT_SHARE 20U /* a light bundle has under a twentieth of the bytes, and of the time */
#define TITLE_SHOWN 60U /* bytes */

struct bundle {
	char *key;         /* whose it is, and then names with a slash before each; or NULL */
	const void *first; /* the heaviest of its rows */
	size_t order;      /* of that row */
	size_t count;      /* of its rows; 0 once it has joined another */
	unsigned depth;    /* the slashes in its key */
	bool cut;          /* its key is shorter than those of its rows */
	uint64_t weight, time_ns;
	struct bundle *into;
};

/* What differs between files and processes. */
struct subject {
	const struct io_totals *(*io)(const void *row);
	char *(*key)(const void *row);
	void (*label_one)(GString *out, const void *row);
	void (*label_many)(GString *out, const struct bundle *b, const char *other);
};

static const struct io_totals *file_io(const void *row)
{
	return &((const struct file_totals *)row)->io;
}

static char *file_key(const void *row)
{
	const struct file_totals *file = row;
	const char *path = file->io_path ? file->io_path : file->path;

	if (!path || *path != '/' || (file->name_flags & NAME_TRUNCATED))
		return NULL;

	g_autofree char *like = glob_of_like(path);

	return g_strconcat(file->container ? file->container : "", like, NULL);
}

static void label_container(GString *out, const struct file_totals *file)
{
	if (file->container)
		label_name(g_string_append(out, " in container "), file->container);
}

static void label_one_file(GString *out, const void *row)
{
	const struct file_totals *file = row;

	if (file->name_flags & NAME_TRUNCATED)
		g_string_append(out, "...");
	label_file(out, file->io_path ? file->io_path : file->path, file->id);
	if (file->io_path)
		g_string_append(out, " (renamed since)");
	if (file->name_flags & NAME_DELETED)
		g_string_append(out, " (deleted)");
	label_container(out, file);
}

static void label_files(GString *out, const struct bundle *b, const char *other)
{
	label_like_files(out, strchr(b->key, '/'));
	g_string_append_printf(out, "%s (%s %sfiles)", b->cut ? "/" : "", text_count(b->count).text,
			       other);
	label_container(out, b->first);
}

static const struct io_totals *process_io(const void *row)
{
	return &((const struct process_totals *)row)->io;
}

static char *process_key(const void *row)
{
	const struct process *process = &((const struct process_totals *)row)->process;
	g_autofree char *program = process_program(process);
	g_autofree char *role = g_strdup(title_or_comm(process->title, ""));
	g_autofree char *place = g_strdup(cgroup_place(process->cgroup));

	if (!*program)
		return NULL;
	return g_strdup_printf("%s/%s/%s", place ? g_strdelimit(place, "/", '\n') : "",
			       g_strdelimit(program, "/", '\n'), g_strdelimit(role, "/", '\n'));
}

static void label_one_process(GString *out, const void *row)
{
	const struct process *process = &((const struct process_totals *)row)->process;
	const char *title = process->title ? process->title->text : process->comm;
	g_autofree char *shown = g_strdup_printf("%.*s%s", TITLE_SHOWN, title,
						 strlen(title) > TITLE_SHOWN ? "..." : "");

	label_process(out, shown, process->pid, process->cgroup);
}

static void label_processes(GString *out, const struct bundle *b, const char *other)
{
	const struct process *process = &((const struct process_totals *)b->first)->process;
	g_autofree char *program = process_program(process);

	label_name(out, title_or_comm(b->cut ? NULL : process->title, program));
	g_string_append_printf(out, " (%s %sprocesses)", text_count(b->count).text, other);
	label_place(out, process->cgroup);
}

struct folding {
	const struct subject *subject;
	void *const *rows;
	struct bundle *all; /* one for each row, and so the heaviest first */
	size_t count, left;
	uint64_t weight, time_ns;
};

static void free_set(void *set)
{
	g_ptr_array_unref(set);
}

static void join_set(struct folding *f, GPtrArray *set, const char *key, bool cut)
{
	uint64_t weight = 0;
	size_t count = 0;

	for (size_t i = 0; i < set->len; i++)
		weight += ((struct bundle *)set->pdata[i])->weight;
	/* One that does more than all its like together is the news. */
	if (!cut && ((struct bundle *)set->pdata[0])->weight > weight / 2)
		g_ptr_array_remove_index(set, 0);
	for (size_t i = 0; i < set->len; i++)
		count += ((struct bundle *)set->pdata[i])->count;
	if (set->len < 2 || count < FEWEST_FOLDED)
		return;

	struct bundle *first = set->pdata[0];

	for (size_t i = 1; i < set->len; i++) {
		struct bundle *b = set->pdata[i];

		first->weight += b->weight;
		first->time_ns += b->time_ns;
		b->count = 0;
		b->into = first;
		f->left--;
	}
	first->count = count;
	first->cut = cut;
	first->key[strlen(key)] = '\0';
}

static bool is_light(const struct folding *f, const struct bundle *b)
{
	return b->weight <= f->weight / LIGHT_SHARE && b->time_ns <= f->time_ns / LIGHT_SHARE;
}

/* Joins the light bundles whose keys start with the same so many names; with 0, all of one key. */
static void fold_at(struct folding *f, unsigned depth)
{
	g_autoptr(GHashTable) sets =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_set);
	GHashTableIter iter;
	void *key, *set;

	for (struct bundle *b = f->all; b < f->all + f->count; b++) {
		const char *end = b->key ? strchrnul(b->key, depth ? '/' : '\0') : NULL;

		if (!end || !b->count || (depth && (b->depth <= depth || !is_light(f, b))))
			continue;
		for (unsigned i = 0; i < depth && *end; i++)
			end = strchrnul(end + 1, '/');
		key = g_strndup(b->key, end - b->key);
		set = g_hash_table_lookup(sets, key);
		if (set)
			g_free(key);
		else
			g_hash_table_insert(sets, key, set = g_ptr_array_new());
		g_ptr_array_add(set, b);
	}
	for (g_hash_table_iter_init(&iter, sets); g_hash_table_iter_next(&iter, &key, &set);)
		join_set(f, set, key, depth);
}

static int heavier_first(const void *left, const void *right)
{
	const struct bundle *a = *(void *const *)left, *b = *(void *const *)right;

	if (a->weight != b->weight)
		return a->weight > b->weight ? -1 : 1;
	return (a->order > b->order) - (a->order < b->order);
}

static bool has_others(const struct folding *f, const struct bundle *b)
{
	size_t length = strlen(b->key);

	for (const struct bundle *other = f->all; other < f->all + f->count; other++)
		if (other != b && other->count && other->key &&
		    strncmp(other->key, b->key, length) == 0 &&
		    (!other->key[length] || other->key[length] == '/'))
			return true;
	return false;
}

static void clear_fold(void *fold)
{
	g_free(((struct fold *)fold)->label);
}

static struct folds folds_new(size_t count)
{
	struct folds out = { g_array_new(FALSE, TRUE, sizeof(struct fold)), count };

	g_array_set_clear_func(out.rows, clear_fold);
	return out;
}

static struct folds list_bundles(struct folding *f, size_t limit)
{
	g_autoptr(GPtrArray) order = g_ptr_array_new();
	size_t *places = g_new0(size_t, f->count); /* in the result, from 1 */
	struct folds out = folds_new(f->count);

	for (struct bundle *b = f->all; b < f->all + f->count; b++)
		if (b->count)
			g_ptr_array_add(order, b);
	g_ptr_array_sort(order, heavier_first);
	g_array_set_size(out.rows, MIN(order->len, limit));
	for (size_t i = 0; i < out.rows->len; i++) {
		const struct bundle *b = order->pdata[i];
		GString *label = g_string_new(NULL);

		if (b->count == 1)
			f->subject->label_one(label, b->first);
		else
			f->subject->label_many(label, b, has_others(f, b) ? "other " : "");
		g_array_index(out.rows, struct fold, i).label = g_string_free(label, FALSE);
		places[b->order] = i + 1;
		out.omitted -= b->count;
	}
	for (size_t i = 0; i < f->count; i++) {
		if (f->all[i].into) /* which is earlier */
			places[i] = places[f->all[i].into->order];
		if (places[i])
			io_totals_add(&g_array_index(out.rows, struct fold, places[i] - 1).io,
				      f->subject->io(f->rows[i]));
	}
	g_free(places);
	return out;
}

static struct folds fold(const struct subject *subject, void *const *rows, size_t count, size_t fit,
			 size_t limit)
{
	if (!count)
		return folds_new(0);

	struct folding f = { subject, rows, g_new0(struct bundle, count), count, count, 0, 0 };
	unsigned deepest = 0;

	for (size_t i = 0; i < count; i++) {
		const struct io_totals *io = subject->io(rows[i]);
		struct bundle *b = &f.all[i];

		*b = (struct bundle){ .key = count > fit ? subject->key(rows[i]) : NULL,
				      .first = rows[i],
				      .order = i,
				      .count = 1,
				      .weight = io_totals_weight(io),
				      .time_ns = io->time_ns + io->fault_ns };
		for (const char *c = b->key; c && *c; c++)
			b->depth += *c == '/';
		deepest = MAX(deepest, b->depth);
		f.weight += b->weight;
		f.time_ns += b->time_ns;
	}
	fold_at(&f, 0);
	for (unsigned depth = MIN(deepest, 32); depth > 1 && f.left > fit; depth--)
		fold_at(&f, depth - 1);

	struct folds out = list_bundles(&f, limit);

	for (size_t i = 0; i < count; i++)
		g_free(f.all[i].key);
	g_free(f.all);
	return out;
}

struct folds folds_of_files(const struct totals *t, size_t fit, size_t limit)
{
	static const struct subject files = { file_io, file_key, label_one_file, label_files };
	struct folds out = fold(&files, (void *const *)t->files, t->file_count, fit, limit);

	out.omitted += t->loss.counts[LOSS_EVICTED_FILE_ROWS];
	return out;
}

struct folds folds_of_processes(const struct totals *t, size_t fit, size_t limit)
{
	static const struct subject processes = { process_io, process_key, label_one_process,
						  label_processes };
	struct folds out =
		fold(&processes, (void *const *)t->processes, t->process_count, fit, limit);

	out.omitted += t->loss.counts[LOSS_EVICTED_PROCESS_ROWS];
	return out;
}

static void add_group(struct folds *out, const struct totals *t, const struct groups *groups,
		      const struct group_totals *group)
{
	GString *label = g_string_new(NULL);

	label_group(label, groups->by->key, group->name, t->info.host);
	g_array_append_val(out->rows, ((struct fold){ group->io, g_string_free(label, FALSE) }));
}

struct folds folds_of_groups(const struct totals *t, const struct groups *groups, size_t limit)
{
	size_t shown = MIN(groups->rows.count, limit);
	struct folds out = folds_new(groups->rows.count - shown);

	for (size_t i = 0; i < shown; i++)
		add_group(&out, t, groups, (const struct group_totals *)groups->rows.all[i]);
	if (io_totals_used(&groups->other.io))
		add_group(&out, t, groups, &groups->other);
	return out;
}

void folds_clear(struct folds *folds)
{
	g_clear_pointer(&folds->rows, g_array_unref);
}

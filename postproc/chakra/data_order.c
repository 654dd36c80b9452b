/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * data_order.c - remember who last changed and used each name, file and range of bytes.
 */
#include "chakra/data_order.h"

#include "chakra/plain_path.h"
#include "chakra/timed_terms.h"

#define ENTRY_LIMIT 1048576U /* names, files, their users and written ranges, together */
#define DEPTH_LIMIT 64U      /* of the directories that a path is taken to use */

enum access {
	ACCESS_USE,    /* follows the last change */
	ACCESS_WRITE,  /* is a use that a sync follows */
	ACCESS_SYNC,   /* or a listing, which sees what others have put into a directory */
	ACCESS_CHANGE, /* follows every use, and starts afresh */
};

struct user {
	struct mark use, write;
	uint64_t synced_ns;
};

struct written {
	struct extent bytes;
	struct mark mark;
};

/* A name, or a file's contents. */
struct subject {
	uint64_t file; /* its key; for a name, that of the file that it last opened */
	struct mark change;
	struct vec users;   /* since the change, by thread */
	GSequence *written; /* disjoint and in order; or NULL */
};

struct data_order {
	GHashTable *names, *files;
	GString *path;
	uint64_t entries, forgotten;

	/* The call. While finding there is a list, and the mark has only its thread. */
	const struct op *op;
	struct mark mark;
	struct vec *needed;
};

static void free_subject(void *subject)
{
	struct subject *s = subject;

	vec_free(&s->users);
	if (s->written)
		g_sequence_free(s->written);
	free(s);
}

struct data_order *data_order_new(void)
{
	struct data_order *d = xcalloc(1, sizeof(*d));

	d->names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_subject);
	d->files = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, free_subject);
	d->path = g_string_new(NULL);
	return d;
}

/* A call that failed saw nothing of one that was still going on. */
static void need(struct data_order *d, struct mark mark)
{
	struct mark *last = vec_last(d->needed, struct mark);

	if (!mark.node || mark.thread == d->mark.thread ||
	    (d->op->call.result < 0 && mark.end_ns > d->op->start_ns))
		return;
	if (!last || last->thread != mark.thread)
		*vec_push(d->needed, struct mark) = mark;
	else if (mark.node > last->node)
		*last = mark;
}

/* The place that the thread has among the users, or would have. */
static uint32_t place_of(const struct subject *s, uint64_t thread)
{
	uint32_t low = 0, high = s->users.count;

	while (low < high) {
		uint32_t middle = low + (high - low) / 2;

		if (vec_at(&s->users, struct user, middle)->use.thread < thread)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static void find_before(struct data_order *d, const struct subject *s, const struct user *self,
			enum access access)
{
	const struct user *users = s->users.items;

	if (!self)
		need(d, s->change);
	for (uint32_t i = 0; access == ACCESS_CHANGE && i < s->users.count; i++)
		need(d, users[i].use);
	for (uint32_t i = 0; access == ACCESS_SYNC && i < s->users.count; i++)
		if (users[i].write.end_ns <= d->op->start_ns &&
		    (!self || users[i].write.end_ns > self->synced_ns))
			need(d, users[i].write);
}

static void touch(struct data_order *d, struct subject *s, enum access access)
{
	uint32_t place = place_of(s, d->mark.thread);
	struct user *self = place < s->users.count ? vec_at(&s->users, struct user, place) : NULL;

	if (self && self->use.thread != d->mark.thread)
		self = NULL;
	if (d->needed) {
		find_before(d, s, self, access);
		return;
	}
	if (access == ACCESS_CHANGE) {
		d->entries -= s->users.count;
		vec_free(&s->users);
		s->change = d->mark;
		return;
	}
	if (!self) {
		vec_push(&s->users, struct user);
		self = vec_at(&s->users, struct user, place);
		memmove(self + 1, self, (s->users.count - 1 - place) * sizeof(*self));
		*self = (struct user){ 0 };
		d->entries++;
	}
	self->use = d->mark;
	if (access == ACCESS_WRITE)
		self->write = d->mark;
	if (access == ACCESS_SYNC)
		self->synced_ns = d->op->start_ns;
}

static struct subject *name_subject(struct data_order *d, const char *name)
{
	struct subject *s = g_hash_table_lookup(d->names, name);

	if (!s) {
		s = xcalloc(1, sizeof(*s));
		g_hash_table_insert(d->names, g_strdup(name), s);
		d->entries += 1 + strlen(name) / 128;
	}
	return s;
}

static struct subject *file_subject(struct data_order *d)
{
	uint64_t key = file_id_key(&d->op->file->id);
	struct subject *s = g_hash_table_lookup(d->files, &key);

	if (!s) {
		s = xcalloc(1, sizeof(*s));
		s->file = key;
		g_hash_table_insert(d->files, &s->file, s);
		d->entries++;
	}
	return s;
}

/* A path uses the directories above it, and a change of it writes to the nearest. */
static void touch_path(struct data_order *d, const char *path, enum access access)
{
	if (!path)
		return;

	char *name = plain_path(d->path, path), *slash;

	touch(d, name_subject(d, name), access);
	for (unsigned depth = 0; depth < DEPTH_LIMIT && (slash = strrchr(name, '/')); depth++) {
		*slash = '\0';
		touch(d, name_subject(d, name),
		      !depth && access == ACCESS_CHANGE ? ACCESS_WRITE : ACCESS_USE);
	}
}

/* Sorts an offset just before the first range that ends after it. */
static int compare_ends(const void *a, const void *b, void *probe)
{
	const struct written *x = a, *y = b;

	if (a == probe)
		return x->bytes.start < y->bytes.end ? -1 : 1;
	return x->bytes.end <= y->bytes.start ? -1 : 1;
}

static void add_written(struct data_order *d, GSequenceIter *before, struct written written)
{
	struct written *copy = xmalloc(sizeof(*copy));

	*copy = written;
	g_sequence_insert_before(before, copy);
	d->entries++;
}

static void touch_bytes(struct data_order *d, struct subject *s)
{
	const struct op_call *call = &d->op->call;
	struct written own = { extent_of(call->offset, op_call_bytes(call)), d->mark };
	bool overwrites = !d->needed && call->op == IO_WRITE;

	if (!extent_size(own.bytes) || !(overwrites || (d->needed && s->written)))
		return;
	if (!s->written)
		s->written = g_sequence_new(free);

	GSequenceIter *at = g_sequence_search(s->written, &own, compare_ends, &own), *next;

	for (; !g_sequence_iter_is_end(at); at = next) {
		struct written *old = g_sequence_get(at);

		next = g_sequence_iter_next(at);
		if (old->bytes.start >= own.bytes.end)
			break;
		if (!overwrites) {
			need(d, old->mark);
			continue;
		}
		if (old->bytes.start < own.bytes.start)
			add_written(d, at,
				    (struct written){ { old->bytes.start, own.bytes.start },
						      old->mark });
		if (old->bytes.end > own.bytes.end) {
			old->bytes.start = own.bytes.end;
			break;
		}
		g_sequence_remove(at);
		d->entries--;
	}
	if (overwrites)
		add_written(d, at, own);
}

/* The capture does not say whether O_CREAT made the file, but a name's new file shows it. */
static void touch_opened(struct data_order *d)
{
	const struct op *op = d->op;
	const char *path = op_path(op);
	struct subject *name = name_subject(d, plain_path(d->path, path ? path : ""));
	uint64_t file = op->file ? file_id_key(&op->file->id) : 0;
	bool creates = file && op->call.flags & TRACED_CREAT && name->file != file;

	touch_path(d, path, creates ? ACCESS_CHANGE : ACCESS_USE);
	if (file)
		touch(d, file_subject(d),
		      op->call.flags & TRACED_TRUNC ? ACCESS_CHANGE : ACCESS_USE);
	if (!d->needed)
		name->file = file;
}

static void touch_named(struct data_order *d)
{
	static const struct {
		enum access first, second;
	} accesses[CALL_COUNT] = {
		[CALL_MKDIR] = { .first = ACCESS_CHANGE },
		[CALL_MKDIRAT] = { .first = ACCESS_CHANGE },
		[CALL_RMDIR] = { .first = ACCESS_CHANGE },
		[CALL_UNLINK] = { .first = ACCESS_CHANGE },
		[CALL_UNLINKAT] = { .first = ACCESS_CHANGE },
		[CALL_SYMLINK] = { .first = ACCESS_CHANGE },
		[CALL_SYMLINKAT] = { .first = ACCESS_CHANGE },
		[CALL_TRUNCATE] = { .first = ACCESS_CHANGE },
		[CALL_RENAME] = { ACCESS_CHANGE, ACCESS_CHANGE },
		[CALL_RENAMEAT] = { ACCESS_CHANGE, ACCESS_CHANGE },
		[CALL_RENAMEAT2] = { ACCESS_CHANGE, ACCESS_CHANGE },
		[CALL_LINK] = { ACCESS_USE, ACCESS_CHANGE },
		[CALL_LINKAT] = { ACCESS_USE, ACCESS_CHANGE },
	};
	const struct op_call *call = &d->op->call;
	bool failed = call->result < 0;

	touch_path(d, call->path, failed ? ACCESS_USE : accesses[call->call].first);
	if (accesses[call->call].second == ACCESS_CHANGE)
		touch_path(d, call->second_path, failed ? ACCESS_USE : ACCESS_CHANGE);
}

static void touch_file(struct data_order *d)
{
	const struct op_call *call = &d->op->call;
	struct subject *s = file_subject(d);

	if (d->op->file->type == FILE_DIRECTORY &&
	    (call->op == IO_SYNC || call->call == CALL_GETDENTS || call->call == CALL_GETDENTS64))
		touch_path(d, call->path, ACCESS_SYNC);
	else if (call->call == CALL_FTRUNCATE)
		touch(d, s, ACCESS_CHANGE);
	else if (call->op == IO_WRITE || call->call == CALL_FALLOCATE)
		touch(d, s, ACCESS_WRITE);
	else
		touch(d, s, call->op == IO_SYNC || call->op == IO_FAULT ? ACCESS_SYNC : ACCESS_USE);
	touch_bytes(d, s);
}

static void visit(struct data_order *d, const struct op *op, struct mark mark, struct vec *needed)
{
	d->op = op;
	d->mark = mark;
	d->needed = needed;
	if (op->call.pseudo || op->incomplete)
		return;
	if (op->call.op == IO_OPEN)
		touch_opened(d);
	else if (op->file)
		touch_file(d);
	else
		touch_named(d);
}

void data_order_find(struct data_order *d, const struct op *op, uint64_t thread, struct vec *needed)
{
	if (d->entries > ENTRY_LIMIT) {
		g_hash_table_remove_all(d->names);
		g_hash_table_remove_all(d->files);
		d->entries = 0;
		d->forgotten++;
	}
	visit(d, op, (struct mark){ .thread = thread }, needed);
}

/* Nothing waits for a call that failed, or a job would wait for whoever polls for its result. */
void data_order_note(struct data_order *d, const struct op *op, struct mark mark)
{
	if (op->call.result >= 0)
		visit(d, op, mark, NULL);
}

uint64_t data_order_forgotten(const struct data_order *d)
{
	return d->forgotten;
}

void data_order_free(struct data_order *d)
{
	g_hash_table_unref(d->names);
	g_hash_table_unref(d->files);
	g_string_free(d->path, TRUE);
	free(d);
}

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * name_log.c - keep each thread's, file's, stack's, disk's and mount's latest name as records.
 */
#include "input/packed/name_log.h"

#include "base/alloc.h"
#include "base/list.h"
#include "base/map.h"
#include "input/capture/encoding.h"
#include "model/op.h"

/* More than the join keeps, so a name that is dropped here is unknown to a whole pass too. */
#define MAX_SUBJECTS (MAX_FILES + 2 * MAX_THREADS)
#define MAX_KEPT_BYTES ((size_t)32 << 20)
#define ALWAYS UINT64_MAX

/* What something was called for a time. */
struct name {
	uint64_t first_ns, number;
	uint64_t used_ns; /* the last checkpoint after which it was */
	bool kept;        /* and so the list's to free */
	uint16_t size;
	uint8_t records[];
};

struct subject {
	struct map_node node;
	struct list age;
	struct name *name;   /* NULL for a thread that has only been forked */
	uint64_t sent_ns;    /* the last time that all of it was */
	uint32_t pid;        /* this and the rest are a thread's */
	uint32_t parent_pid; /* the first, as in the join */
	char *title;
};

struct name_log {
	struct map subjects;
	struct list by_age;
	GPtrArray *kept;
	size_t kept_bytes, room_bytes;
	uint64_t mark_ns, last_number;
	uint64_t lacking_ns, always_lacking_ns;
	GByteArray *records; /* of the event at hand */
};

struct name_log *name_log_new(void)
{
	struct name_log *log = xcalloc(1, sizeof(*log));

	list_init(&log->by_age);
	log->kept = g_ptr_array_new_with_free_func(free);
	log->lacking_ns = log->always_lacking_ns = UINT64_MAX;
	log->records = g_byte_array_new();
	return log;
}

static uint64_t key_of(enum event_kind kind, uint64_t number)
{
	return map_mix(number, kind);
}

static struct subject *find(const struct name_log *log, uint64_t key)
{
	return (struct subject *)map_find(&log->subjects, key);
}

static void drop_name(struct subject *subject)
{
	if (subject->name && !subject->name->kept)
		free(subject->name);
	subject->name = NULL;
}

static void drop_subject(struct name_log *log, struct subject *subject)
{
	if (!subject)
		return;
	drop_name(subject);
	map_remove(&log->subjects, &subject->node);
	list_remove(&subject->age);
	g_free(subject->title);
	free(subject);
}

static struct subject *get(struct name_log *log, uint64_t key)
{
	struct subject *subject = find(log, key);

	if (!subject) {
		if (log->subjects.count == MAX_SUBJECTS)
			drop_subject(log,
				     container_of(list_pop(&log->by_age), struct subject, age));
		subject = xcalloc(1, sizeof(*subject));
		map_insert(&log->subjects, &subject->node, key);
	}
	list_move_last(&log->by_age, &subject->age);
	return subject;
}

static bool keep(struct name_log *log, struct name *name, size_t room_bytes)
{
	if (!name->kept && log->kept_bytes + name->size <= MIN(room_bytes, MAX_KEPT_BYTES)) {
		name->kept = true;
		log->kept_bytes += name->size;
		g_ptr_array_add(log->kept, name);
	}
	return name->kept;
}

/* Returns the subject if this is its first use since the checkpoint. */
static const struct subject *use(struct name_log *log, uint64_t key)
{
	struct subject *subject = find(log, key);

	if (!subject || !subject->name || subject->name->used_ns >= log->mark_ns)
		return NULL;
	subject->name->used_ns = log->mark_ns;
	list_move_last(&log->by_age, &subject->age);
	if (subject->sent_ns < log->mark_ns && !keep(log, subject->name, log->room_bytes))
		log->lacking_ns = MIN(log->lacking_ns, subject->sent_ns);
	return subject;
}

/* With it come its process's title, and the ancestors that --pid goes by. */
static void use_thread(struct name_log *log, uint32_t tid)
{
	for (const struct subject *s; tid && (s = use(log, key_of(EVENT_THREAD, tid)));)
		tid = s->pid == tid ? s->parent_pid : s->pid;
}

static void use_file(struct name_log *log, const struct file_id *file)
{
	use(log, key_of(EVENT_FILE_NAME, file_id_key(file)));
}

/* Returns whether the name is a new one. */
static bool give_name(struct name_log *log, struct subject *subject, const struct event *ev)
{
	GByteArray *records = g_byte_array_set_size(log->records, 0);

	encode_name(records, ev);
	if (subject->name && subject->name->size == records->len &&
	    memcmp(subject->name->records, records->data, records->len) == 0)
		return false;
	drop_name(subject);
	subject->name = xmalloc(sizeof(struct name) + records->len);
	*subject->name = (struct name){ ev->time_ns, ++log->last_number, .size = records->len };
	memcpy(subject->name->records, records->data, records->len);
	return true;
}

/* A record may lack what an earlier one told: the title, and the parent that an orphan had. */
static void name_thread(struct name_log *log, const struct event *ev)
{
	struct subject *subject = get(log, key_of(EVENT_THREAD, ev->tid));
	const struct subject *leader = find(log, key_of(EVENT_THREAD, ev->pid));
	struct event whole = *ev;

	subject->pid = ev->pid;
	if (leader && leader->parent_pid)
		whole.thread.parent_pid = leader->parent_pid;
	subject->parent_pid = whole.thread.parent_pid;
	if (ev->thread.title) {
		g_free(subject->title);
		subject->title = g_strdup(ev->thread.title);
	}
	whole.thread.title = subject->title;
	give_name(log, subject, &whole);
	if (whole.thread.parent_pid == ev->thread.parent_pid &&
	    (ev->thread.title || !subject->title))
		subject->sent_ns = ev->time_ns;
}

static void name_file(struct name_log *log, const struct event *ev)
{
	struct subject *subject = get(log, key_of(EVENT_FILE_NAME, file_id_key(&ev->file)));

	if (!ev->text[0] || (subject->name && (ev->name.flags & NAME_STAND_IN)))
		return;
	give_name(log, subject, ev);
	subject->sent_ns = ev->time_ns;
}

static void name_stack(struct name_log *log, const struct event *ev)
{
	struct subject *subject = get(log, key_of(EVENT_STACK, ev->stack.id));

	give_name(log, subject, ev);
	subject->sent_ns = ev->time_ns;
}

/* Disks and mounts are few, and a reader needs them all, in their order. */
static void name_for_ever(struct name_log *log, uint64_t number, const struct event *ev)
{
	struct subject *subject = get(log, key_of(ev->kind, number));

	if (!give_name(log, subject, ev))
		return;
	subject->name->used_ns = ALWAYS;
	if (!keep(log, subject->name, MAX_KEPT_BYTES))
		log->always_lacking_ns = MIN(log->always_lacking_ns, ev->time_ns);
}

static void note_fork(struct name_log *log, const struct event *ev)
{
	uint64_t key = key_of(EVENT_THREAD, ev->fork.tid);

	drop_subject(log, find(log, key));
	if (ev->fork.pid != ev->pid)
		get(log, key)->parent_pid = ev->pid;
}

void name_log_note(struct name_log *log, const struct event *ev)
{
	if (ev->kind == EVENT_THREAD)
		name_thread(log, ev);
	else if (ev->kind == EVENT_FILE_NAME && !(ev->name.flags & NAME_RENAMED))
		name_file(log, ev);
	else if (ev->kind == EVENT_STACK)
		name_stack(log, ev);
	else if (ev->kind == EVENT_DISK_NAME)
		name_for_ever(log, ev->disk.dev, ev);
	else if (ev->kind == EVENT_MOUNT)
		name_for_ever(log, (uint64_t)ev->mount.dev << 32 | ev->mount.id, ev);
	else if (ev->kind == EVENT_FORK)
		note_fork(log, ev);
	else if (ev->kind == EVENT_EXEC)
		g_clear_pointer(&get(log, key_of(EVENT_THREAD, ev->tid))->title, g_free);
	else if (ev->kind == EVENT_AWAY || ev->kind == EVENT_WAKE)
		use(log,
		    key_of(EVENT_STACK, ev->kind == EVENT_AWAY ? ev->away.stack : ev->wake.stack));
	else if (ev->kind == EVENT_BIO_QUEUE || ev->kind == EVENT_BIO_HOLD)
		for (uint32_t i = 0; i < ev->block.queue.range_count; i++)
			use_file(log, &ev->block.queue.ranges[i].file);
	use_thread(log, ev->tid);
	if (ev->file_type != FILE_NONE)
		use_file(log, &ev->file);
	/* A rename uses the name that it replaces. */
	if (ev->kind == EVENT_FILE_NAME && (ev->name.flags & NAME_RENAMED))
		name_file(log, ev);
}

uint64_t name_log_mark(struct name_log *log, uint64_t time_ns, size_t room_bytes)
{
	uint64_t lacking_ns = MIN(log->lacking_ns, log->always_lacking_ns);

	log->mark_ns = time_ns;
	log->room_bytes = room_bytes;
	log->lacking_ns = UINT64_MAX;
	return lacking_ns;
}

static int compare_names(const void *left, const void *right)
{
	const struct name *a = *(void *const *)left, *b = *(void *const *)right;

	return (a->number > b->number) - (a->number < b->number);
}

void name_log_write(struct name_log *log, struct time_index *index)
{
	uint64_t last_ns = checkpoint_at(index, index->checkpoints->len - 1)->time_ns;

	g_ptr_array_sort(log->kept, compare_names);
	for (guint i = 0; i < log->kept->len; i++) {
		const struct name *name = log->kept->pdata[i];
		struct stored_name stored = { name->first_ns, name->used_ns,
					      index->name_records->len, name->size };

		if (name->first_ns >= last_ns)
			break;
		g_array_append_val(index->names, stored);
		g_byte_array_append(index->name_records, name->records, name->size);
	}
}

void name_log_free(struct name_log *log)
{
	if (!log)
		return;
	while (!list_empty(&log->by_age))
		drop_subject(log, container_of(list_pop(&log->by_age), struct subject, age));
	g_ptr_array_unref(log->kept);
	g_byte_array_unref(log->records);
	map_clear(&log->subjects);
	free(log);
}

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * event_filter.c - apply the filters to single events.
 */
#include "select/event_filter.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/list.h"
#include "base/map.h"
#include "join/core/identities.h"

#define MARK_LIMIT (1U << 20)

/* What a mark says has passed the filters. */
enum subject {
	SUBJECT_DESCENDANT, /* a pid */
	SUBJECT_COMM,       /* a pid */
	SUBJECT_THREAD,     /* a tid, by its name, user and cgroup */
	SUBJECT_MOUNT,      /* a file system's device */
	SUBJECT_FILE,
	SUBJECT_CALL,    /* a thread's latest */
	SUBJECT_ASYNC,   /* by its id */
	SUBJECT_RPC,     /* likewise */
	SUBJECT_REQUEST, /* likewise */
	SUBJECT_SECTOR,
	SUBJECT_HELD, /* a bio that a worker is yet to queue, by its id */
};

struct mark {
	struct map_node node;
	struct list age;
};

struct event_filter {
	const struct filter *filter;
	const struct filter_settings *settings;
	struct identities identities;
	struct map marks;
	struct list by_age; /* past the limit, the longest unused goes */
};

static uint64_t key_of(enum subject subject, uint64_t a, uint64_t b)
{
	return map_mix(map_mix(subject + 1, a), b);
}

static uint64_t file_key(const struct file_id *file)
{
	return key_of(SUBJECT_FILE, file_id_key(file), 0);
}

static void drop_mark(struct event_filter *f, struct mark *mark)
{
	map_remove(&f->marks, &mark->node);
	list_remove(&mark->age);
	free(mark);
}

static struct mark *find_mark(struct event_filter *f, uint64_t key)
{
	struct mark *mark = (struct mark *)map_find(&f->marks, key);

	if (mark)
		list_move_last(&f->by_age, &mark->age);
	return mark;
}

/* Returns passed. */
static bool set_mark(struct event_filter *f, uint64_t key, bool passed)
{
	struct mark *mark = find_mark(f, key);

	if (mark && !passed)
		drop_mark(f, mark);
	if (mark || !passed)
		return passed;
	if (f->marks.count >= MARK_LIMIT)
		drop_mark(f, container_of(f->by_age.next, struct mark, age));
	mark = xcalloc(1, sizeof(*mark));
	map_insert(&f->marks, &mark->node, key);
	list_append(&f->by_age, &mark->age);
	return true;
}

struct event_filter *event_filter_new(const struct filter *filter)
{
	struct event_filter *f = xcalloc(1, sizeof(*f));

	f->filter = filter;
	f->settings = filter_settings(filter);
	list_init(&f->by_age);
	return f;
}

static bool in_family(struct event_filter *f, uint32_t pid)
{
	return filter_keeps_pid(f->filter, pid) || find_mark(f, key_of(SUBJECT_DESCENDANT, pid, 0));
}

static bool has_comm(struct event_filter *f, uint32_t pid)
{
	return !f->settings->comms || find_mark(f, key_of(SUBJECT_COMM, pid, 0));
}

static void learn(struct event_filter *f, const struct event *ev)
{
	if (ev->kind == EVENT_FORK && ev->fork.pid != ev->pid) {
		set_mark(f, key_of(SUBJECT_DESCENDANT, ev->fork.pid, 0), in_family(f, ev->pid));
		set_mark(f, key_of(SUBJECT_COMM, ev->fork.pid, 0), has_comm(f, ev->pid));
	} else if (ev->kind == EVENT_THREAD) {
		const char *comm = ev->thread.process_comm;

		if (in_family(f, ev->thread.parent_pid))
			set_mark(f, key_of(SUBJECT_DESCENDANT, ev->pid, 0), true);
		set_mark(f, key_of(SUBJECT_COMM, ev->pid, 0),
			 filter_keeps_comm(f->filter, *comm ? comm : ev->thread.comm));
		set_mark(f, key_of(SUBJECT_THREAD, ev->tid, 0),
			 filter_keeps_thread(f->filter, ev->thread.comm,
					     ev->thread.uid_plus_one - 1,
					     identities_cgroup(&f->identities, ev->text)));
	} else if (ev->kind == EVENT_MOUNT) {
		if (filter_keeps_mount(f->filter, ev->text))
			set_mark(f, key_of(SUBJECT_MOUNT, ev->mount.dev, 0), true);
	} else if (ev->kind != EVENT_CALL_PATH && ev->text && ev->file_type != FILE_NONE &&
		   f->settings->paths) {
		set_mark(f, file_key(&ev->file), filter_keeps_path(f->filter, ev->text));
	}
}

static bool keeps_thread(struct event_filter *f, const struct event *ev)
{
	const struct filter_settings *s = f->settings;

	return in_family(f, ev->pid) && has_comm(f, ev->pid) &&
	       (!(s->threads || s->uids || s->cgroups) ||
		find_mark(f, key_of(SUBJECT_THREAD, ev->tid, 0)));
}

static bool on_kept_mount(struct event_filter *f, uint32_t dev)
{
	return !f->settings->mounts || find_mark(f, key_of(SUBJECT_MOUNT, dev, 0));
}

static bool keeps_file_system(struct event_filter *f, uint32_t dev)
{
	return filter_keeps_file_system(f->filter, dev) && on_kept_mount(f, dev);
}

static bool keeps_file(struct event_filter *f, const struct event *ev)
{
	return keeps_file_system(f, ev->file.dev) &&
	       (filter_keeps_path(f->filter, ev->text) || find_mark(f, file_key(&ev->file)));
}

static bool in_kept_call(struct event_filter *f, const struct event *ev)
{
	return find_mark(f, key_of(SUBJECT_CALL, ev->tid, 0)) != NULL;
}

static bool keeps_bio(struct event_filter *f, const struct event *ev)
{
	bool by_file = !filter_chooses_files(f->settings) || in_kept_call(f, ev);

	for (uint32_t i = 0; !by_file && i < ev->block.queue.range_count; i++) {
		const struct file_id *file = &ev->block.queue.ranges[i].file;

		by_file = on_kept_mount(f, file->dev) &&
			  (!f->settings->paths || find_mark(f, file_key(file)));
	}
	return by_file && keeps_thread(f, ev);
}

static bool keeps_block(struct event_filter *f, const struct event *ev)
{
	const struct block_event *block = &ev->block;
	uint64_t key = key_of(SUBJECT_SECTOR, block->dev, block->sector);

	if (!filter_keeps_device(f->filter, block->dev))
		return false;
	if (!filter_chooses_threads(f->settings) && !filter_chooses_files(f->settings))
		return true;
	if (ev->kind == EVENT_BIO_QUEUE &&
	    find_mark(f, key_of(SUBJECT_HELD, block->dev, block->id))) {
		set_mark(f, key_of(SUBJECT_HELD, block->dev, block->id), false);
		return true;
	}
	if (ev->kind == EVENT_BIO_HOLD && keeps_bio(f, ev))
		return set_mark(f, key_of(SUBJECT_HELD, block->dev, block->id),
				set_mark(f, key, true));
	if (ev->kind == EVENT_BIO_QUEUE)
		return set_mark(f, key, keeps_bio(f, ev));
	if (ev->kind == EVENT_BIO_REMAP || ev->kind == EVENT_RQ_REMAP)
		return set_mark(f, key,
				find_mark(f, key_of(SUBJECT_SECTOR, block->from.dev,
						    block->from.sector)) != NULL);
	if (!find_mark(f, key))
		return false;
	if (ev->kind == EVENT_BIO_SPLIT)
		set_mark(f,
			 key_of(SUBJECT_SECTOR, block->dev,
				block->sector + block->size_bytes / SECTOR_BYTES),
			 true);
	return true;
}

static bool keeps_call(struct event_filter *f, const struct event *ev)
{
	uint64_t call = key_of(SUBJECT_CALL, ev->tid, 0);
	bool by_itself, kept;

	if (ev->kind == EVENT_ASYNC_DONE)
		return find_mark(f, key_of(SUBJECT_ASYNC, ev->result.id, 0)) != NULL;
	by_itself = keeps_thread(f, ev) && keeps_file(f, ev);
	if (ev->kind == EVENT_CALL_ENTER || ev->kind == EVENT_FAULT)
		return set_mark(f, call, by_itself);
	if (ev->kind == EVENT_ASYNC_SUBMIT)
		return set_mark(f, key_of(SUBJECT_ASYNC, ev->call.id, 0), by_itself);
	kept = by_itself || in_kept_call(f, ev);
	if (ev->kind == EVENT_CALL_END || (ev->kind == EVENT_CALL_EXIT && !ev->result.lingers))
		set_mark(f, call, false);
	else if (ev->kind == EVENT_CALL_PATH && kept)
		set_mark(f, call, true);
	return kept;
}

static bool keeps_rpc(struct event_filter *f, const struct event *ev)
{
	uint64_t key = key_of(SUBJECT_RPC, ev->rpc.id, 0);

	if (ev->kind != EVENT_RPC_BEGIN)
		return find_mark(f, key) != NULL;
	return set_mark(f, key, in_kept_call(f, ev) || (keeps_thread(f, ev) && keeps_file(f, ev)));
}

static bool keeps_subject(struct event_filter *f, const struct event *ev)
{
	switch (event_topic(ev->kind)) {
	case TOPIC_THREAD:
		return keeps_thread(f, ev);
	case TOPIC_FILE:
		return keeps_file(f, ev);
	case TOPIC_DISK:
		return filter_keeps_device(f->filter, ev->disk.dev);
	case TOPIC_CALL:
		return keeps_call(f, ev);
	case TOPIC_BLOCK:
		if (ev->kind == EVENT_RQ_ISSUE)
			return set_mark(f, key_of(SUBJECT_REQUEST, ev->block.id, 0),
					keeps_block(f, ev));
		return keeps_block(f, ev);
	case TOPIC_COMMAND:
		return find_mark(f, key_of(SUBJECT_REQUEST, ev->command.request, 0)) != NULL;
	case TOPIC_RPC:
		return keeps_rpc(f, ev);
	case TOPIC_MOUNT:
		return keeps_file_system(f, ev->mount.dev) &&
		       filter_keeps_path(f->filter, ev->text);
	case TOPIC_JOURNAL:
		return in_kept_call(f, ev) || (keeps_thread(f, ev) && !f->settings->paths &&
					       keeps_file_system(f, ev->journal.dev));
	case TOPIC_CAPTURE:
	case TOPIC_STACK:
		break;
	}
	return true;
}

bool event_filter_keeps(struct event_filter *f, const struct event *ev)
{
	if (event_topic(ev->kind) == TOPIC_CAPTURE)
		return true;
	learn(f, ev);
	return keeps_subject(f, ev) && filter_keeps_time(f->filter, ev->time_ns);
}

void event_filter_free(struct event_filter *f)
{
	if (!f)
		return;
	list_each (node, &f->by_age)
		free(container_of(node, struct mark, age));
	map_clear(&f->marks);
	identities_clear(&f->identities);
	free(f);
}

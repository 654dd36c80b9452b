/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * blktrace.c - decide which file to read and when an event may leave, and act on the notes.
 *
 * A per-CPU file is in time order, so an event may leave once every file has passed its time. A
 * pipe from blktrace, or a file saved from one, holds the CPUs' buffers in turn, with nothing that
 * says how far behind one may be. There a fixed number of events is held back.
 */
#include "input/blktrace/blktrace.h"

#include "base/list.h"
#include "input/blktrace/blkparse_text.h"
#include "input/blktrace/blktrace_queue.h"

#define BATCH_RECORDS 192
#define HELD_BACK_EVENTS ((size_t)1 << 20)
#define MAX_HELD_EVENTS (2 * HELD_BACK_EVENTS)
#define SECOND_NS 1000000000ULL
#define SAME_BOOT_NS                                                                               \
	(60 * SECOND_NS) /* how far two files may disagree on when the host started                \
			  */

struct member {
	struct blk_file file;
	struct blkparse_text *text; /* NULL for a binary file */
	struct blk_record first;    /* its first event, read ahead to learn when its turn comes */
	bool holds_first;
};

/* A process note that waits for its thread's next I/O, as blkparse -d moves notes out of place. */
struct name {
	struct map_node node;
	struct list age;
	char comm[16];
};

struct blktrace {
	struct blk_queue queue;
	struct heap
		open; /* the members that have not ended, by the latest time that each has shown */
	uint64_t start_ns, now_ns;
	struct reading *reading;
	GPtrArray *members;
	bool begun, silent, event_due, watermark_due;

	/* On a live input, events before settled_ns were all there a while ago. */
	uint64_t settled_ns, sample_ns;
	int64_t sample_us;

	struct map names;
	struct list names_by_age;
	const struct stream *clock_stream; /* that had the earliest time note */
	uint64_t clock_ns, clock_wall_ns;

	struct event event; /* from the queue */
	struct event aside; /* any other */
};

static void free_member(void *data)
{
	struct member *m = data;

	blkparse_text_free(m->text);
	free(m);
}

struct blktrace *blktrace_new(struct reading *reading)
{
	struct blktrace *b = xcalloc(1, sizeof(*b));

	b->reading = reading;
	b->queue.loss = &reading->loss;
	b->members = g_ptr_array_new_with_free_func(free_member);
	list_init(&b->names_by_age);
	return b;
}

static void forget_name(struct blktrace *b, struct name *name)
{
	map_remove(&b->names, &name->node);
	list_remove(&name->age);
	free(name);
}

static __attribute__((noinline)) void note_process(struct blktrace *b, const struct blk_record *r)
{
	struct map_node *known = map_find(&b->names, r->pid);
	struct name *name = xcalloc(1, sizeof(*name));

	if (known) {
		forget_name(b, container_of(known, struct name, node));
	} else if (b->names.count == MAX_NAMES) {
		forget_name(b, container_of(b->names_by_age.next, struct name, age));
		b->reading->loss.caps[CAP_NAMES]++;
	}
	memcpy(name->comm, r->payload,
	       strnlen((const char *)r->payload, MIN(r->payload_bytes, sizeof(name->comm) - 1)));
	map_insert(&b->names, &name->node, r->pid);
	list_append(&b->names_by_age, &name->age);
}

static __attribute__((noinline)) int note_time(struct blktrace *b, const struct blk_file *file,
					       const struct blk_record *r, struct error *err)
{
	uint64_t wall_ns = load_u32(r->payload, file->order) * SECOND_NS +
			   load_u32(r->payload + 4, file->order);
	uint64_t shift_ns = (wall_ns - r->time_ns) - (b->clock_wall_ns - b->clock_ns);

	if (b->clock_stream && b->clock_stream != file->stream &&
	    MIN(shift_ns, 0 - shift_ns) > SAME_BOOT_NS)
		return error_set(err, "%s and %s are different traces; convert each by itself",
				 b->clock_stream->name, file->stream->name);
	if (!b->clock_stream || r->time_ns < b->clock_ns) {
		b->clock_stream = file->stream;
		b->clock_ns = r->time_ns;
		b->clock_wall_ns = wall_ns;
	}
	return 0;
}

static inline int read_record(struct member *m, int wait_ms, struct error *err)
{
	return m->text ? blkparse_text_next(m->text, &m->first, wait_ms, err)
		       : blk_file_next(&m->file, &m->first, wait_ms, err);
}

/* Reads past notes to the next event, into m->first. Returns as blk_file_next does. */
static int read_event(struct blktrace *b, struct member *m, int wait_ms, struct error *err)
{
	const struct blk_record *r = &m->first;
	int status;

	while ((status = read_record(m, wait_ms, err)) > 0 && r->action & BLK_NOTIFY) {
		if ((r->action & 0xff) == BLK_NOTE_PROCESS)
			note_process(b, r);
		if ((r->action & 0xff) == BLK_NOTE_TIME && r->payload_bytes >= 8 && !b->begun &&
		    note_time(b, &m->file, r, err) < 0)
			return -1;
	}
	return status;
}

/* Text has no clock, and counts from the first event that blkparse saw. */
static int check_company(struct blktrace *b, const struct member *m, struct error *err)
{
	const struct member *first = b->members->pdata[0];

	if (!first->text != !m->text)
		return error_set(err,
				 "%s is blkparse's text and %s is binary; convert each by itself",
				 (m->text ? m : first)->file.stream->name,
				 (m->text ? first : m)->file.stream->name);
	if (m->text && b->members->len == 2)
		reading_warn(b->reading, "%s and %s: " BLKPARSE_RUNS_WARNING,
			     first->file.stream->name, m->file.stream->name);
	return 0;
}

int blktrace_add(struct blktrace *b, struct stream *stream, bool is_text, struct error *err)
{
	struct member *m = xcalloc(1, sizeof(*m));

	g_ptr_array_add(b->members, m);
	if (is_text)
		m->text = blkparse_text_open(&m->file, stream, b->reading, err);
	if (is_text ? !m->text : blk_file_open(&m->file, stream, b->reading, err) < 0)
		return -1;
	if (check_company(b, m, err) < 0)
		return -1;

	int status = read_event(b, m, WAIT_FOREVER, err);

	m->holds_first = status > 0;
	if (m->holds_first)
		heap_push(&b->open, m->first.time_ns, b->members->len, m);
	else if (status == 0)
		reading_close(b->reading, stream);
	return MIN(status, 0);
}

static void note_silence(struct blktrace *b, uint64_t reached_ns)
{
	int64_t now_us = g_get_monotonic_time();

	if (now_us - b->sample_us > LIVE_PATIENCE_US) {
		b->settled_ns = b->sample_ns;
		b->sample_ns = reached_ns + 1;
		b->sample_us = now_us;
	}
}

/* Reads on in the file that is furthest behind. All that each record needs is inlined. */
static __attribute__((noinline, flatten)) int read_batch(struct blktrace *b, struct error *err)
{
	struct member *m = b->open.entries[0].item;
	struct blk_file *file = &m->file;
	uint64_t reached_ns = b->open.entries[0].key;
	int status = 1;

	for (int i = 0; i < BATCH_RECORDS; i++) {
		if (!m->holds_first)
			status = read_event(b, m, b->silent && !i ? LIVE_POLL_MS : 0, err);
		m->holds_first = false;
		if (status <= 0)
			break;

		int added = blk_queue_add(&b->queue, file, &m->first, err);

		if (added < 0)
			return -1;
		if (added) {
			reached_ns = MAX(reached_ns, m->first.time_ns);
			file->useful_offset = stream_offset(file->stream);
		}
	}
	b->silent = status == 0 && !file->stream->ended;
	if (b->silent)
		note_silence(b, reached_ns);
	if (status == 0 && !b->silent) {
		reading_close(b->reading, file->stream);
		heap_pop(&b->open);
	} else {
		heap_update(&b->open, reached_ns);
	}
	return MIN(status, 0);
}

static inline bool may_leave(const struct blktrace *b)
{
	if (!b->queue.count)
		return false;

	uint64_t time_ns = b->queue.order.entries[0].key;

	if (!b->open.count || b->queue.count > MAX_HELD_EVENTS)
		return true;
	if (b->queue.mixed || b->members->len == 1)
		return time_ns < b->settled_ns ||
		       (b->queue.count > HELD_BACK_EVENTS && time_ns < b->open.entries[0].key);
	return time_ns < b->open.entries[0].key;
}

static __attribute__((noinline)) int begin(struct blktrace *b, const struct event **ev)
{
	struct capture_info *info = &b->reading->info;

	b->begun = true;
	b->start_ns = b->now_ns = b->queue.count ? b->queue.order.entries[0].key : b->clock_ns;
	info->format = "blktrace";
	info->lacks = LACKS_FILES | LACKS_SETTINGS | LACKS_RECORD_COUNTS | LACKS_THREAD_FLAGS |
		      LACKS_BIO_IDS | LACKS_FLUSH_REQUESTS;
	info->layers = LAYER_BLOCK;
	/* blkparse -d makes the events' times start at 0 and leaves the note's, which breaks the
	 * tie. */
	if (b->clock_stream && b->start_ns + SECOND_NS > b->clock_ns)
		info->start_wall_ns = b->clock_wall_ns + (b->start_ns - b->clock_ns);
	b->aside = (struct event){ .kind = EVENT_HEADER, .header = info };
	*ev = &b->aside;
	return 1;
}

/* Puts the thread's name, if it has a new one, before its event. */
static __attribute__((noinline)) void introduce(struct blktrace *b, const struct event **ev)
{
	const struct event *next = &b->event;
	struct map_node *node = map_find(&b->names, next->pid);

	if (!node)
		return;

	struct name *name = container_of(node, struct name, node);

	b->aside = (struct event){ EVENT_THREAD, next->cpu, next->time_ns,
				   next->tid,    next->pid, .text = NULL };
	memcpy(b->aside.thread.comm, name->comm, sizeof(name->comm));
	memcpy(b->aside.thread.process_comm, name->comm, sizeof(name->comm));
	forget_name(b, name);
	b->event_due = true;
	*ev = &b->aside;
}

/* Counts an event that cannot take its place in time. */
static __attribute__((noinline)) void reject(struct blktrace *b, bool late)
{
	struct loss *loss = &b->reading->loss;

	if (late && !loss->counts[LOSS_LATE_RECORDS])
		reading_warn(b->reading,
			     "%s: too far out of time order; if it was joined from per-CPU files, "
			     "give those instead",
			     blk_queue_origin(&b->queue));
	if (!late && !loss->counts[LOSS_DAMAGED_BYTES])
		reading_warn(b->reading, "%s: a record's time is more than 30 days ahead",
			     blk_queue_origin(&b->queue));
	blk_queue_take(&b->queue, &b->event);
	if (b->event.kind != EVENT_GAP && late)
		loss->counts[LOSS_LATE_RECORDS]++;
	else if (b->event.kind != EVENT_GAP)
		loss->counts[LOSS_DAMAGED_BYTES] += BLK_HEADER_BYTES_V7;
}

static inline bool take(struct blktrace *b, const struct event **ev)
{
	uint64_t time_ns = b->queue.order.entries[0].key;

	if (time_ns >= b->now_ns && time_ns - b->now_ns <= MAX_STEP_NS) {
		b->now_ns = time_ns;
	} else if (time_ns > b->now_ns || b->now_ns - time_ns > BLK_JITTER_NS) {
		reject(b, time_ns < b->now_ns);
		return false;
	}
	blk_queue_take(&b->queue, &b->event);
	b->event.time_ns = b->now_ns - b->start_ns;
	if (b->event.kind == EVENT_GAP)
		b->event.gap.until_ns = MAX(b->event.gap.until_ns, b->now_ns) - b->start_ns;
	b->watermark_due = time_ns < b->settled_ns;
	if (b->event.pid && b->names.count)
		introduce(b, ev);
	return true;
}

/* Tells whoever shows a live input that nothing more will come for a while. */
static int announce_pause(struct blktrace *b, const struct event **ev)
{
	b->watermark_due = false;
	b->aside = (struct event){ .kind = EVENT_WATERMARK, .time_ns = b->now_ns - b->start_ns };
	*ev = &b->aside;
	return 1;
}

__attribute__((flatten)) int blktrace_next(struct blktrace *b, const struct event **ev,
					   struct error *err)
{
	*ev = &b->event;
	if (b->event_due) {
		b->event_due = false;
		return 1;
	}
	for (;;) {
		while (!may_leave(b) && b->open.count) {
			if (b->silent && b->watermark_due)
				return announce_pause(b, ev);
			if (read_batch(b, err) < 0)
				return -1;
		}
		if (!b->begun)
			return begin(b, ev);
		if (!b->queue.count)
			return 0;
		if (take(b, ev))
			return 1;
	}
}

void blktrace_free(struct blktrace *b)
{
	if (!b)
		return;
	list_each (node, &b->names_by_age)
		forget_name(b, container_of(node, struct name, age));
	map_clear(&b->names);
	blk_queue_clear(&b->queue);
	g_ptr_array_unref(b->members);
	free(b->open.entries);
	free(b);
}

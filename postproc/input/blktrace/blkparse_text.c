/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * blkparse_text.c - cut the text into lines, and put back what blkparse left out of them.
 */
#include "input/blktrace/blkparse_text.h"

#include <inttypes.h>

#include "base/alloc.h"
#include "base/extent.h"
#include "input/blktrace/blkparse_line.h"

#define WINDOW_BYTES ((size_t)64 << 10) /* the longest line, and the furthest look ahead */
#define MAX_LOOKS 4096U
#define ADVICE "give blkparse's default text, or blktrace's binary files"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum figure {
	FIGURE_ENTRIES,
	FIGURE_SKIPPED,
	FIGURE_DROPPED,
	FIGURE_DROPPED_IN_ALL,
	FIGURE_COUNT
};

/* What stands before and after each. The last two are blktrace's own, which people paste too. */
static const struct {
	const char *line, *before, *after;
} figures[FIGURE_COUNT] = {
	[FIGURE_ENTRIES] = { "Events (", "): ", " entries" },
	[FIGURE_SKIPPED] = { "Skips: ", " forward (", " -" },
	[FIGURE_DROPPED] = { "Total: ", " events (dropped ", ")" },
	[FIGURE_DROPPED_IN_ALL] = { "%) dropped events", "You have ", " (" },
};

struct blkparse_text {
	struct blk_file *file;
	struct blkparse_line line;
	bool line_due; /* its process note has gone ahead */
	uint64_t line_number, entries;
	uint64_t sums[FIGURE_COUNT]; /* over the devices */
	GHashTable *comms;           /* by pid, the hash of the name that was last noted */
	GHashTable *traced;          /* by a remap's destination, the device whose trace has it */
	GHashTable *runs;            /* by device, the run of blkparse that had it, from 1 */
	unsigned looks, run;
	bool closed; /* statistics have come since the last event */
};

/* Goes through the whole lines in a window. Returns false at their end. */
static bool scan_line(const uint8_t **at, const uint8_t *end, struct blkparse_line *line,
		      enum line_kind *kind)
{
	const uint8_t *newline = *at < end ? memchr(*at, '\n', end - *at) : NULL;

	if (!newline)
		return false;
	*kind = blkparse_line_read(*at, newline, line);
	*at = newline + 1;
	return true;
}

/* A few bad lines are damage. A format that differs for just one action has more of them. */
static int check_format(const struct stream *s, struct error *err)
{
	uint64_t counts[LINE_OTHER + 1] = { 0 };
	uint64_t first_bad = 0;
	const uint8_t *at = s->at;
	const uint8_t *end = at + MIN(stream_left(s), WINDOW_BYTES);
	struct blkparse_line line;
	enum line_kind kind;

	for (uint64_t number = 1; scan_line(&at, end, &line, &kind); number++)
		if (!counts[kind]++ && kind == LINE_MALFORMED)
			first_bad = number;
	if (at == s->at && memchr(at, '\r', end - at))
		return error_set(err, "%s: its lines end with CR alone; convert them to LF",
				 s->name);
	if (counts[LINE_MESSAGE] && !counts[LINE_EVENT])
		return error_set(err,
				 "%s: starts with messages and no event, as in a custom format "
				 "(blkparse -f); " ADVICE,
				 s->name);
	if (counts[LINE_MALFORMED] <= (counts[LINE_EVENT] ? 1 + counts[LINE_EVENT] / 16 : 0))
		return 0;
	return error_set(err,
			 "%s: line %" PRIu64 " and others are in a custom format (blkparse -f), or "
			 "were rewrapped; " ADVICE,
			 s->name, first_bad);
}

struct blkparse_text *blkparse_text_open(struct blk_file *f, struct stream *stream,
					 struct reading *reading, struct error *err)
{
	size_t mark = strlen(BYTE_ORDER_MARK);

	*f = (struct blk_file){ .stream = stream, .reading = reading };
	if (stream_left(stream) >= mark && !memcmp(stream->at, BYTE_ORDER_MARK, mark))
		stream->at += mark;
	if (check_format(stream, err) < 0)
		return NULL;

	struct blkparse_text *t = xcalloc(1, sizeof(*t));

	t->file = f;
	t->comms = g_hash_table_new(NULL, NULL);
	t->traced = g_hash_table_new(NULL, NULL);
	t->runs = g_hash_table_new(NULL, NULL);
	t->run = 1;
	return t;
}

/* The digits between two texts. Whatever groups them, in the writer's locale, is stepped over. */
static uint64_t figure_between(const char *line, const char *before, const char *after)
{
	const char *at = strstr(line, before);
	const char *end = at ? strstr(at + strlen(before), after) : NULL;
	uint64_t value = 0;

	for (; end && at < end && value < UINT64_MAX / 16; at++)
		if (g_ascii_isdigit(*at))
			value = 10 * value + (*at - '0');
	return value;
}

/* Holes in the sequence numbers have shown some of the same loss, so the larger count stands. */
static void read_statistics(struct blkparse_text *t, const uint8_t *at, const uint8_t *end)
{
	g_autofree char *line = g_strndup((const char *)at, end - at);
	uint64_t *counts = t->file->reading->loss.counts;
	uint64_t *sums = t->sums;

	for (int i = 0; i < FIGURE_COUNT; i++)
		if (strstr(line, figures[i].line))
			sums[i] = add_capped(
				sums[i], figure_between(line, figures[i].before, figures[i].after));

	t->closed |=
		t->entries && strstr(line, figures[FIGURE_ENTRIES].line) && sums[FIGURE_ENTRIES];

	uint64_t unseen = sums[FIGURE_ENTRIES] - MIN(sums[FIGURE_ENTRIES], t->entries);
	uint64_t missing = add_capped(unseen, sums[FIGURE_SKIPPED]);
	uint64_t dropped = MAX(sums[FIGURE_DROPPED], sums[FIGURE_DROPPED_IN_ALL]);

	counts[LOSS_MISSING_RECORDS] = MAX(counts[LOSS_MISSING_RECORDS], missing);
	counts[LOSS_DROPPED_RECORDS] = MAX(counts[LOSS_DROPPED_RECORDS], dropped);
}

static void count_damage(struct blkparse_text *t, size_t bytes, const char *what)
{
	struct blk_file *f = t->file;

	if (!f->warned && !f->stream->fault)
		reading_warn(f->reading, "%s: line %" PRIu64 " %s", f->stream->name, t->line_number,
			     what);
	f->warned = true;
	f->reading->loss.counts[LOSS_DAMAGED_BYTES] += bytes;
}

static bool is_remap(const struct blk_record *r)
{
	return (r->action & 0xff) == BLK_CODE_REMAP;
}

static bool is_alike(const struct blk_record *a, const struct blk_record *b)
{
	return a->pid == b->pid && a->bytes == b->bytes && (!a->bytes || a->sector == b->sector);
}

/* Follows a remap's bio down the lines in the window, to the first that shows the traced device. */
static bool follow_remap(const struct stream *s, struct blk_record bio, uint32_t *dev)
{
	const uint8_t *at = s->at;
	const uint8_t *end = at + MIN(stream_left(s), WINDOW_BYTES);
	struct blkparse_line line;
	const struct blk_record *r = &line.record;
	enum line_kind kind;
	bool found = false;

	while (scan_line(&at, end, &line, &kind)) {
		if (kind != LINE_EVENT || r->cpu != bio.cpu || r->sequence != bio.sequence + 1)
			continue;
		if (is_remap(r)) {
			if (r->dev == bio.dev || load_u32(r->payload, ORDER_BIG) == bio.dev)
				bio = *r;
		} else if (r->dev == bio.dev || (!found && is_alike(r, &bio))) {
			/* A mirror's other disk may have the same numbers and sectors. */
			*dev = r->dev;
			found = true;
		}
	}
	*dev = found ? *dev : bio.dev;
	return found;
}

/*
 * A remap's line starts with its destination, which may be a partition of the traced disk, or the
 * disk of the traced partition. Its sequence number is the traced device's all the same.
 */
static int restore_device(struct blkparse_text *t, struct blk_record *r, struct error *err)
{
	struct stream *s = t->file->stream;
	void *printed = GUINT_TO_POINTER(r->dev);
	void *known;

	if (g_hash_table_lookup_extended(t->traced, printed, NULL, &known)) {
		r->dev = GPOINTER_TO_UINT(known);
		return 0;
	}
	if (t->looks == MAX_LOOKS)
		return 0;
	t->looks++;

	const struct blk_record bio = *r;
	bool found = follow_remap(s, bio, &r->dev);

	if (!found && stream_need(s, WINDOW_BYTES, LIVE_PATIENCE_US / 1000, err) < 0)
		return -1;
	if (found || follow_remap(s, bio, &r->dev))
		g_hash_table_insert(t->traced, printed, GUINT_TO_POINTER(r->dev));
	return 0;
}

static bool has_new_comm(struct blkparse_text *t)
{
	void *pid = GUINT_TO_POINTER(t->line.record.pid);
	void *hash = GUINT_TO_POINTER(g_str_hash(t->line.comm));

	if (!pid || !t->line.comm[0] || g_hash_table_lookup(t->comms, pid) == hash)
		return false;
	if (g_hash_table_size(t->comms) == MAX_NAMES)
		g_hash_table_remove_all(t->comms);
	g_hash_table_insert(t->comms, pid, hash);
	return true;
}

/* Gets a line into the window, and finds its end. Returns as blk_file_next does. */
static int need_line(struct blkparse_text *t, const uint8_t **end, int wait_ms, struct error *err)
{
	struct stream *s = t->file->stream;

	if (blk_file_check_limit(t->file, err) < 0)
		return -1;
	for (;;) {
		size_t size = MIN(stream_left(s), WINDOW_BYTES);

		*end = size ? memchr(s->at, '\n', size) : NULL;
		if (*end)
			return 1;
		*end = s->at + size;
		if (size == WINDOW_BYTES || s->ended)
			return size && !reading_stopped(t->file->reading);

		int status = stream_need(s, size + 1, wait_ms, err);

		if (status < 0 || (status == 0 && !s->ended))
			return status;
	}
}

/* Consumes a line. Returns whether it is an event. */
static bool take_line(struct blkparse_text *t, const uint8_t *end)
{
	struct stream *s = t->file->stream;
	const uint8_t *at = s->at;
	bool whole = (size_t)(end - at) < MIN(stream_left(s), WINDOW_BYTES);
	enum line_kind kind = blkparse_line_read(at, end, &t->line);

	s->at = end + whole;
	t->line_number++;
	t->entries += kind != LINE_OTHER;

	/* Nothing closes a remap's last number, and a device's first digits look like no event. */
	if (!whole && (kind == LINE_MALFORMED || is_remap(&t->line.record) ||
		       (kind == LINE_OTHER && t->line.record.dev))) {
		count_damage(t, end - at, "is cut short");
		return false;
	}
	if (kind == LINE_MALFORMED)
		count_damage(t, s->at - at, "is damaged, or in a custom format (blkparse -f)");
	if (kind == LINE_OTHER)
		read_statistics(t, at, end);
	return kind == LINE_EVENT;
}

/* Statistics close a run of blkparse. Another may follow, if it is of other devices. */
static int check_run(struct blkparse_text *t, uint32_t dev, struct error *err)
{
	struct blk_file *f = t->file;

	if (t->closed && t->run++ == 1)
		reading_warn(f->reading, "%s: " BLKPARSE_RUNS_WARNING, f->stream->name);
	if (!t->closed && dev == f->last_dev)
		return 0;
	t->closed = false;
	f->last_dev = dev;

	unsigned run = GPOINTER_TO_UINT(g_hash_table_lookup(t->runs, GUINT_TO_POINTER(dev)));

	if (run && run != t->run)
		return error_set(err,
				 "%s: line %" PRIu64
				 " starts a second trace of a device, after the "
				 "statistics of the first; convert each by itself",
				 f->stream->name, t->line_number);
	g_hash_table_insert(t->runs, GUINT_TO_POINTER(dev), GUINT_TO_POINTER(t->run));
	return 0;
}

static int next_event(struct blkparse_text *t, int wait_ms, struct error *err)
{
	struct blk_record *r = &t->line.record;
	const uint8_t *end = NULL;

	do {
		int status = need_line(t, &end, wait_ms, err);

		if (status <= 0)
			return status;
	} while (!take_line(t, end));
	if (is_remap(r) && restore_device(t, r, err) < 0)
		return -1;
	if (!r->wrapped)
		t->file->last_ns = r->time_ns;
	return check_run(t, r->dev, err) < 0 ? -1 : 1;
}

__attribute__((noinline)) int blkparse_text_next(struct blkparse_text *t, struct blk_record *out,
						 int wait_ms, struct error *err)
{
	int status = t->line_due ? 1 : next_event(t, wait_ms, err);

	if (status <= 0)
		return status;
	*out = t->line.record;
	t->line_due = !t->line_due && has_new_comm(t);
	if (t->line_due) {
		out->action = BLK_NOTIFY | BLK_NOTE_PROCESS;
		out->payload = (const uint8_t *)t->line.comm;
		out->payload_bytes = sizeof(t->line.comm);
	}
	return 1;
}

void blkparse_text_free(struct blkparse_text *t)
{
	if (!t)
		return;
	g_hash_table_unref(t->comms);
	g_hash_table_unref(t->traced);
	g_hash_table_unref(t->runs);
	free(t);
}

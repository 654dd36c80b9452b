/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * capture.c - follow the control stream, and release the CPUs' records up to each watermark.
 *
 * Frames are read only while the control stream cannot go on: because its own next frame has not
 * come, or one that it names. Times are monotonic here, and made relative as events leave.
 */
#include "input/capture/capture.h"

#include <inttypes.h>
#include <stdlib.h>

#include "input/capture/encoding.h"
#include "input/capture/lane.h"

/* A frame is given up on once the control stream has run this far ahead, or this much is held. */
#define PATIENCE_NS 10000000000ULL
#define MAX_HELD_BYTES ((size_t)256 << 20)

#define HORIZON_END UINT64_MAX
#define MAX_START_NS (1ULL << 62) /* longer than any uptime, and far from overflow */

struct capture {
	struct heap merge;   /* the lanes that have admitted frames, by their next record's time */
	uint64_t horizon_ns; /* records before it may leave */
	uint64_t now_ns;     /* of the last event */
	uint64_t start_ns;
	uint64_t header_ns;  /* when the header that was found first had been sent */
	uint64_t resumed_ns; /* where a ring is read from; before that, only names are taken */
	struct reading *reading;

	struct frameset *frames;
	struct capture_part part;
	size_t preface_offset;
	uint64_t position; /* of the next frame */
	uint64_t gap_until_ns;
	bool is_cut;      /* a CUT record has said where each stream starts */
	GPtrArray *lanes; /* by CPU, with NULL for those not heard of */
	struct lane_totals totals;
	uint64_t latest_control_ns;
	bool silent; /* a live input had nothing at the last look */
	bool ended;  /* no more frames will come */

	struct lane control;
	struct control record; /* the control stream's next, if has_record */
	bool has_record, has_header;
	bool has_cut_header; /* which serves if the control stream brings none */
	bool has_end;        /* or a ring has just been saved */
	bool begun, watermark_due, reviewed;

	struct decoded out;
};

struct capture *capture_new(struct frameset *frames, struct reading *reading,
			    struct capture_part part)
{
	struct capture *c = xcalloc(1, sizeof(*c));

	c->reading = reading;
	c->frames = frames;
	c->part = part;
	c->lanes = g_ptr_array_new();
	c->totals.loss = &reading->loss;
	c->control.cpu = FRAME_CONTROL;
	c->control.totals = &c->totals;
	return c;
}

static struct lane *lane_of(struct capture *c, uint32_t cpu)
{
	if (cpu == FRAME_CONTROL)
		return &c->control;
	if (cpu >= c->lanes->len)
		g_ptr_array_set_size(c->lanes, (int)cpu + 1);
	if (!c->lanes->pdata[cpu]) {
		struct lane *lane = xcalloc(1, sizeof(*lane));

		lane->cpu = cpu;
		lane->totals = &c->totals;
		c->lanes->pdata[cpu] = lane;
	}
	return c->lanes->pdata[cpu];
}

static uint64_t since_start(const struct capture *c, uint64_t time_ns)
{
	return time_ns > c->start_ns ? time_ns - c->start_ns : 0;
}

static bool is_plausible(const struct capture *c, uint64_t time_ns)
{
	return time_ns <= MAX(c->now_ns, c->header_ns) + MAX_STEP_NS;
}

/* Fills in an event that comes from no CPU's record. Returns 1. */
static int announce(struct capture *c, enum event_kind kind, uint32_t cpu)
{
	c->out.event = (struct event){ kind, cpu, .time_ns = since_start(c, c->now_ns) };
	if (kind == EVENT_HEADER)
		c->out.event.header = &c->reading->info;
	return 1;
}

static int announce_gap(struct capture *c, uint32_t cpu, uint64_t until_ns)
{
	announce(c, EVENT_GAP, cpu);
	if (!is_plausible(c, until_ns))
		until_ns = c->horizon_ns == HORIZON_END ? c->now_ns : c->horizon_ns;
	c->gap_until_ns = MAX(c->gap_until_ns, until_ns);
	c->out.event.gap.until_ns = since_start(c, MAX(until_ns, c->now_ns));
	return 1;
}

/* The merge */

static bool is_of_no_use(const struct capture *c, const struct frame *frame)
{
	struct frame_survey survey = record_survey(frame);

	return !survey.has_names && survey.last_ns < c->resumed_ns;
}

/*
 * Moves to the lane's next record, whose time is then in its cursor, or returns false. A gap, and
 * a record with an impossible time, come at once, so that they hold nothing up.
 */
static bool open_first_frame(struct capture *c, struct lane *lane)
{
	for (; lane->first; lane_release(lane)) {
		if (lane->first->is_gap) {
			lane->cursor = (struct record_cursor){ .time_ns = c->now_ns };
			return true;
		}
		if (lane->first->base_ns < c->resumed_ns && is_of_no_use(c, lane->first))
			continue;
		record_start(&lane->cursor, lane->first, &c->reading->loss);
		record_first(&lane->cursor);
		if (lane->cursor.kind)
			return true;
	}
	return false;
}

static inline uint64_t merge_key(const struct capture *c, const struct lane *lane)
{
	return is_plausible(c, lane->cursor.time_ns) ? lane->cursor.time_ns : c->now_ns;
}

static void join_merge(struct capture *c, struct lane *lane)
{
	if (lane->merging || !open_first_frame(c, lane))
		return;
	lane->merging = true;
	heap_push(&c->merge, merge_key(c, lane), lane->cpu, lane);
}

static void leave_frame(struct capture *c, struct lane *lane)
{
	lane_release(lane);
	lane->merging = open_first_frame(c, lane);
	if (lane->merging)
		heap_update(&c->merge, merge_key(c, lane));
	else
		heap_pop(&c->merge);
}

/* Deals with a gap, or with a frame whose remaining times cannot be true. */
static int take_gap(struct capture *c, struct lane *lane)
{
	const struct frame *frame = lane->first;

	if (!frame->is_gap) {
		if (!c->reading->loss.counts[LOSS_DAMAGED_BYTES])
			reading_warn(c->reading, "%s: a record's time is more than 30 days ahead",
				     frame->stream->name);
		c->reading->loss.counts[LOSS_DAMAGED_BYTES] +=
			lane->cursor.end - lane->cursor.fields + 2;
	}
	announce_gap(c, lane->cpu, frame->is_gap ? frame->base_ns : lane->cursor.time_ns);
	leave_frame(c, lane);
	return 1;
}

/* Takes the earliest record. Returns whether it gave an event. */
static inline bool take_record(struct capture *c)
{
	struct lane *lane = c->merge.entries[0].item;
	uint64_t time_ns = lane->cursor.time_ns;

	if (!lane->cursor.kind || time_ns != c->merge.entries[0].key)
		return take_gap(c, lane);

	bool good = record_decode(&lane->cursor, &c->out);

	if (time_ns >= c->now_ns) {
		c->now_ns = time_ns;
	} else if (time_ns < c->resumed_ns) {
		good &= event_gives_a_name(c->out.event.kind);
		if (c->out.event.kind == EVENT_FILE_NAME)
			c->out.event.name.flags &= ~NAME_RENAMED;
	} else if (good && c->now_ns > c->start_ns) {
		c->reading->loss.counts[LOSS_LATE_RECORDS]++;
		good = false;
	}
	c->out.event.cpu = lane->cpu;
	c->out.event.time_ns = c->now_ns - c->start_ns;
	if (lane->cursor.kind)
		heap_update(&c->merge, merge_key(c, lane));
	else
		leave_frame(c, lane);
	return good;
}

/* Brings in every frame that starts before this time, also if no watermark has named it. */
static void admit_before(struct capture *c, uint64_t horizon_ns)
{
	for (guint cpu = 0; cpu < c->lanes->len; cpu++) {
		struct lane *lane = c->lanes->pdata[cpu];

		if (!lane)
			continue;
		while (lane_waiting(lane) &&
		       (lane_waiting(lane)->base_ns < horizon_ns || horizon_ns == HORIZON_END))
			lane_admit(lane);
		join_merge(c, lane);
	}
}

/* What the frames that are still waiting have in them. */
struct backlog {
	uint64_t first_ns, last_ns;
	uint32_t layers;
};

static void survey_lane(const struct lane *lane, struct backlog *backlog)
{
	for (size_t i = 0; lane && i < lane->waiting.count; i++) {
		const struct frame *frame = lane->waiting.entries[i].item;
		struct frame_survey survey = record_survey(frame);

		backlog->first_ns = MIN(backlog->first_ns, frame->base_ns);
		backlog->last_ns = MAX(backlog->last_ns, survey.last_ns);
		backlog->layers |= survey.layers;
	}
}

static struct backlog survey_backlog(const struct capture *c)
{
	struct backlog backlog = { .first_ns = UINT64_MAX };

	survey_lane(&c->control, &backlog);
	for (guint cpu = 0; cpu < c->lanes->len; cpu++)
		survey_lane(c->lanes->pdata[cpu], &backlog);
	return backlog;
}

/* Reading and waiting */

/* Returns whether it is a sound one. */
static bool take_header(struct capture *c, const struct control *record, uint64_t capture_id)
{
	struct capture_info *info = &c->reading->info, before = *info;

	if (record->kind != CONTROL_HEADER || record->time_ns > MAX_START_NS ||
	    record->header.start_ns > MAX_START_NS)
		return false;
	*info = record->header.info;
	info->id = capture_id;
	info->lacks = before.lacks;
	info->is_piece = before.is_piece;
	info->from_ns = before.from_ns;
	info->to_ns = before.to_ns;
	if (c->has_cut_header) /* the wall clock may have been set since the start */
		info->start_wall_ns = before.start_wall_ns;
	c->start_ns = record->header.start_ns;
	c->header_ns = record->time_ns;
	return true;
}

static void look_for_header(struct capture *c, const struct frame *frame)
{
	struct loss uncounted = { 0 };
	struct record_cursor cursor;
	struct control record;

	record_start(&cursor, frame, &uncounted);
	while (!c->has_header && record_control(&cursor, &record))
		c->has_header = take_header(c, &record, frame->capture_id);
}

/* Takes in the frame with which a piece begins. Of a piece of a piece, there may be two. */
static void follow_cut(struct capture *c, const struct frame *frame)
{
	struct capture_info *info = &c->reading->info;
	struct record_cursor cursor;
	struct control record;

	record_start(&cursor, frame, &c->reading->loss);
	lane_start_at(lane_of(c, frame->cpu),
		      &(struct cpu_state){ frame->cpu, frame->sequence + 1ULL, frame->made, 0 });
	while (record_control(&cursor, &record)) {
		if (record.kind == CONTROL_CPU_STATE &&
		    (record.state.cpu < MAX_CPUS || record.state.cpu == FRAME_CONTROL))
			lane_start_at(lane_of(c, record.state.cpu), &record.state);
		if (!c->has_header && !c->has_cut_header)
			c->has_cut_header = take_header(c, &record, frame->capture_id);
		if (record.kind != CONTROL_CUT)
			continue;
		if (record.cut.flags && record.time_ns <= MAX_START_NS)
			c->resumed_ns = MAX(c->resumed_ns, record.time_ns);
		info->lacks |= record.cut.flags & CUT_LACKS_DIRTY ? LACKS_DIRTY_HISTORY : 0;
		info->lacks |= record.cut.flags & CUT_LACKS_READAHEAD ? LACKS_READAHEAD_HISTORY : 0;
		if (!c->is_cut && !extent_is_all(record.cut.window)) {
			info->is_piece = true;
			info->from_ns = record.cut.window.start;
			info->to_ns = record.cut.window.end;
		}
		c->is_cut = true;
	}
}

static enum scan_result next_frame(struct capture *c, struct frame **frame, struct error *err)
{
	const GByteArray *preface = c->part.preface;
	size_t length;

	if (!preface || c->preface_offset == preface->len)
		return frameset_next(c->frames, c->silent ? LIVE_POLL_MS : 0, frame, err);
	*frame = frame_parse(preface->data + c->preface_offset, preface->len - c->preface_offset,
			     &length);
	(*frame)->stream = c->part.stream;
	c->preface_offset += length;
	return SCAN_FRAME;
}

static bool is_outside_part(struct capture *c, const struct frame *frame)
{
	if (frame->cpu == FRAME_CONTROL && c->part.end_sequence &&
	    frame->sequence >= c->part.end_sequence)
		return true;
	return c->is_cut && frame->sequence < lane_of(c, frame->cpu)->first_sequence;
}

static void take_frame(struct capture *c, struct frame *frame)
{
	bool is_cut = frame_is_cut(frame) && !c->totals.held_bytes && !c->begun;

	if (is_outside_part(c, frame)) {
		free(frame);
		return;
	}
	frame->position = c->position;
	c->position += frame->length;
	if (c->part.tap.take)
		c->part.tap.take(c->part.tap.context, frame);
	if (is_cut) {
		follow_cut(c, frame);
		free(frame);
	} else {
		lane_add(lane_of(c, frame->cpu), frame);
	}
}

static int read_frame(struct capture *c, struct error *err)
{
	struct frame *frame;
	enum scan_result result = next_frame(c, &frame, err);

	c->silent = result == SCAN_SILENT;
	c->ended = result == SCAN_END;
	if (result != SCAN_FRAME)
		return result == SCAN_ERROR ? -1 : 0;

	const char *name = frame->stream->name;

	if (frame->cpu == FRAME_CONTROL) {
		c->latest_control_ns = MAX(c->latest_control_ns, frame->base_ns);
		if (!c->begun)
			look_for_header(c, frame);
	}
	take_frame(c, frame);
	if (c->totals.unusable_bytes > MAX_UNUSABLE_BYTES)
		return error_set(
			err, "%s: 1 GiB of repeated or late frames, which is past the limit", name);
	return 0;
}

static bool is_full(const struct capture *c)
{
	return c->totals.held_bytes > MAX_HELD_BYTES;
}

/* Whether to stop waiting for what should have come before this control frame. */
static bool is_overdue(const struct capture *c, const struct frame *frame)
{
	return c->ended || is_full(c) || c->latest_control_ns - frame->base_ns > PATIENCE_NS ||
	       (c->silent && g_get_monotonic_time() - frame->arrival_us > LIVE_PATIENCE_US);
}

/* Returns the time of the frame's RESUME record, or 0. With apply, starts each CPU as it says. */
static uint64_t read_resumption(struct capture *c, const struct frame *frame, bool apply)
{
	struct loss uncounted = { 0 };
	struct record_cursor cursor;
	struct control record;

	record_start(&cursor, frame, &uncounted);
	while (record_control(&cursor, &record)) {
		if (record.kind == CONTROL_RESUME)
			return is_plausible(c, record.time_ns) ? record.time_ns : 0;
		if (apply && record.kind == CONTROL_CPU_STATE && record.state.cpu < MAX_CPUS)
			lane_start_at(lane_of(c, record.state.cpu), &record.state);
	}
	return 0;
}

/* Starts a ring at the first place from which it has every record, and every name. */
static void resume_ring(struct capture *c)
{
	const struct frame *first = NULL;

	for (size_t i = 0; i < c->control.waiting.count; i++) {
		const struct frame *frame = c->control.waiting.entries[i].item;

		if ((!first || frame->sequence < first->sequence) &&
		    read_resumption(c, frame, false))
			first = frame;
	}
	if (!first)
		return;
	c->resumed_ns = read_resumption(c, first, true);

	struct cpu_state before = frame_state_before(first);

	lane_start_at(&c->control, &before);
}

/* Reads as far as a header, which a capture without its oldest files has only further on. */
static int begin(struct capture *c, struct error *err)
{
	const struct frame *first;

	do {
		if (read_frame(c, err) < 0)
			return -1;
		first = lane_waiting(&c->control);
	} while (!c->ended && !is_full(c) &&
		 !(c->has_header && first &&
		   (first->sequence == c->control.first_sequence || is_overdue(c, first))));

	struct backlog backlog = survey_backlog(c);

	if (backlog.first_ns > MAX_START_NS) /* also if stopped before the first frame */
		backlog.first_ns = 0;
	if (!c->has_header && !c->has_cut_header) {
		c->start_ns = c->header_ns = backlog.first_ns;
		c->reading->info.format = CAPTURE_FORMAT_NAME;
		c->reading->info.layers = backlog.layers;
		reading_warn(c->reading, "no header was found, so the capture's host and start are "
					 "unknown, and its layers are taken from its records");
	}
	bool missing = !first || first->sequence != c->control.first_sequence;

	if (!is_plausible(c, c->resumed_ns))
		c->resumed_ns = 0;
	if (missing && (c->reading->info.flags & CAPTURE_RING))
		resume_ring(c);
	c->reading->loss.counts[LOSS_MISSING_START] = missing && !c->resumed_ns;
	c->now_ns = MAX(c->start_ns, c->resumed_ns ? c->resumed_ns
				     : missing     ? backlog.first_ns
						   : 0);
	c->begun = true;
	return announce(c, EVENT_HEADER, 0);
}

/* The control stream. Each function returns 1 if it has made an event, 0 if not, or -1. */

static bool next_control_record(struct capture *c)
{
	struct lane *lane = &c->control;

	while (!c->has_record) {
		if (!lane->first) {
			const struct frame *frame = lane_waiting(lane);

			if (!frame ||
			    (frame->sequence != lane->reached.sequence && !is_overdue(c, frame)))
				return false;
			lane_admit(lane);
			record_start(&lane->cursor, lane->first, &c->reading->loss);
		}
		c->has_record = record_control(&lane->cursor, &c->record);
		if (!c->has_record)
			lane_release(lane);
	}
	return true;
}

static int follow_cpu_state(struct capture *c, struct error *err)
{
	const struct cpu_state *state = &c->record.state;
	const struct frame *frame = c->control.first;

	if (state->cpu >= MAX_CPUS)
		return error_set(err, "%s: CPU %" PRIu64 " is past the limit of %u CPUs",
				 frame->stream->name, state->cpu, MAX_CPUS);

	struct lane *lane = lane_of(c, state->cpu);

	if (!lane_admit_in_order(lane, state->sequence) && !is_overdue(c, frame))
		return read_frame(c, err);
	lane_settle(lane, state, c->record.time_ns);
	c->has_record = false;
	return 0;
}

static int follow_watermark(struct capture *c)
{
	struct loss *loss = &c->reading->loss;
	const struct control *record = &c->record;

	loss->counts[LOSS_SKIPPED_PROBES] =
		MAX(loss->counts[LOSS_SKIPPED_PROBES], record->watermark.skipped_probes);
	loss->counts[LOSS_OVERFLOWS] =
		MAX(loss->counts[LOSS_OVERFLOWS], record->watermark.overflows);
	loss->counts[LOSS_UNSUPPORTED_CALLS] =
		MAX(loss->counts[LOSS_UNSUPPORTED_CALLS], record->watermark.unsupported_calls);
	if (!is_plausible(c, record->time_ns)) {
		loss->counts[LOSS_DAMAGED_BYTES] += c->control.first->size_bytes;
		return 0;
	}
	c->has_end &= !c->reading->info.trigger.known;
	admit_before(c, record->time_ns);
	c->horizon_ns = MAX(c->horizon_ns, record->time_ns);
	c->watermark_due = true;
	return 0;
}

static int follow_header(struct capture *c)
{
	const struct capture_info *latest = &c->record.header.info;
	struct capture_info *info = &c->reading->info;

	if (latest->hooks == info->hooks && latest->layers == info->layers)
		return 0;
	info->hooks = latest->hooks;
	info->layers = latest->layers;
	return announce(c, EVENT_HEADER, 0);
}

/* Past the last watermark of a capture with no end, any CPU's unsent frame may be missing. */
static int finish(struct capture *c)
{
	struct backlog backlog = survey_backlog(c);

	c->reading->loss.counts[LOSS_MISSING_END] |= !c->has_end;
	admit_before(c, HORIZON_END);
	c->horizon_ns = HORIZON_END;
	return !c->has_end && backlog.last_ns ? announce_gap(c, 0, backlog.last_ns) : 0;
}

/* With no watermark to go by, makes room by releasing the older half of what is held. */
static int make_room(struct capture *c)
{
	uint64_t last_ns = survey_backlog(c).last_ns;

	admit_before(c, HORIZON_END);
	if (c->merge.count) {
		uint64_t first_ns = c->merge.entries[0].key;
		uint64_t span_ns = last_ns > first_ns ? MIN(last_ns - first_ns, MAX_STEP_NS) : 0;

		c->horizon_ns = MAX(c->horizon_ns, first_ns + span_ns / 2 + 1);
	}
	return 0;
}

/* Makes up a last frame, so that what is written of the part is a capture that ends well. */
static int end_part(struct capture *c)
{
	g_autoptr(GByteArray) records = g_byte_array_new();
	g_autoptr(GByteArray) bytes = g_byte_array_new();
	struct cpu_state stream = c->control.reached;
	size_t length;

	stream.cpu = FRAME_CONTROL;
	encode_header(records, &c->reading->info, c->start_ns, c->now_ns);
	encode_end(records);
	encode_frame(bytes, c->reading->info.id, &stream, c->now_ns, records->data, records->len);

	struct frame *frame = frame_parse(bytes->data, bytes->len, &length);

	frame->stream = c->part.stream;
	c->part.end_sequence = 0;
	c->ended = true;
	take_frame(c, frame);
	return 0;
}

static int follow_control(struct capture *c, struct error *err)
{
	if (!next_control_record(c)) {
		if (c->part.end_sequence && c->control.reached.sequence >= c->part.end_sequence)
			return end_part(c);
		if (c->ended)
			return finish(c);
		return is_full(c) ? make_room(c) : read_frame(c, err);
	}
	if (c->record.kind == CONTROL_CPU_STATE)
		return follow_cpu_state(c, err);
	c->has_record = false;
	if (c->record.kind == CONTROL_WATERMARK)
		return follow_watermark(c);
	if (c->record.kind == CONTROL_HEADER)
		return follow_header(c);
	if (c->record.kind == CONTROL_RESUME || c->record.kind == CONTROL_CUT)
		return 0;
	c->has_end = true;
	if (c->record.kind == CONTROL_END)
		return 0;
	c->reading->info.trigger = c->record.trigger;
	c->reading->info.trigger.start_ns =
		MIN(since_start(c, c->record.trigger.start_ns), since_start(c, c->now_ns));
	return announce(c, EVENT_HEADER, 0);
}

int capture_next(struct capture *c, const struct event **ev, struct error *err)
{
	int status = 0;

	*ev = &c->out.event;
	while (status == 0) {
		if (c->merge.count &&
		    (c->merge.entries[0].key < c->horizon_ns || c->horizon_ns == HORIZON_END)) {
			status = take_record(c);
		} else if (!c->begun) {
			status = begin(c, err);
		} else if (c->watermark_due) {
			c->watermark_due = false;
			c->now_ns = MAX(c->now_ns, c->record.time_ns);
			status = announce(c, EVENT_WATERMARK, 0);
		} else if (c->horizon_ns != HORIZON_END) {
			status = follow_control(c, err);
		} else {
			status = c->reviewed ? 0 : frameset_review(c->frames, err);
			c->reviewed = true;
			break;
		}
	}
	return status;
}

bool capture_place(const struct capture *c, GArray *states, uint64_t *position)
{
	guint before = states->len;
	struct cpu_state state;

	*position = c->position;

	bool good = lane_place(&c->control, &state, position) && c->now_ns > c->gap_until_ns &&
		    c->now_ns > c->resumed_ns && c->now_ns == c->horizon_ns;

	g_array_append_val(states, state);
	for (guint cpu = 0; good && cpu < c->lanes->len; cpu++) {
		if (!c->lanes->pdata[cpu])
			continue;
		good = lane_place(c->lanes->pdata[cpu], &state, position) &&
		       states->len - before < MAX_CUT_STREAMS;
		g_array_append_val(states, state);
	}
	if (!good)
		g_array_set_size(states, before);
	return good;
}

uint64_t capture_start_ns(const struct capture *c)
{
	return c->start_ns;
}

uint32_t capture_cpu_count(const struct capture *c)
{
	return c->lanes->len;
}

void capture_free(struct capture *c)
{
	if (!c)
		return;
	for (guint cpu = 0; cpu < c->lanes->len; cpu++) {
		if (c->lanes->pdata[cpu])
			lane_clear(c->lanes->pdata[cpu]);
		free(c->lanes->pdata[cpu]);
	}
	lane_clear(&c->control);
	g_ptr_array_unref(c->lanes);
	free(c->merge.entries);
	free(c);
}

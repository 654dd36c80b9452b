/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * packer.c - set a checkpoint for each chunk, and note how far back what follows it reaches.
 */
#include "export/packer.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "input/packed/name_log.h"

#define BYTES_PER_NAME_BYTE 128U /* of the capture, which earn the index room for names */
#define NEAR_PIECE_NS UINT64_C(60000000000)

struct packer {
	struct extent piece;
	const struct source *source;
	struct input *input;
	struct join *join;
	struct chunks *out;

	GByteArray *first_frames; /* until the first event, since the input may start again */
	uint64_t bytes, bytes_at_checkpoint;
	struct time_index *index;
	struct name_log *names;
};

static struct checkpoint *latest(const struct packer *p)
{
	return checkpoint_at(p->index, p->index->checkpoints->len - 1);
}

struct packer *packer_new(size_t chunk_bytes, struct extent piece)
{
	struct packer *p = xcalloc(1, sizeof(*p));
	struct checkpoint start = { 0 };

	p->piece = piece;
	p->first_frames = g_byte_array_new();
	p->index = time_index_new();
	p->index->head.chunk_bytes = chunk_bytes;
	g_array_append_val(p->index->checkpoints, start);
	p->names = name_log_new();
	return p;
}

static void take_frame(void *context, const struct frame *frame)
{
	struct packer *p = context;

	if (!frame->position)
		g_byte_array_set_size(p->first_frames, 0);
	if (p->first_frames)
		g_byte_array_append(p->first_frames, frame->bytes, frame->length);
	else
		chunks_put(p->out, frame->bytes, frame->length);
	p->bytes = frame->position + frame->length;
}

struct frame_tap packer_tap(struct packer *p)
{
	return (struct frame_tap){ p, take_frame };
}

static bool is_draft(const struct packer *p)
{
	return !extent_is_all(p->piece);
}

static bool nears_piece(const struct packer *p, uint64_t time_ns)
{
	return is_draft(p) && add_capped(time_ns, NEAR_PIECE_NS) >= p->piece.start;
}

/* Ends the time that follows the latest checkpoint. */
static void mark(struct packer *p, uint64_t time_ns)
{
	size_t room_bytes = nears_piece(p, time_ns) ? SIZE_MAX : p->bytes / BYTES_PER_NAME_BYTE;
	struct lookback reach = join_mark(p->join, time_ns);

	latest(p)->names_ns = name_log_mark(p->names, time_ns, room_bytes);
	latest(p)->needs_ns = MIN(latest(p)->needs_ns, reach.guesses_ns);
	latest(p)->readahead_ns = reach.readahead_ns;
}

static void on_watermark(struct packer *p, uint64_t time_ns)
{
	struct checkpoint point = { .time_ns = time_ns,
				    .first_state = p->index->states->len,
				    .needs_ns = TIME_UNKNOWN };
	bool at_edge =
		(nears_piece(p, time_ns) && time_ns <= p->piece.start) || time_ns >= p->piece.end;

	if ((!at_edge && p->bytes - p->bytes_at_checkpoint < p->index->head.chunk_bytes) ||
	    time_ns <= latest(p)->time_ns ||
	    !capture_place(input_capture(p->input), p->index->states, &point.position))
		return;
	point.state_count = p->index->states->len - point.first_state;
	point.last_id = join_last_id(p->join);
	point.event_count = join_event_count(p->join);
	point.oldest_ns = join_oldest_ns(p->join, 0);
	point.oldest_lock_ns = join_oldest_ns(p->join, PENDING_LOCKS);
	mark(p, time_ns);
	g_array_append_val(p->index->checkpoints, point);
	p->bytes_at_checkpoint = p->bytes;
}

static void on_event(void *context, const struct event *ev)
{
	struct packer *p = context;

	if (p->first_frames) {
		chunks_put(p->out, p->first_frames->data, p->first_frames->len);
		g_clear_pointer(&p->first_frames, g_byte_array_unref);
	}
	if (ev->kind == EVENT_WATERMARK)
		on_watermark(p, ev->time_ns);
	else
		name_log_note(p->names, ev);
}

/* Deals with those that join_oldest_ns does not count, and that began before a checkpoint. */
static void on_op(void *context, const struct op *op)
{
	struct packer *p = context;
	struct checkpoint *point = latest(p);
	struct straggler late = { op->self->id, op->kind == OP_PAGE ? op->end_ns : op->start_ns };

	if (op->start_ns >= point->time_ns || (op->kind != OP_CALL && op->kind != OP_PAGE))
		return;
	if (late.time_ns < point[-1].time_ns)
		g_array_append_val(p->index->stragglers, late);
	if (op->kind == OP_CALL)
		point->needs_ns = MIN(point->needs_ns, op->start_ns);
	for (; op->kind == OP_PAGE && point->time_ns > op->start_ns; point--) {
		if (point->time_ns > op->end_ns)
			continue;
		point->oldest_ns = MIN(point->oldest_ns, op->start_ns);
		point->oldest_lock_ns = MIN(point->oldest_lock_ns, op->start_ns);
	}
}

static bool has_enough(void *context)
{
	const struct packer *p = context;

	return latest(p)->oldest_ns >= p->piece.end;
}

static void write_index(struct packer *p)
{
	struct time_index *index = p->index;
	struct index_head *head = &index->head;
	size_t chunk_count;
	const uint64_t *offsets = chunks_offsets(p->out, &chunk_count);

	g_array_append_vals(index->offsets, offsets, chunk_count + 1);
	mark(p, p->source->now_ns);
	name_log_write(p->names, index);
	head->capture_id = p->source->info.id;
	head->start_ns = capture_start_ns(input_capture(p->input));
	head->spare_cpu = capture_cpu_count(input_capture(p->input));
	head->end_ns = p->source->now_ns;
	head->events = p->source->events;
	head->layers = p->source->info.layers;
	head->hooks = p->source->info.hooks;
	head->loss = source_loss(p->source);
	head->loss.counts[LOSS_FOREIGN_BYTES] = 0;
	head->loss.counts[LOSS_DAMAGED_BYTES] -= input_reading(p->input)->torn_bytes;

	g_autoptr(GByteArray) frame = time_index_encode(index);

	chunks_append(p->out, frame->data, frame->len);
}

/*
 * A flight recorder's file tells its cause at its end. And frames that came too late on a pipe may
 * be in time for a reader of the file, which would then not agree with the index.
 */
static bool can_be_sliced(const struct packer *p)
{
	return p->index->checkpoints->len > 1 && !p->source->info.trigger.known &&
	       !p->source->input_loss->counts[LOSS_LATE_RECORDS];
}

static void finish(void *context)
{
	struct packer *p = context;

	if (input_reading(p->input)->stopped_early)
		chunks_put(p->out, STOP_NOTICE, sizeof(STOP_NOTICE) - 1);
	if (capture_cpu_count(input_capture(p->input)) < MAX_CPUS &&
	    (is_draft(p) || can_be_sliced(p)))
		write_index(p);
}

static int check(void *context, struct error *err)
{
	const struct packer *p = context;
	int failure = is_draft(p) ? chunks_failure(p->out) : 0;

	return failure ? error_set(err, "a temporary file: %s", strerror(failure)) : 0;
}

struct consumer packer_consumer(struct packer *p, const struct source *source, struct input *input,
				struct join *join, struct chunks *out)
{
	p->source = source;
	p->input = input;
	p->join = join;
	p->out = out;
	return (struct consumer){ .context = p,
				  .op = on_op,
				  .event = on_event,
				  .has_enough = is_draft(p) ? has_enough : NULL,
				  .finish = finish,
				  .check = check };
}

void packer_free(struct packer *p)
{
	if (!p)
		return;
	if (p->first_frames)
		g_byte_array_unref(p->first_frames);
	name_log_free(p->names);
	time_index_free(p->index);
	free(p);
}

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * frameset.c - interleave bulk files, chain rotated ones, and mend frames that rotation cut in two.
 */
#include "input/capture/frameset.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/heap.h"
#include "input/capture/record.h"

#define MAX_LEAD_BYTES (64U << 20) /* before a file's first frame */

struct piece {
	struct scanner scanner;
	struct frame *held; /* its next frame, if that has been read */
	bool has_frames;
	uint64_t identity;                     /* the first frame's CPU and sequence number */
	uint64_t foreign_bytes, damaged_bytes; /* what has been passed on of the scanner's counts */

	/* What comes before the first frame, until it finishes another file's last. */
	GByteArray *lead;
	bool lead_used;
};

struct frameset {
	struct reading *reading;
	GPtrArray *pieces;
	GHashTable *by_identity;
	const struct stream *first;
	bool first_is_cut; /* it is what pack calls a piece */
	/*
	 * The pieces that have not ended, by the latest base time that each has shown. No frame is
	 * sent before its base time, or much after, so this follows the order of sending.
	 */
	struct heap open;
};

static void piece_free(void *data)
{
	struct piece *piece = data;

	free(piece->held);
	g_byte_array_unref(piece->lead);
	free(piece);
}

struct frameset *frameset_new(struct reading *reading)
{
	struct frameset *set = xcalloc(1, sizeof(*set));

	set->reading = reading;
	set->pieces = g_ptr_array_new_with_free_func(piece_free);
	set->by_identity = g_hash_table_new(g_int64_hash, g_int64_equal);
	return set;
}

static int check_frame(struct frameset *set, struct stream *stream, struct frame *frame,
		       struct error *err)
{
	frame->stream = stream;
	if (stream->live)
		frame->arrival_us = g_get_monotonic_time();
	if (!set->first) {
		set->first = stream;
		set->reading->info.id = frame->capture_id;
	}
	if (frame->capture_id != set->reading->info.id && set->first == stream)
		return error_set(err, "%s: holds two different captures; convert each by itself",
				 stream->name);
	if (frame->capture_id != set->reading->info.id)
		return error_set(err, "%s and %s are different captures; convert each by itself",
				 set->first->name, stream->name);
	if (frame->cpu >= MAX_CPUS && frame->cpu != FRAME_CONTROL)
		return error_set(err, "%s: CPU %" PRIu32 " is past the limit of %u CPUs",
				 stream->name, frame->cpu, MAX_CPUS);
	return 0;
}

static int find_first_frame(struct piece *piece, struct error *err)
{
	struct scanner *scanner = &piece->scanner;
	struct stream *stream = scanner->stream;
	enum scan_result result;

	/* Only a file is sure to give this much without a wait. */
	if (!stream->live && stream_need(stream, FRAME_MAX_BYTES, WAIT_FOREVER, err) < 0)
		return -1;
	g_byte_array_append(piece->lead, stream->at, MIN(stream_left(stream), FRAME_MAX_BYTES));
	scanner->unusable_limit = MAX_LEAD_BYTES;
	while ((result = scanner_next(scanner, WAIT_FOREVER, &piece->held, err)) == SCAN_CUT)
		scanner_reject(scanner);
	scanner->unusable_limit = MAX_UNUSABLE_BYTES;
	if (result == SCAN_ERROR)
		return -1;
	if (result != SCAN_FRAME && scanner->other_version)
		return error_set(err,
				 "%s: capture format version %u; this program reads version %u",
				 stream->name, scanner->other_version, FRAME_VERSION);

	GByteArray *window = piece->lead;
	uint64_t skipped = scanner->foreign_bytes + scanner->damaged_bytes;

	piece->lead =
		g_byte_array_append(g_byte_array_new(), window->data, MIN(window->len, skipped));
	g_byte_array_unref(window);
	return result == SCAN_FRAME;
}

int frameset_add(struct frameset *set, struct stream *stream, struct error *err)
{
	struct piece *piece = xcalloc(1, sizeof(*piece));

	piece->scanner.stream = stream;
	piece->lead = g_byte_array_new();
	g_ptr_array_add(set->pieces, piece);

	int found = find_first_frame(piece, err);

	if (found == 0 && stream_offset(stream) >= FRAME_MAX_BYTES)
		g_ptr_array_remove_index(set->pieces, set->pieces->len - 1);
	if (found <= 0)
		return found;
	if (check_frame(set, stream, piece->held, err) < 0)
		return -1;
	if (stream == set->first)
		set->first_is_cut = frame_is_cut(piece->held);
	else if (set->first_is_cut || frame_is_cut(piece->held))
		return error_set(err,
				 "%s is a piece, which cannot be read together with %s; give only "
				 "one of them",
				 (set->first_is_cut ? set->first : stream)->name,
				 (set->first_is_cut ? stream : set->first)->name);
	piece->has_frames = true;
	piece->identity = (uint64_t)piece->held->cpu << 32 | piece->held->sequence;

	const struct stream *twin = g_hash_table_lookup(set->by_identity, &piece->identity);

	if (twin)
		return error_set(err, "%s and %s hold the same records; give only one of them",
				 twin->name, stream->name);
	g_hash_table_insert(set->by_identity, &piece->identity, stream);
	heap_push(&set->open, piece->held->base_ns, piece->identity, piece);
	if (!stream->live) {
		free(piece->held);
		piece->held = NULL;
		piece->scanner = (struct scanner){ stream, .unusable_limit = MAX_UNUSABLE_BYTES };
		stream_rewind(stream);
	}
	return 1;
}

/* Tries the end of a file against the start of every other. The checksum tells which fits. */
static struct frame *mend(struct frameset *set, struct piece *cut)
{
	struct stream *stream = cut->scanner.stream;
	g_autoptr(GByteArray) joined = g_byte_array_new();
	guint tail = stream_left(stream);

	g_byte_array_append(joined, stream->at, tail);
	for (guint i = 0; i < set->pieces->len; i++) {
		struct piece *rest = set->pieces->pdata[i];
		size_t length;

		if (rest == cut || rest->lead_used || !rest->lead->len)
			continue;
		g_byte_array_set_size(joined, tail);
		g_byte_array_append(joined, rest->lead->data, rest->lead->len);

		struct frame *frame = frame_parse(joined->data, joined->len, &length);

		if (frame) {
			rest->lead_used = true;
			stream->at = stream->end;
			return frame;
		}
	}
	return NULL;
}

static void pass_on_counts(struct frameset *set, struct piece *piece)
{
	const struct scanner *scanner = &piece->scanner;
	struct loss *loss = &set->reading->loss;

	if (scanner->damaged_bytes && !piece->damaged_bytes && !scanner->stream->fault) {
		bool cut = scanner->in_damage && scanner->stream->ended;

		reading_warn(set->reading, "%s: %s at offset %" PRIu64, scanner->stream->name,
			     cut ? "cut short or damaged in the frame" : "damaged",
			     scanner->damage_offset);
	}
	loss->counts[LOSS_FOREIGN_BYTES] += scanner->foreign_bytes - piece->foreign_bytes;
	loss->counts[LOSS_DAMAGED_BYTES] += scanner->damaged_bytes - piece->damaged_bytes;
	set->reading->torn_bytes += scanner->damaged_bytes - piece->damaged_bytes;
	piece->foreign_bytes = scanner->foreign_bytes;
	piece->damaged_bytes = scanner->damaged_bytes;
}

static bool take_stop_notice(struct frameset *set, struct stream *stream)
{
	static const char notice[] = STOP_NOTICE;

	if (stream_left(stream) != sizeof(notice) - 1 ||
	    memcmp(stream->at, notice, sizeof(notice) - 1) != 0)
		return false;
	stream->at = stream->end;
	set->reading->loss.counts[LOSS_MISSING_END] = set->reading->stopped_early = true;
	reading_warn(set->reading, "%s: the tracer stopped before its command did", stream->name);
	return true;
}

static enum scan_result read_piece(struct frameset *set, struct piece *piece, int wait_ms,
				   struct error *err)
{
	struct scanner *scanner = &piece->scanner;
	struct stream *stream = scanner->stream;
	enum scan_result result;

	while ((result = scanner_next(scanner, wait_ms, &piece->held, err)) == SCAN_CUT) {
		if (reading_stopped(set->reading))
			return SCAN_END;
		if (take_stop_notice(set, stream))
			continue;
		piece->held = mend(set, piece);
		if (piece->held) {
			result = SCAN_FRAME;
			break;
		}
		scanner_reject(scanner);
	}
	if (result == SCAN_GAVE_UP)
		return error_set(err, "%s: no frame in 1 GiB of data, which is past the limit",
				 stream->name);
	if (result == SCAN_FRAME && check_frame(set, stream, piece->held, err) < 0)
		return SCAN_ERROR;
	if (result != SCAN_SILENT)
		pass_on_counts(set, piece);
	return result;
}

enum scan_result frameset_next(struct frameset *set, int wait_ms, struct frame **out,
			       struct error *err)
{
	while (set->open.count) {
		struct heap_entry *top = set->open.entries;
		struct piece *piece = top->item;

		if (piece->held) {
			*out = piece->held;
			piece->held = NULL;
			return SCAN_FRAME;
		}

		enum scan_result result = read_piece(set, piece, wait_ms, err);

		if (result == SCAN_FRAME) {
			heap_update(&set->open, MAX(top->key, piece->held->base_ns));
		} else if (result == SCAN_END) {
			reading_close(set->reading, piece->scanner.stream);
			heap_pop(&set->open);
		} else {
			return result;
		}
	}
	return SCAN_END;
}

int frameset_review(struct frameset *set, struct error *err)
{
	const struct loss *loss = &set->reading->loss;
	bool whole = !loss->counts[LOSS_MISSING_FRAMES] && !loss->counts[LOSS_MISSING_END];

	for (guint i = 0; i < set->pieces->len; i++) {
		const struct piece *piece = set->pieces->pdata[i];
		const struct stream *stream = piece->scanner.stream;

		if (piece->has_frames || piece->lead_used || !stream->named)
			continue;
		if (whole)
			return error_set(err, "%s: not a capture or a blktrace file", stream->name);
		reading_warn(set->reading, "%s: holds no whole frame", stream->name);
	}
	return 0;
}

void frameset_free(struct frameset *set)
{
	if (!set)
		return;
	g_hash_table_unref(set->by_identity);
	g_ptr_array_unref(set->pieces);
	free(set->open.entries);
	free(set);
}

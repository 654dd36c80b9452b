/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * input.c - tell by its content what each file is, and hand it to the right reader.
 */
#include "input/input.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "input/blktrace/blktrace.h"
#include "input/blktrace/blktrace_file.h"
#include "input/discover.h"
#include "input/file_kind.h"

#define SNIFF_BYTES 4096U

struct input {
	struct capture *capture; /* NULL for blktrace */
	struct blktrace *blktrace;
	struct frameset *frames;
	struct frame_tap tap;
	GByteArray *preface;
	struct reading reading;
	GPtrArray *streams;
	GPtrArray *files; /* ends with NULL */
	const struct stream *first_capture, *first_blktrace;
};

enum verdict {
	VERDICT_ERROR = -1,
	VERDICT_TAKEN,
	VERDICT_EMPTY,
	VERDICT_FRAGMENT, /* too short to judge by itself; err says what to tell if it is alone */
	VERDICT_FOREIGN,  /* err says why it is of no use */
	VERDICT_KNOWN,    /* foreign too, and err says what it is */
};

static bool has_frame(const struct stream *s)
{
	return memmem(s->at, MIN(stream_left(s), SNIFF_BYTES), FRAME_MAGIC, FRAME_MAGIC_BYTES);
}

static enum verdict examine_capture(struct input *in, struct stream *s, enum file_kind kind,
				    struct error *err)
{
	size_t size = MIN(stream_left(s), SNIFF_BYTES);
	bool is_text = !memchr(s->at, 0, size) && g_utf8_validate((const char *)s->at, size, NULL);
	bool starts_frame =
		size >= FRAME_MAGIC_BYTES && !memcmp(s->at, FRAME_MAGIC, FRAME_MAGIC_BYTES);
	int found = frameset_add(in->frames, s, err);

	if (found < 0)
		return VERDICT_ERROR;
	if (found) {
		in->first_capture = in->first_capture ? in->first_capture : s;
		return VERDICT_TAKEN;
	}
	if (kind != KIND_UNKNOWN && kind != KIND_CAPTURE) {
		file_kind_refuse(s->name, kind, KIND_CAPTURE, err);
		return VERDICT_KNOWN;
	}
	if (s->fault)
		error_set(err, "%s: %s", s->name, s->fault);
	else if (starts_frame)
		error_set(err, "%s: cut short or damaged before its first frame ends", s->name);
	else
		error_set(err, "%s: not a capture or a blktrace file%s", s->name,
			  s->ended ? "" : " (no frame in its first 64 MiB)");
	return stream_offset(s) < FRAME_MAX_BYTES && !is_text ? VERDICT_FRAGMENT : VERDICT_FOREIGN;
}

static enum verdict examine(struct input *in, struct stream *s, struct error *err)
{
	enum file_kind kind;

	if (file_kind_read(s, &kind, err) < 0)
		return VERDICT_ERROR;
	if (!stream_left(s)) {
		error_set(err, "%s: %s", s->name,
			  s->fault                        ? s->fault
			  : reading_stopped(&in->reading) ? "interrupted before anything was read"
							  : "the file is empty");
		return s->fault ? VERDICT_FOREIGN : VERDICT_EMPTY;
	}

	if (file_kind_wraps(kind)) {
		file_kind_refuse(s->name, kind, KIND_CAPTURE, err);
		return VERDICT_KNOWN;
	}

	/* In a directory, text is likely to have been made from the files beside it. */
	bool is_text = kind == KIND_BLKPARSE && s->named;

	/* Whatever it starts like, a command's output may stand before a capture's first frame. */
	if (has_frame(s) || !(is_text || blk_file_sniff(s->at, MIN(stream_left(s), SNIFF_BYTES))))
		return examine_capture(in, s, kind, err);
	in->first_blktrace = in->first_blktrace ? in->first_blktrace : s;
	return blktrace_add(in->blktrace, s, is_text, err) < 0 ? VERDICT_ERROR : VERDICT_TAKEN;
}

/* Returns 0, or -1 with err set. A directory may hold other things, but what is named may not. */
static int examine_all(struct input *in, const char *first_path, struct error *err)
{
	g_autofree char *doubt = NULL; /* about the first named file that nothing was found in */
	g_autofree char *known = NULL; /* about the first other file of a known kind */
	bool has_fragment = false;

	for (guint i = 0; i < in->streams->len; i++) {
		struct stream *s = in->streams->pdata[i];
		enum verdict verdict = examine(in, s, err);
		bool foreign = verdict == VERDICT_FOREIGN || verdict == VERDICT_KNOWN;

		if (verdict == VERDICT_ERROR || (foreign && s->named))
			return -1;
		if (verdict == VERDICT_KNOWN && !known)
			known = g_strconcat("; ", err->text, NULL);
		if (verdict != VERDICT_TAKEN)
			stream_finish(s);
		if (verdict == VERDICT_TAKEN || s->named)
			g_ptr_array_add(in->files, s->name);
		if (verdict != VERDICT_TAKEN && s->named && !has_fragment) {
			has_fragment = verdict == VERDICT_FRAGMENT;
			if (has_fragment || !doubt) {
				g_free(doubt);
				doubt = g_strdup(err->text);
			}
		}
	}
	if (in->first_capture && in->first_blktrace)
		return error_set(err,
				 "%s is a capture and %s is blktrace's; convert each by itself",
				 in->first_capture->name, in->first_blktrace->name);
	if (in->first_capture || (in->first_blktrace && !has_fragment))
		return 0;
	return doubt ? error_set(err, "%s", doubt)
		     : error_set(err, "%s: holds no capture or blktrace file%s", first_path,
				 known ? known : "");
}

static struct input *input_new(const volatile sig_atomic_t *stop)
{
	struct input *in = xcalloc(1, sizeof(*in));

	in->reading.stop = stop;
	in->reading.warnings = g_ptr_array_new_with_free_func(g_free);
	g_ptr_array_add(in->reading.warnings, NULL);
	in->streams = g_ptr_array_new();
	in->files = g_ptr_array_new();
	in->frames = frameset_new(&in->reading);
	in->blktrace = blktrace_new(&in->reading);
	return in;
}

/* Hands the input to *out, or frees it. */
static int start(struct input **out, struct input *in, const char *first_path, struct error *err)
{
	if (examine_all(in, first_path, err) < 0) {
		input_free(in);
		return -1;
	}
	g_ptr_array_add(in->files, NULL);
	if (in->first_capture)
		in->capture = capture_new(in->frames, &in->reading, (struct capture_part){ 0 });
	else
		files_check_sets(in->streams, &in->reading);
	*out = in;
	return 0;
}

int input_open(struct input **out, char *const *paths, size_t count,
	       const volatile sig_atomic_t *stop, struct error *err)
{
	struct input *in = input_new(stop);

	if (files_find(in->streams, paths, count, &in->reading, err) < 0) {
		input_free(in);
		return -1;
	}
	return start(out, in, paths[0], err);
}

int input_open_take(struct input **out, struct stream *stream, const volatile sig_atomic_t *stop,
		    struct error *err)
{
	struct input *in = input_new(stop);

	stream->stop = stop;
	stream->named = true;
	g_ptr_array_add(in->streams, stream);
	return start(out, in, stream->name, err);
}

bool input_tap(struct input *in, struct frame_tap tap)
{
	if (!in->capture)
		return false;
	in->tap = tap;
	capture_free(in->capture);
	in->capture = capture_new(in->frames, &in->reading, (struct capture_part){ .tap = tap });
	return true;
}

struct time_index *input_index(struct input *in)
{
	struct stream *file = in->streams->pdata[0];
	struct time_index *index = NULL;
	bool damaged = false;

	if (in->capture && in->streams->len == 1 && !file->live && file->compressed)
		index = time_index_read(file, in->reading.info.id, &damaged);
	if (damaged)
		reading_warn(&in->reading,
			     "%s: its index is damaged, so it was read from its start", file->name);
	return index;
}

int input_slice(struct input *in, const struct time_index *index, const struct slice *slice,
		const struct slice_wish *wish, struct error *err)
{
	struct stream *file = in->streams->pdata[0];
	size_t chunk = checkpoint_at(index, slice->first)->position / index->head.chunk_bytes;
	struct capture_part part = { in->tap, slice_preface(index, slice, wish, in->reading.info),
				     file, 0 };

	in->preface = (GByteArray *)part.preface;
	if (slice->end)
		part.end_sequence =
			checkpoint_states(index, checkpoint_at(index, slice->end))->sequence;
	capture_free(in->capture);
	frameset_free(in->frames);
	in->reading.loss = (struct loss){ 0 };
	in->frames = frameset_new(&in->reading);
	in->capture = capture_new(in->frames, &in->reading, part);
	file->origin = g_array_index(index->offsets, uint64_t, chunk);
	stream_rewind(file);

	int found = frameset_add(in->frames, file, err);

	if (!found)
		error_set(err,
			  "%s: damaged at offset %" PRIu64 "; --strict reads what is before that",
			  file->name, file->origin);
	return found > 0 ? 0 : -1;
}

const struct capture *input_capture(const struct input *in)
{
	return in->capture;
}

const struct reading *input_reading(const struct input *in)
{
	return &in->reading;
}

int input_next(struct input *in, const struct event **ev, struct error *err)
{
	return in->capture ? capture_next(in->capture, ev, err)
			   : blktrace_next(in->blktrace, ev, err);
}

const struct capture_info *input_info(const struct input *in)
{
	return &in->reading.info;
}

const struct loss *input_loss(const struct input *in)
{
	return &in->reading.loss;
}

const char *const *input_files(const struct input *in)
{
	return (const char *const *)in->files->pdata;
}

const char *const *input_warnings(const struct input *in)
{
	return (const char *const *)in->reading.warnings->pdata;
}

double input_progress(const struct input *in)
{
	uint64_t total = 0;
	uint64_t done = 0;

	for (guint i = 0; i < in->streams->len; i++) {
		const struct stream *s = in->streams->pdata[i];

		if (s->live)
			return -1;
		total += s->stat.st_size;
		done += s->ended ? (uint64_t)s->stat.st_size : s->file_offset;
	}
	return done < total ? (double)done / (double)total : 1;
}

void input_free(struct input *in)
{
	if (!in)
		return;
	capture_free(in->capture);
	frameset_free(in->frames);
	blktrace_free(in->blktrace);
	for (guint i = 0; i < in->streams->len; i++)
		stream_free(in->streams->pdata[i]);
	if (in->preface)
		g_byte_array_unref(in->preface);
	g_ptr_array_unref(in->streams);
	g_ptr_array_unref(in->files);
	g_ptr_array_unref(in->reading.warnings);
	free(in);
}

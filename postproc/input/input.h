/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * input.h - turn the files that a user names into one stream of events in time order.
 *
 * Memory use does not grow with the files.
 */
#ifndef INPUT_INPUT_H
#define INPUT_INPUT_H

#include <signal.h>

#include "base/error.h"
#include "input/capture/capture.h"
#include "input/packed/slice.h"

struct input;

/*
 * Opens files, directories, blktrace prefixes and "-". Once *stop is set, the input ends as if it
 * were cut there. stop may be NULL. Returns 0 and an input for the caller to free, or -1.
 */
int input_open(struct input **out, char *const *paths, size_t count,
	       const volatile sig_atomic_t *stop, struct error *err);

/* The same for one stream, which the caller may have looked into but not consumed. Takes it. */
int input_open_take(struct input **out, struct stream *stream, const volatile sig_atomic_t *stop,
		    struct error *err);

/* Before the first event. Returns false if the input is no capture, and so has no frames. */
bool input_tap(struct input *in, struct frame_tap tap);

/* After the header: the index of a packed file, for the caller to free; or NULL. */
struct time_index *input_index(struct input *in);

/* Starts again, with a header, and reads only this slice of it. Once only. */
int input_slice(struct input *in, const struct time_index *index, const struct slice *slice,
		const struct slice_wish *wish, struct error *err);

/* Returns 1, 0 at the end, or -1 with err set. *ev is borrowed until the next call. */
int input_next(struct input *in, const struct event **ev, struct error *err);

/*
 * All of these are borrowed until input_free. The info is valid from the first event on, and
 * LOSS_MISSING_END only once the input has ended.
 */
const struct capture_info *input_info(const struct input *in);
const struct loss *input_loss(const struct input *in);
const struct reading *input_reading(const struct input *in);
const struct capture *input_capture(const struct input *in); /* until input_slice; may be NULL */

/* Lists, ending with NULL: every file that is read, and where in them the loss lies. */
const char *const *input_files(const struct input *in);
const char *const *input_warnings(const struct input *in);

/* The share of the input that has been read, from 0 to 1; negative for a pipe. */
double input_progress(const struct input *in);

void input_free(struct input *in);

#endif

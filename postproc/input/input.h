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
#include "model/event.h"

/* Running totals of what was read, and of what is known to be missing. */
struct input_loss {
	uint64_t records_made;     /* by the tracer's own count; 0 for blktrace */
	uint64_t records_received; /* records_made less dropped_records and missing_records */
	uint64_t dropped_records;  /* the tracer had no room for them */
	uint64_t missing_records;  /* they were in the missing frames */
	uint64_t missing_frames;
	uint64_t missing_files; /* holes in a per-CPU set of blktrace files */
	uint64_t repeated_frames;
	uint64_t repeated_records;
	uint64_t late_records; /* they came after later ones had been passed on */
	uint64_t damaged_bytes;
	uint64_t foreign_bytes; /* between frames, such as a command's output; not a loss */
	uint64_t unknown_records;
	uint64_t skipped_probes;
	uint64_t overflows;
	uint64_t unsupported_calls;
	bool missing_start;
	bool missing_end; /* set only once the input has ended */
};

struct input;
struct stream;

/*
 * Opens files, directories, blktrace prefixes and "-". Once *stop is set, the input ends as if it
 * were cut there. stop may be NULL. Returns 0 and an input for the caller to free, or -1.
 */
int input_open(struct input **out, char *const *paths, size_t count,
	       const volatile sig_atomic_t *stop, struct error *err);

/* The same for one stream, which the caller may have looked into but not consumed. Takes it. */
int input_open_take(struct input **out, struct stream *stream, const volatile sig_atomic_t *stop,
		    struct error *err);

/* Returns 1, 0 at the end, or -1 with err set. *ev is borrowed until the next call. */
int input_next(struct input *in, const struct event **ev, struct error *err);

/* All of these are borrowed until input_free. The info is valid from the first event on. */
const struct capture_info *input_info(const struct input *in);
const struct input_loss *input_loss(const struct input *in);

/* Lists, ending with NULL: every file that is read, and where in them the loss lies. */
const char *const *input_files(const struct input *in);
const char *const *input_warnings(const struct input *in);

/* The share of the input that has been read, from 0 to 1; negative for a pipe. */
double input_progress(const struct input *in);

void input_free(struct input *in);

#endif

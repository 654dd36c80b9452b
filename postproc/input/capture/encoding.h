/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * encoding.h - make the few records and frames that a piece of a capture needs to stand alone.
 *
 * Every function appends to an array. Times are monotonic.
 */
#ifndef INPUT_CAPTURE_ENCODING_H
#define INPUT_CAPTURE_ENCODING_H

#include "input/capture/record.h"

/*
 * The records of an event that gives a name, context and text included, at the time of the record
 * before them.
 */
void encode_name(GByteArray *out, const struct event *ev);

void encode_cut(GByteArray *out, const struct cut *cut);
void encode_cpu_state(GByteArray *out, const struct cpu_state *state);

/* time_ns is that of the record before it. */
void encode_header(GByteArray *out, const struct capture_info *info, uint64_t start_ns,
		   uint64_t time_ns);
void encode_end(GByteArray *out);

/* A frame of these records, the next in the stream that has come so far. Advances that. */
void encode_frame(GByteArray *out, uint64_t capture_id, struct cpu_state *stream, uint64_t base_ns,
		  const uint8_t *records, size_t size);

#endif

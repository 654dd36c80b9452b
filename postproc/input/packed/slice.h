/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * slice.h - choose the part of a packed capture that has all that a window of time needs.
 *
 * A slice is read as a piece is: frames that say where it starts and give the older names, and then
 * the file's own. So pack cuts a piece by writing a slice out.
 */
#ifndef INPUT_PACKED_SLICE_H
#define INPUT_PACKED_SLICE_H

#include "input/packed/time_index.h"

struct slice_wish {
	struct extent window; /* in which operations end; UINT64_MAX for no end */
	uint64_t id;          /* of the one operation that is wanted, in place of a window; or 0 */
	bool with_locks;      /* a wait for a file lock is wanted while it goes on, too */
	bool open_ended;      /* the reader will stop by itself */
	bool is_piece;        /* it is to be written out */
};

/* Checkpoints by their numbers, which never fall from one member to the next. */
struct slice {
	size_t first;   /* from here the names are read, and those before come from the index */
	size_t resume;  /* and from here everything; 0 for the capture's start */
	size_t trusted; /* nothing that is in flight here began before that */
	size_t window;  /* the last before the window */
	size_t end;     /* 0 to read on to the capture's end */
	uint32_t flags; /* enum cut_flag */
};

struct slice slice_choose(const struct time_index *index, const struct slice_wish *wish);

/* The frames that go before the file's own, for the caller to unref. */
GByteArray *slice_preface(const struct time_index *index, const struct slice *slice,
			  const struct slice_wish *wish, struct capture_info info);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * json_split.h - step through a JSON file that is too large to load, a member at a time.
 *
 * It finds where values begin and end, and leaves their meaning to jansson. After the first fault,
 * which it describes, every function does nothing and returns false or NULL.
 */
#ifndef BASE_JSON_SPLIT_H
#define BASE_JSON_SPLIT_H

#include <glib.h>
#include <jansson.h>

#include "base/document.h"

#define SPLIT_VALUE_LIMIT ((size_t)16 << 20)

struct splitter {
	bool failed;
	bool stray_quote; /* it failed as it does if a string holds a bare quote or line break */
	GString *key;     /* of the current member */
	GString *text;    /* of the last value that was taken, as it was written */

	struct document *document;
	struct window *window;
	struct error *err;
	bool after_string; /* nothing but a comma has been read since one */
	bool opening;      /* no member has been read since the last bracket */
};

/* Borrows err. Returns 0, or -1. Either way the caller calls split_close. */
int split_open(struct splitter *s, const char *path, unsigned limit_gib, struct error *err);

/* The same for a stream that has been looked into. NULL is one that failed to open, with err set.
 */
int split_open_take(struct splitter *s, struct stream *stream, unsigned limit_gib,
		    struct error *err);

/* The first byte of what comes next; 0 at the end of the file. */
int split_peek(struct splitter *s);

/* Goes into the object or array that comes next, if it begins with this bracket. */
bool split_enter(struct splitter *s, char bracket);

/* Each goes to the next value, which the caller must consume, or leaves the container. */
bool split_member(struct splitter *s);
bool split_element(struct splitter *s);

static inline bool split_key_is(const struct splitter *s, const char *key)
{
	return strcmp(s->key->str, key) == 0;
}

/* These consume a value: unread, into text, or as a tree for the caller to release. */
void split_skip(struct splitter *s);
void split_take(struct splitter *s);
json_t *split_tree(struct splitter *s);

/*
 * jansson has no integer above 2^63, so in a tree one becomes a string of its digits after a NUL.
 * Returns true for an integer of either form that is not negative.
 */
bool split_number(const json_t *value, uint64_t *number);

/* Describes a fault, with the file's name and the current offset. */
void split_fail(struct splitter *s, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Insists that the file has ended. Returns -1 if there has been any fault. */
int split_finish(struct splitter *s);

void split_close(struct splitter *s);

#endif

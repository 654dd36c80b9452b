/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * summary_reader.h - load a stored summary into the fields that wrote it.
 *
 * A key that the summary lacks is null. Its tables stay text until each row is wanted, since they
 * may be long. Fields have the layout of a merged summary, so every row knows its rank and host.
 */
#ifndef SUMMARY_SUMMARY_READER_H
#define SUMMARY_SUMMARY_READER_H

#include "base/json_split.h"
#include "summary/fields.h"

#define SUMMARY_LIMIT_GIB 1U

/* The first few distinct keys that summaries had and this version does not know. Zero it. */
struct unknown_keys {
	struct unknown_key {
		char key[41];
		const char *path; /* of the first summary that had it */
	} list[10];
	size_t count;
	bool more;
};

struct summary_file {
	struct fields *head; /* of summary_shape; its tables have no rows */

	const char *path;
	struct unknown_keys *unknown;
	json_t *members; /* a table that is an array stands here as an empty one */
	GString **rows;  /* for each field of the head, a line a row */
};

/*
 * Takes the stream, as split_open_take does. Borrows path, and adds to unknown. Returns 0 or -1.
 * Either way the caller clears the file.
 */
int summary_read_take(struct summary_file *file, struct stream *stream, const char *path,
		      struct unknown_keys *unknown, struct error *err);

/*
 * table is a field of the head, and *place is 0 at first. Returns 1 and a row for the caller to
 * free, 0 at the end, or -1.
 */
int summary_next_row(const struct summary_file *file, const struct field *table, size_t *place,
		     struct fields **row, struct error *err);

void summary_clear(struct summary_file *file);

#endif

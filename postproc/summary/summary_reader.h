/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * summary_reader.h - load a summary, leaving its long tables as text until each row is wanted.
 */
#ifndef SUMMARY_SUMMARY_READER_H
#define SUMMARY_SUMMARY_READER_H

#include "base/json_split.h"

#define SUMMARY_LIMIT_GIB 1U

enum summary_table {
	TABLE_RANKS,
	TABLE_DEVICES,
	TABLE_PROCESSES,
	TABLE_FILES,
	TABLE_SLOWEST,
	TABLE_DATA_OP_TOTALS,
	TABLE_DATA_OPS,
	SUMMARY_TABLES
};

const char *summary_table_name(enum summary_table table);

struct summary_file {
	json_t *members; /* a table that is an array stands here as an empty one */
	GString *rows[SUMMARY_TABLES];
};

/* Returns 0 or -1. Either way the caller clears the file. */
int summary_read(struct summary_file *file, const char *path, struct error *err);

/*
 * *place is 0 at first. Returns 1 and a row for the caller to release, 0 at the end, or -1. Numbers
 * are as split_tree gives them.
 */
int summary_next_row(const struct summary_file *file, enum summary_table table, size_t *place,
		     json_t **row, struct error *err);

void summary_clear(struct summary_file *file);

#endif

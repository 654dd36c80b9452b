/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * owner_rows.h - the totals' rows of files and of processes: find, order and fold them.
 */
#ifndef SUMMARY_OWNER_ROWS_H
#define SUMMARY_OWNER_ROWS_H

#include "summary/totals.h"

extern const struct row_type file_row_type, process_row_type;

/*
 * Both make a row if there is none, and give the "other" row for NULL. The next call on the same
 * table may fold the row and free it.
 */
struct file_totals *owners_file(struct rows *rows, const struct file *file);
struct process_totals *owners_process(struct rows *rows, const struct process *process);

/* Gives the file's row, if it has one, its latest name. */
void owners_rename(struct rows *rows, const struct file *file);

#endif

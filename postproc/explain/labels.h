/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * labels.h - what text for people calls a capture, a file, a process, a call and its steps.
 *
 * Every function appends to out, and escapes names, so that the text is safe on a terminal.
 */
#ifndef EXPLAIN_LABELS_H
#define EXPLAIN_LABELS_H

#include "explain/outline.h"
#include "summary/totals.h"

void label_name(GString *out, const char *name);
void label_file(GString *out, const char *path, struct file_id id); /* path may be NULL */
void label_process(GString *out, const char *comm, uint32_t pid);
void label_count(GString *out, uint64_t count, const char *noun); /* "1 call", "2 calls" */
void label_instant(GString *out, uint64_t ns);                    /* as --at takes it */

/* Where and when the capture was made, and whether it is complete. */
void label_origin(GString *out, const struct totals *t);
void label_status(GString *out, const struct totals *t);

/* "journal 60%, data 30%, other 10%": the parts that are not 0, the largest first. */
void label_parts(GString *out, const uint64_t *parts_ns, bool with_times);

/* What a tree's root is, and the circumstances: who, when, with what result, behind whom. */
void label_root(GString *out, const struct tree *tree);
void label_root_facts(GString *out, const struct tree *tree);
void label_root_ahead(GString *out, const struct tree *tree);

/* What a line of an outline is, and how it is linked. */
void label_line(GString *out, const struct line *line);
void label_line_notes(GString *out, const struct line *line);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * tree_labels.h - what text for people calls a call and its steps.
 *
 * Every function appends to out, and escapes names, so that the text is safe on a terminal.
 */
#ifndef EXPLAIN_TREE_LABELS_H
#define EXPLAIN_TREE_LABELS_H

#include "explain/outline.h"

void label_actor(GString *out, const struct actor *actor);

/* What a tree's root is, and the circumstances: who, when, with what result, behind whom. */
void label_root(GString *out, const struct tree *tree);
void label_root_facts(GString *out, const struct tree *tree);
void label_root_ahead(GString *out, const struct tree *tree);

/* What a line of an outline is, and how it is linked. */
void label_line(GString *out, const struct line *line);
void label_line_notes(GString *out, const struct line *line);

#endif

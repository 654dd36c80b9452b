/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * anonymize.h - replace the names in a capture with keyed hashes, so that it can be published.
 *
 * Each name in a path is hashed by itself, so the tree keeps its shape and a renamed directory its
 * contents. Numbers, and what the kernel calls its devices, stay.
 */
#ifndef SELECT_ANONYMIZE_H
#define SELECT_ANONYMIZE_H

#include "select/consumer.h"

struct anonymizer;

/* Takes the key from a file, or makes a random one if key_path is NULL. The caller frees it. */
int anonymizer_open(struct anonymizer **out, const char *key_path, struct error *err);

/* The caller frees the result with g_free. */
char *anonymizer_text(struct anonymizer *a, const char *text);

struct rewriter anonymizer_rewriter(struct anonymizer *a);

void anonymizer_free(struct anonymizer *a);

#endif

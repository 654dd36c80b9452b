/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * graph_sniff.h - recognise Chakra graphs, which have no magic number, by their fields.
 *
 * Each function is given the start of a file, and at most one of them is true of it.
 */
#ifndef INPUT_GRAPH_SNIFF_H
#define INPUT_GRAPH_SNIFF_H

#include <stdbool.h>
#include <stddef.h>

#include "base/bytes.h"

/* Returns how many bytes the varint has, or 0 if it does not end. */
size_t load_varint(const uint8_t *at, size_t size, uint64_t *value);

/* Of the current schema. */
bool graph_sniff(const uint8_t *start, size_t size);

/* Without the metadata, which came in August 2023. */
bool graph_sniff_bare(const uint8_t *start, size_t size);

/* With it, and with the fields as they were until October 2023. */
bool graph_sniff_old(const uint8_t *start, size_t size);

#endif

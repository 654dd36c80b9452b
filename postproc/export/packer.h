/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * packer.h - copy a capture's frames into chunks, and build their index from the same pass.
 */
#ifndef EXPORT_PACKER_H
#define EXPORT_PACKER_H

#include "base/chunks.h"
#include "input/input.h"
#include "select/consumer.h"

struct packer;

/*
 * Unless piece is EXTENT_ALL, the output is only a draft to cut that window from: it has many
 * checkpoints there, and ends soon after.
 */
struct packer *packer_new(size_t chunk_bytes, struct extent piece);

/* For the input, from its first frame on. */
struct frame_tap packer_tap(struct packer *p);

/* It must be given every event and operation. Borrows all. The chunks must be of that size. */
struct consumer packer_consumer(struct packer *p, const struct source *source, struct input *input,
				struct join *join, struct chunks *out);

void packer_free(struct packer *p);

#endif

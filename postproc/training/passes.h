/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * passes.h - tell from the reads of a data set where one pass over it ends and the next begins.
 *
 * A read that comes again is not enough: loaders open a file twice, and read an index or a header
 * for each sample. So it only begins a trial, which new reads end, and which becomes the next pass
 * once it has repeated most of this one.
 */
#ifndef TRAINING_PASSES_H
#define TRAINING_PASSES_H

#include <glib.h>

#include "model/op.h"

struct read_amount {
	uint64_t reads, bytes;
};

struct passes {
	uint64_t number; /* of the current pass, from 1 */
	uint32_t trial;  /* differs for each; 0 if there is none */

	/* From the hash of a read to its trial. It has one in 2^level, chosen by the hash. */
	GHashTable *seen;
	unsigned level;
	size_t *all_seen;
	uint32_t last_trial;
	struct read_amount before;      /* the pass until the trial began */
	struct read_amount again, anew; /* the trial, with each read once */
};

/* all_seen, which is borrowed, counts the reads that all data sets remember, to bound them. */
void passes_init(struct passes *p, size_t *all_seen);

/*
 * Afterwards the read is of the pass with this number, and of this trial if there is one. If the
 * number has risen, the trial that was open before has become that pass.
 */
void passes_read(struct passes *p, const struct file_id *file, uint64_t offset, uint64_t bytes);

/* Ends a trial that cannot be followed further. The number rises if it has come far enough. */
void passes_settle(struct passes *p);

void passes_clear(struct passes *p);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * astra.h - write a capture's calls as the chain of nodes that ASTRA-sim can run.
 *
 * ASTRA-sim runs one CPU node at a time and ignores start times. So each call gets the part of its
 * time that no earlier call covers, a gap node gets the time between calls, and the chain is as
 * long as the time from the first call to the end of the last.
 */
#ifndef CHAKRA_ASTRA_H
#define CHAKRA_ASTRA_H

#include "chakra/et_writer.h"
#include "select/consumer.h"

enum astra_variant {
	ASTRA_REPLAY,    /* every node takes as long as it did */
	ASTRA_BANDWIDTH, /* the simulator's remote memory times the bytes that storage moved */
};

struct astra;

/* Borrows the writer, which the caller finishes. The caller frees the result. */
struct astra *astra_new(struct et_writer *writer, const struct source *source,
			enum astra_variant variant);

struct consumer astra_consumer(struct astra *a);

void astra_free(struct astra *a);

#endif

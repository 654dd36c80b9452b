/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * perfetto.h - write operations as trace-event JSON, for Perfetto.
 *
 * Calls are slices on their threads, and requests on their devices, with an arrow from each cause.
 * Events are written as they come, in bounded memory.
 */
#ifndef EXPORT_PERFETTO_H
#define EXPORT_PERFETTO_H

#include <stdio.h>

#include "select/consumer.h"

struct perfetto;

/* Borrows both. The caller frees it. */
struct perfetto *perfetto_new(FILE *out, const struct source *source);

struct consumer perfetto_consumer(struct perfetto *p);

/* The arrows left out because their cause lay too far back, or did not pass the filters. */
uint64_t perfetto_lost_arrows(const struct perfetto *p);

void perfetto_free(struct perfetto *p);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * perfetto.h - write operations as trace-event JSON, for Perfetto.
 *
 * Calls are slices on their threads, and requests on their devices, with an arrow from each cause.
 * Events are written as they come, in bounded memory, and counters at the end.
 */
#ifndef EXPORT_PERFETTO_H
#define EXPORT_PERFETTO_H

#include <stdio.h>

#include "select/consumer.h"

struct perfetto;

/* Borrows both. The caller frees it. */
struct perfetto *perfetto_new(FILE *out, const struct source *source);

/*
 * Before any operation: copies a PyTorch profile's events, and takes its clock and its tracks. pid
 * is its process as the host knows it, or 0. Borrows the path. Returns 0, or -1.
 */
int perfetto_add_profile(struct perfetto *p, const char *path, uint32_t pid, struct error *err);

struct consumer perfetto_consumer(struct perfetto *p);

/* After the capture has ended. Returns -1 if a profile does not go with it. */
int perfetto_check_profile(const struct perfetto *p, struct error *err);

/* The calls that are beside their thread's track, since they cross the edge of an operator. */
uint64_t perfetto_crossing_calls(const struct perfetto *p);

/* The arrows left out because their cause lay too far back, or did not pass the filters. */
uint64_t perfetto_lost_arrows(const struct perfetto *p);

void perfetto_free(struct perfetto *p);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * reading.h - what every reader reports besides events, and the limits that they share.
 *
 * iotrace-capture(5) states each limit.
 */
#ifndef INPUT_READING_H
#define INPUT_READING_H

#include <glib.h>

#include "base/stream.h"
#include "model/event.h"
#include "model/loss.h"

#define MAX_CPUS 8192U
/* A file that goes on for this long with nothing new in it is refused, however it inflates. */
#define MAX_UNUSABLE_BYTES (1ULL << 30)
/* A record this far past the one before it has a damaged time. */
#define MAX_STEP_NS (30ULL * 24 * 3600 * 1000000000)
/* How long a live input may keep a reader waiting for records that should come first. */
#define LIVE_PATIENCE_US 1000000

struct reading {
	struct capture_info info;
	struct loss loss;
	uint64_t torn_bytes; /* of the damaged ones, those that are in no frame */
	bool stopped_early;  /* by the launcher's word */
	GPtrArray *warnings; /* ends with NULL */
	const volatile sig_atomic_t *stop;
};

static inline bool reading_stopped(const struct reading *reading)
{
	return reading->stop && *reading->stop;
}

void reading_warn(struct reading *reading, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* Finishes a stream that has been read to its end, and reports its fault if it has one. */
void reading_close(struct reading *reading, struct stream *stream);

#endif

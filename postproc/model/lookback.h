/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * lookback.h - how far back a stretch of a capture draws on what has ended before it.
 */
#ifndef MODEL_LOOKBACK_H
#define MODEL_LOOKBACK_H

#include <stdint.h>

/* Each is UINT64_MAX for not at all. */
struct lookback {
	uint64_t guesses_ns; /* such as those about a device that does not say where its I/O goes */
	uint64_t readahead_ns; /* for pages that are read for the first time */
};

#define LOOKBACK_NONE ((struct lookback){ UINT64_MAX, UINT64_MAX })

#endif

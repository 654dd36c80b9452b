/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * noise.h - bytes that storage can neither compress nor find twice.
 */
#ifndef REPLAY_NOISE_H
#define REPLAY_NOISE_H

#include <glib.h>
#include <stdint.h>

/* Fills whole words, so the room must be rounded up to 8. The state starts as any number. */
static inline void noise_fill(uint64_t *state, uint64_t *words, size_t size_bytes)
{
	uint64_t count = *state;

	for (size_t i = 0; i < (size_bytes + 7) / 8; i++) {
		uint64_t x = count += 0x9e3779b97f4a7c15ULL;

		x = (x ^ x >> 32) * 0xff51afd7ed558ccdULL;
		words[i] = x ^ x >> 29;
	}
	*state = count;
}

static inline uint64_t noise_seed(void)
{
	return (uint64_t)g_random_int() << 32 | g_random_int();
}

#endif

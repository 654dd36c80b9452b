/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * fuzz_capture.c - captures, through the join and the writers.
 *
 * A fuzzer cannot guess a checksum, so each is made right, but in a frame where it is 0.
 */
#include "fuzz.h"

#include "base/bytes.h"
#include "input/capture/frame.h"

#define AT_LENGTH 8
#define AT_CHECKSUM 12

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	uint8_t *copy = memcpy(g_malloc(size + 1), data, size);
	uint8_t *end = copy + size;

	for (uint8_t *at = copy; (at = memmem(at, end - at, FRAME_MAGIC, FRAME_MAGIC_BYTES));
	     at++) {
		if (end - at < FRAME_HEADER_BYTES)
			break;

		uint32_t length = load_u32(at + AT_LENGTH, ORDER_LITTLE);

		if (length % 8 == 0 && length <= end - at &&
		    load_u32(at + AT_CHECKSUM, ORDER_LITTLE)) {
			uint32_t checksum = htole32(frame_checksum(at, length));

			memcpy(at + AT_CHECKSUM, &checksum, sizeof(checksum));
		}
	}
	fuzz_pipeline(copy, size);
	g_free(copy);
	return 0;
}

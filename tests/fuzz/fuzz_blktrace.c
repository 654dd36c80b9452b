/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * fuzz_blktrace.c - blktrace's files and blkparse's text, through the join and the writers.
 */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	fuzz_pipeline(data, size);
	return 0;
}

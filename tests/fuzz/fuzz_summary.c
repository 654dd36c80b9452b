/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * fuzz_summary.c - summaries, merged alone and with one that seeds.py leaves beside the target.
 */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const char *summary = fuzz_file(0, data, size);

	fuzz_command(size % 2 ? "merge %s other.json" : "merge --anonymize %s", summary);
	return 0;
}

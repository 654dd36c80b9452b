/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * fuzz_et.c - Chakra graphs, through check and dump.
 */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const char *graph = fuzz_file(0, data, size);

	fuzz_command(size % 2 ? "check %s" : "check --profile astra-sim %s", graph);
	fuzz_command(size % 3 ? "dump --json %s" : "dump --anonymize %s", graph);
	return 0;
}

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * fuzz_summary.c - summaries, merged alone, and merged or compared with one that seeds.py leaves
 * beside the target.
 */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const commands[] = { "merge --anonymize", "merge other.json",
						"merge --by comm", "diff other.json" };

	fuzz_command("%s %s", commands[size % 4], fuzz_file(0, data, size));
	return 0;
}

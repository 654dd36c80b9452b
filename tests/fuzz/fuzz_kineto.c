/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * fuzz_kineto.c - PyTorch profiles, laid over the capture that seeds.py leaves beside the target.
 */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	fuzz_command("%s job.iot --kineto %s --kineto-span checkpoint=*_model "
		     "--kineto-span kv-transfer=*k*",
		     size % 4 ? "summary" : "convert", fuzz_file(0, data, size));
	return 0;
}

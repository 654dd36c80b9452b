/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * fuzz_kineto.c - PyTorch profiles, laid over the capture that seeds.py leaves beside the target.
 */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const char *profile = fuzz_file(0, data, size);

	if (size % 4 == 1)
		fuzz_command("export --format perfetto -o out.json job.iot --kineto %s", profile);
	else
		fuzz_command("%s job.iot --kineto %s --kineto-span checkpoint=*_model "
			     "--kineto-span kv-transfer=*k*",
			     size % 4 ? "summary" : "convert", profile);
	return 0;
}

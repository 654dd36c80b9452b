/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * fuzz.h - run the real commands on a fuzzer's bytes.
 *
 * A target NAME is fuzz_NAME.c, its lines in Makemodule.am, and a function in seeds.py.
 */
#ifndef FUZZ_FUZZ_H
#define FUZZ_FUZZ_H

#include <stddef.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The program's main, compiled under this name. */
int stap2chakra_main(int argc, char **argv);

#define FUZZ_FILES 4

/* Returns the path of a file in memory that holds these bytes until its slot is used again. */
const char *fuzz_file(unsigned slot, const uint8_t *data, size_t size);

/*
 * Runs a command line, without the program's name, in a scratch directory. Aborts on a usage error.
 * Returns the exit status.
 */
int fuzz_command(const char *format, ...) __attribute__((format(printf, 1, 2)));

/*
 * The first byte chooses one of the commands that read captures. The rest is the input, in up to
 * FUZZ_FILES files divided by FUZZ_DIVIDER.
 */
#define FUZZ_DIVIDER "NEXTFILE"
void fuzz_pipeline(const uint8_t *data, size_t size);

#endif

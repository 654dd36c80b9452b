/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * numbered.c - make many reads whose result tells their offset, so that a wrong pairing shows.
 *
 * usage: numbered FILE COUNT
 *
 * Read number N is at offset N, and asks for and gets 1 + N % 251 bytes.
 */
#include "said.h"

#define SIZES 251

int main(int argc, char **argv)
{
	long count = argc == 3 ? strtol(argv[2], NULL, 10) : 0;
	int fd = (int)MUST(open(argv[1], O_RDWR | O_CREAT, 0600));
	char buffer[SIZES];

	MUST(ftruncate(fd, count + SIZES));
	for (long n = 0; n < count; n++)
		MUST(pread(fd, buffer, 1 + n % SIZES, n));
	return 0;
}

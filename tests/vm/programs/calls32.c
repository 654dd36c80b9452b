/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * calls32.c - an i386 process whose calls pass 64-bit values in halves, on the file "narrow".
 *
 * It has no C library, so that the host needs none for i386.
 */

/* The numbers of i386. */
enum {
	EXIT = 1,
	WRITE = 4,
	OPEN = 5,
	CLOSE = 6,
	GETPID = 20, /* writev on x86-64 */
	FTRUNCATE = 93,
	FSYNC = 118,
	WRITEV = 146,
	PREAD64 = 180,
	PWRITE64 = 181,
	FTRUNCATE64 = 194,
	FADVISE64_64 = 272,
	SYNC_FILE_RANGE = 314,
	FALLOCATE = 324,
	PREADV = 333,
};

#define CREATE_LARGE 0100102 /* O_RDWR | O_CREAT | O_LARGEFILE */

static char buffer[512];

static long call(long number, const long argument[6])
{
	long result;

	__asm__ volatile(
		"push %%ebp; mov 20(%%ebx), %%ebp; mov (%%ebx), %%ebx; int $0x80; pop %%ebp"
		: "=a"(result), "+b"(argument)
		: "a"(number), "c"(argument[1]), "d"(argument[2]), "S"(argument[3]),
		  "D"(argument[4])
		: "memory");
	return result;
}

#define CALL(number, ...) call(number, (const long[6]){ __VA_ARGS__ })

/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
void _start(void)
{
	const long vector[] = { (long)buffer, 30, (long)buffer, 12 };
	long fd = CALL(OPEN, (long)"narrow", CREATE_LARGE, 0600);

	CALL(GETPID, fd, (long)vector, 2);
	CALL(WRITE, fd, (long)buffer, 100);
	CALL(WRITEV, fd, (long)vector, 2);
	CALL(PWRITE64, fd, (long)buffer, 200, 16, 1);
	CALL(PREAD64, fd, (long)buffer, 50, 32, 1);
	CALL(PREADV, fd, (long)vector, 2, 64, 1);
	CALL(SYNC_FILE_RANGE, fd, 4096, 1, 8192, 0, 2);
	CALL(FTRUNCATE64, fd, 7, 1);
	CALL(FTRUNCATE, fd, 9, 1);
	CALL(FADVISE64_64, fd, 5, 1, 6, 2, 0);
	CALL(FALLOCATE, fd, 0, 4096, 1, 512, 0);
	CALL(FSYNC, fd);
	CALL(CLOSE, fd);
	CALL(EXIT, fd < 0);
}

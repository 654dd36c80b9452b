/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * indirect.c - I/O that is not a plain read or write: copies, hidden syncs and libaio requests.
 *
 * Works on the files "from" and "to" in the current directory.
 */
#include "said.h"

#include <linux/aio_abi.h>
#include <sys/mman.h>
#include <sys/sendfile.h>

#define BLOCK 4096L

static char buffer[8 * BLOCK] __attribute__((aligned(BLOCK)));

static void copies(int from, int to)
{
	off_t from_offset = 1000, to_offset = 20000;
	int ends[2];

	MUST(lseek(to, 300, SEEK_SET));
	MUST(sendfile(to, from, &from_offset, 2000));
	if (syscall(SYS_copy_file_range, from, &from_offset, to, &to_offset, 500L, 0) < 0) {
		/* RHEL 7 refuses it on local file systems. The attempt is traced all the same. */
		if (errno != ENOSYS)
			err(1, "copy_file_range");
		from_offset += 500;
		to_offset += 500;
	}
	MUST(pipe(ends));
	MUST(splice(from, &from_offset, ends[1], NULL, 700, 0));
	MUST(splice(ends[0], NULL, to, &to_offset, 700, 0));
}

static void syncs(int to)
{
	int synchronous = (int)MUST(open("to", O_WRONLY | O_DSYNC));
	char *map = mmap(NULL, 4 * BLOCK, PROT_WRITE, MAP_SHARED, to, 0);

	MUST(map);
	MUST(pwrite(synchronous, buffer, 600, BLOCK));
	map[2 * BLOCK] = 1;
	MUST(msync(map + 2 * BLOCK, BLOCK, MS_SYNC));
	MUST(syncfs(to));
	sync();
}

/* The last read is cut short by the file's end. */
static void requests(void)
{
	int fd = (int)MUST(open("from", O_RDWR | O_DIRECT));
	struct iocb blocks[3], *list[3];
	struct io_event events[3];
	aio_context_t context = 0;

	for (int i = 0; i < 3; i++) {
		list[i] = &blocks[i];
		blocks[i] = (struct iocb){
			.aio_fildes = fd,
			.aio_lio_opcode = i ? IOCB_CMD_PREAD : IOCB_CMD_PWRITE,
			.aio_buf = (unsigned long)buffer,
			.aio_nbytes = (i + 1) * BLOCK,
			.aio_offset = 3L * i * BLOCK,
		};
	}
	MUST(syscall(SYS_io_setup, 3, &context));
	MUST(syscall(SYS_io_submit, context, 3L, list));
	MUST(syscall(SYS_io_getevents, context, 3L, 3L, events, NULL));
}

int main(void)
{
	int from = (int)MUST(open("from", O_RDWR | O_CREAT, 0600));
	int to = (int)MUST(open("to", O_RDWR | O_CREAT, 0600));

	MUST(write(from, buffer, sizeof(buffer)));
	copies(from, to);
	syncs(to);
	requests();
	return 0;
}

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * layers.h - the tables of the tracer's layers, and of the hooks that a kernel may lack.
 *
 * The bits are part of the capture format.
 */
#ifndef MODEL_LAYERS_H
#define MODEL_LAYERS_H

#include <stdint.h>

#include "model/table_macros.h"

/* clang-format off */
/* Identifier, bit in the header, name. */
#define LAYER_TABLE(ROW) \
	ROW(SYSCALL,  0, "syscall") \
	ROW(VFS,      1, "vfs") \
	ROW(PAGE,     2, "page") \
	ROW(BLOCK,    3, "block") \
	ROW(JOURNAL,  4, "journal") \
	ROW(SCHED,    5, "sched") \
	ROW(METADATA, 6, "metadata") \
	ROW(NFS,      7, "nfs") \
	ROW(DRIVER,   8, "driver")

#define HOOK_TABLE(ROW) \
	ROW(VFS_READ,         0, "vfs_read") \
	ROW(VFS_WRITE,        1, "vfs_write") \
	ROW(VFS_FSYNC,        2, "vfs_fsync") \
	ROW(VFS_VECTORED,     3, "vfs_vectored") \
	ROW(RENAME,           4, "rename") \
	ROW(AIO,              5, "aio") \
	ROW(IO_URING,         6, "io_uring") \
	ROW(PAGE_ADD,         7, "page_add") \
	ROW(PAGE_DELETE,      8, "page_delete") \
	ROW(PAGE_DIRTY,       9, "page_dirty") \
	ROW(READAHEAD_SYNC,  10, "readahead_sync") \
	ROW(READAHEAD_ASYNC, 11, "readahead_async") \
	ROW(FAULT,           12, "fault") \
	ROW(THROTTLE,        13, "throttle") \
	ROW(JBD2_COMMIT,     14, "jbd2_commit") \
	ROW(JBD2_WAIT,       15, "jbd2_wait") \
	ROW(XFS_LOG_FORCE,   16, "xfs_log_force") \
	ROW(SWITCH,          17, "switch") \
	ROW(RECLAIM,         18, "reclaim") \
	ROW(IO_LIMIT,        19, "io_limit") \
	ROW(RPC,             20, "rpc") \
	ROW(RPC_END,         21, "rpc_end") \
	ROW(COMMAND,         22, "command")
/* clang-format on */

#define LAYER_MASK(id, bit, name) LAYER_##id = 1 << (bit),
enum layer {
	LAYER_TABLE(LAYER_MASK)
};

#define HOOK_NUMBER(id, bit, name) HOOK_##id = (bit),
enum hook {
	HOOK_TABLE(HOOK_NUMBER)
};

#define HOOK_COUNT TABLE_ROWS(HOOK_TABLE)

/* Takes a mask of one bit. Returns NULL if that is no layer. */
const char *layer_name(uint32_t mask);

const char *hook_name(enum hook hook);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * names.c - name tables.
 */
#include "model/names.h"

const char *call_name(enum call call)
{
	static const char *const names[CALL_COUNT] = {
		"unknown",   "open",          "openat",    "openat2",         "creat",
		"close",     "read",          "write",     "pread64",         "pwrite64",
		"readv",     "writev",        "preadv",    "pwritev",         "preadv2",
		"pwritev2",  "fsync",         "fdatasync", "sync_file_range", "sync",
		"syncfs",    "msync",         "sendfile",  "splice",          "copy_file_range",
		"io_submit", "io_uring_enter"
	};

	return names[call];
}

const char *io_op_name(enum io_op op)
{
	static const char *const names[] = { "read", "write", "sync", "open", "close" };

	return names[op];
}

const char *page_op_name(enum page_op op)
{
	static const char *const names[PAGE_OP_COUNT] = { "add_to_cache",    "delete_from_cache",
							  "dirty",           "readahead_sync",
							  "readahead_async", "fault" };

	return names[op];
}

const char *hook_name(enum hook hook)
{
	static const char *const names[HOOK_COUNT] = {
		"vfs_read",     "vfs_write",  "vfs_fsync",      "vfs_vectored",
		"rename",       "aio",        "io_uring",       "page_add",
		"page_delete",  "page_dirty", "readahead_sync", "readahead_async",
		"fault",        "throttle",   "jbd2_commit",    "jbd2_wait",
		"xfs_log_force"
	};

	return names[hook];
}

const char *layer_name(uint32_t bit)
{
	switch (bit) {
	case LAYER_SYSCALL:
		return "syscall";
	case LAYER_VFS:
		return "vfs";
	case LAYER_PAGE:
		return "page";
	case LAYER_BLOCK:
		return "block";
	case LAYER_JOURNAL:
		return "journal";
	default:
		return NULL;
	}
}

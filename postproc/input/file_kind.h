/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * file_kind.h - tell by its first bytes what a file is, and what to do with it if it is refused.
 *
 * Every reader asks here, so that a file is given the same name whichever command it is brought to.
 */
#ifndef INPUT_FILE_KIND_H
#define INPUT_FILE_KIND_H

#include "base/document.h"
#include "base/stream.h"

#define FILE_KIND_BYTES 65536U /* no more are looked at */

/* In the order in which they are tried. An archive comes first, since it shows what it holds. */
enum file_kind {
	KIND_TAR,
	KIND_ZIP,
	KIND_XZ,
	KIND_BZIP2,
	KIND_LZ4,
	KIND_PACKED_TWICE,
	KIND_PERF_DATA,
	KIND_TRACE_CMD,
	KIND_CAPTURE,
	KIND_BLKTRACE,
	KIND_SUMMARY,
	KIND_PERFETTO,
	KIND_PROFILE,
	KIND_EXECUTION_TRACE,
	KIND_BARE_GRAPH,
	KIND_OLD_GRAPH,
	KIND_GRAPH,
	KIND_IOLOG,
	KIND_BLKPARSE,
	KIND_FTRACE,
	KIND_PERF_TEXT,
	KIND_STRACE,
	KIND_STRACE_COUNTS,
	KIND_BLKPARSE_CUSTOM,
	KIND_UNKNOWN
};

/*
 * Reads as much of a stream as it takes to tell, and consumes nothing. A live capture is not held
 * up. Returns 0, or -1 with err set.
 */
int file_kind_read(struct stream *s, enum file_kind *kind, struct error *err);

/* Whether it is an archive or compressed, so that any frames seen in it are not to be read. */
bool file_kind_wraps(enum file_kind kind);

/* Says what the named file is instead of what was wanted, and what to do. Returns -1. */
int file_kind_refuse(const char *name, enum file_kind kind, enum file_kind wanted,
		     struct error *err);

/*
 * Before anything of a document is consumed. Returns -1 with err set if it is plainly of another
 * kind, or cannot be read. One that may be of the wanted kind, or is of none, is left to its
 * reader.
 */
int file_kind_expect(struct document *d, enum file_kind wanted, struct error *err);

#endif

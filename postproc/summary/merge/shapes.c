/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * shapes.c - how each member of a summary is merged.
 */
#include "summary/merge/sums.h"

#define KEYS(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* clang-format off */
static const struct shape capture_shape[] = {
	{ KEYS("format", "host", "kernel", "architecture", "systemtap", "options", "page_size",
	       "target_pid", "start_time"), SUM_SAME, NULL },
	{ KEYS("from_ns", "duration_ns"), SUM_MAX, NULL },
	{ KEYS("events"), SUM_ADD, NULL },
	{ KEYS("layers", "hooks"), SUM_COMMON, NULL },
	{ KEYS("filtered"), SUM_ANY, NULL },
	{ KEYS("all_devices"), SUM_ALL, NULL },
	{ 0 },
};

static const struct shape loss_shape[] = {
	{ KEYS("complete"), SUM_ALL, NULL },
	{ KEYS("dropped_records", "missing_records", "missing_frames", "missing_files",
	       "repeated_frames", "repeated_records", "late_records", "damaged_bytes",
	       "unknown_records", "skipped_probes", "overflows", "unsupported_calls",
	       "evicted_operations", "ignored_events", "missing_start", "missing_end",
	       "foreign_bytes", "unmatched_completions", "incomplete_calls", "incomplete_requests",
	       "evicted_files", "evicted_threads", "evicted_ranges", "evicted_file_rows",
	       "evicted_process_rows", "records_made", "records_received"), SUM_ADD, NULL },
	{ 0 },
};

static const struct shape attribution_shape[] = {
	{ KEYS("syscall_bytes", "writeback_bytes", "journal_bytes", "metadata_bytes", "mmap_bytes",
	       "swap_bytes", "tracer_bytes", "unknown_bytes"), SUM_ADD, NULL },
	{ 0 },
};

static const struct shape breakdown_shape[] = {
	{ KEYS("throttled", "flush", "journal", "data", "queued", "other"), SUM_ADD, NULL },
	{ 0 },
};

static const struct shape syscall_shape[] = {
	{ KEYS("count", "bytes", "errors", "incomplete"), SUM_ADD, NULL },
	{ KEYS("breakdown_ns"), SUM_OBJECT, breakdown_shape },
	{ KEYS("latency_ns", "size_bytes"), SUM_STAT, NULL },
	{ 0 },
};

const struct shape summary_shape[] = {
	{ KEYS("capture"), SUM_OBJECT, capture_shape },
	{ KEYS("loss"), SUM_OBJECT, loss_shape },
	{ KEYS("attribution"), SUM_OBJECT, attribution_shape },
	{ KEYS("inferred_bytes", "faults"), SUM_ADD, NULL },
	{ KEYS("syscalls"), SUM_MAP, syscall_shape },
	{ 0 },
};

static const struct shape events_shape[] = {
	{ KEYS("Q", "G", "I", "D", "C"), SUM_ADD, NULL },
	{ 0 },
};

static const struct shape requests_shape[] = {
	{ KEYS("count", "bytes", "errors", "requeues", "incomplete"), SUM_ADD, NULL },
	{ KEYS("queue_ns", "device_ns", "total_ns", "size_bytes"), SUM_STAT, NULL },
	{ 0 },
};

const struct shape device_shape[] = {
	{ KEYS("host", "name", "dev"), SUM_SAME, NULL },
	{ KEYS("stacked"), SUM_ANY, NULL },
	{ KEYS("events"), SUM_OBJECT, events_shape },
	{ KEYS("read", "write", "flush", "discard", "other"), SUM_OBJECT, requests_shape },
	{ 0 },
};

#define IO_KEYS										\
	"read_bytes", "write_bytes", "cache_hit_bytes", "cache_unknown_bytes",		\
	"device_read_bytes", "device_write_bytes", "journal_bytes", "metadata_bytes",	\
	"opens", "reads", "writes", "syncs", "errors", "time_ns", "faults", "mmap_bytes"

const struct shape process_shape[] = {
	{ KEYS("rank", "host", "pid", "comm", "namespace_pid", "parent_pid"), SUM_SAME, NULL },
	{ KEYS("other"), SUM_ANY, NULL },
	{ KEYS(IO_KEYS), SUM_KNOWN, NULL },
	{ 0 },
};

const struct shape file_shape[] = {
	{ KEYS("path", "dev", "ino"), SUM_SAME, NULL },
	{ KEYS("other", "deleted", "path_truncated"), SUM_ANY, NULL },
	{ KEYS(IO_KEYS, "readahead_bytes", "readahead_unused_bytes"), SUM_KNOWN, NULL },
	{ KEYS("read_amplification", "write_amplification"), SUM_SAME, NULL },
	{ 0 },
};

const struct shape data_set_shape[] = {
	{ KEYS("kind", "grouped_by", "direction", "link"), SUM_SAME, NULL },
	{ KEYS("count", "omitted", "unsure", "unsynced", "calls", "errors", "faults", "read_bytes",
	       "write_bytes", "cache_hit_bytes", "device_read_bytes", "device_write_bytes",
	       "call_ns", "device_wait_ns", "storage_overlap_ns", "device_overlap_ns"),
	  SUM_ADD, NULL },
	{ KEYS("duration_ns"), SUM_STAT, NULL },
	{ 0 },
};
/* clang-format on */

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * core.h - what every part of the join uses: the time, the tables, and the way out.
 */
#ifndef JOIN_CORE_CORE_H
#define JOIN_CORE_CORE_H

#include "join/core/files.h"
#include "join/core/handover.h"
#include "join/core/mounts.h"
#include "join/core/threads.h"
#include "model/lookback.h"
#include "model/loss.h"

struct core {
	uint64_t now_ns;
	/* Nothing that began before this can be trusted. 0 if no records have been lost. */
	uint64_t trusted_from_ns;
	uint64_t gap_count;
	/* For join_mark: its latest time, and what has been drawn on since. */
	uint64_t mark_ns;
	struct lookback lookback;

	/* From the capture's header. */
	uint32_t layers, capture_flags, lacks, page_size;
	bool follows_threads; /* it has every absence from the CPU of a thread that is in a call */
	bool sees_rpcs;
	bool has_loop_devices; /* whose kernel threads dirty pages in earnest */

	struct handover handover;
	struct threads threads;
	struct files files;
	struct mounts mounts;
	struct loss loss;
};

/* Whether records may be missing between then and now. */
static inline bool core_lost_since(const struct core *core, uint64_t time_ns)
{
	return time_ns < core->trusted_from_ns;
}

/* Notes that a guess rests on what happened at that time. */
static inline void core_rest_on(struct core *core, uint64_t time_ns)
{
	core->lookback.guesses_ns = MIN(core->lookback.guesses_ns, time_ns);
}

static inline void core_rest_on_readahead(struct core *core, uint64_t mark_ns)
{
	core->lookback.readahead_ns = MIN(core->lookback.readahead_ns, mark_ns);
}

static inline void core_cap_hit(struct core *core, enum cap cap)
{
	core->loss.caps[cap]++;
}

static inline bool core_sees_rpcs_of(const struct core *core, const struct file *file)
{
	return file->fs == FS_NETWORK && core->sees_rpcs && g_str_has_prefix(file->fs_type, "nfs");
}

/* Major 0 is that of file systems without one block device under them, such as NFS. */
static inline bool core_sees_reads_of(const struct core *core, const struct file *file)
{
	if (!DEV_MAJOR(file->id.dev))
		return core_sees_rpcs_of(core, file);
	return (core->layers & LAYER_BLOCK) && !(core->capture_flags & CAPTURE_DEVICE_FILTER);
}

#endif

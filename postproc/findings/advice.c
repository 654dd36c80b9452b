/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * advice.c - what to try about a finding, chosen by its evidence.
 *
 * Advice must be something that its reader can do, and that the evidence does not show to be done
 * already. A kernel thread takes none.
 */
#include "findings/advice.h"

#include <errno.h>
#include <string.h>

#include "findings/remedies.h"

typedef const char *adviser(const struct finding *f);

#define DATA_IS_LOST " After a failed write or sync, assume that the data is lost."
#define CHECK_SPACE                                                                                \
	"Free some space or inodes, or raise the quota; a thin pool can be full under a file "     \
	"system that is not."
#define CHECK_DEVICE                                                                               \
	"Read the kernel's log, then check the health of the device or server, and the paths to "  \
	"it."
#define CHECK_SERVER "Check the file system's server or daemon, and the way to it."
#define CHECK_STACK                                                                                \
	"See whether the device is suspended (dmsetup info), a thin pool is full, or a multipath " \
	"device or array has lost its members."
#define READ_LESS_AHEAD                                                                            \
	"Tell the kernel that access is random (posix_fadvise with POSIX_FADV_RANDOM), or lower "  \
	"the device's read_ahead_kb."

static bool most(uint64_t part, uint64_t whole)
{
	return part > whole / 2;
}

static const char *stuck(const struct finding *f)
{
	const struct op *op = &hang_subject(f->hang)->longest.op;
	const struct stuck *stuck = op_stuck(op);

	if (hang_sleep(op) && hang_sleep(op)->obstacle == OBSTACLE_SERVER)
		return CHECK_SERVER;
	if (hang_sleep(op) && stuck->io_ns < STUCK_NS && remedy_for(hang_sleep(op)->obstacle))
		return remedy_for(hang_sleep(op)->obstacle);
	if (hang_sleep(op) && hang_sleep(op)->obstacle == OBSTACLE_IO_MAX)
		return remedy_for(OBSTACLE_IO_MAX);
	if (hang_flows(stuck))
		return "The device is working, and one call has this much to wait for. Move less "
		       "in one call, or start writeback earlier (sync_file_range, "
		       "vm.dirty_background_bytes).";
	switch (stuck->depth) {
	case DEPTH_DRIVER:
		return "Read the kernel's log for timeouts and resets, then check the device and "
		       "the paths to it.";
	case DEPTH_BLOCK:
		if (stuck->device->stacked)
			return CHECK_STACK;
		return "See whether the device is blocked or being reset (the kernel's log), or "
		       "its queue is full of other requests.";
	case DEPTH_PAGE:
		return "Writeback is not keeping up. Check the device or server that these pages "
		       "go to, and the limits of the writer's cgroup.";
	case DEPTH_NFS:
	case DEPTH_JOURNAL:
	case DEPTH_SYSCALL:
		break;
	}
	if (op->file && (op->file->fs == FS_NETWORK || op->file->fs == FS_FUSE))
		return CHECK_SERVER;
	return "While it hangs, /proc/PID/stack shows what it waits for: a lock, a frozen file "
	       "system, a cgroup's limit or a server.";
}

static const char *errors(const struct finding *f)
{
	const struct tally *t = f->tally;
	uint32_t error = t->failed_device ? t->request_error : t->call_error;

	if (error == ENOSPC || error == EDQUOT)
		return t->write_failed ? CHECK_SPACE DATA_IS_LOST : CHECK_SPACE;
	if (error == ESTALE)
		return "The file was removed or replaced on its server. Open it again.";
	return t->write_failed ? CHECK_DEVICE DATA_IS_LOST : CHECK_DEVICE;
}

static const char *silent_server(const struct finding *f)
{
	(void)f;
	return "See whether the server is up or restarting, and check the network on the way. The "
	       "kernel's log says \"not responding\" only after the mount's timeo.";
}

static const char *retransmissions(const struct finding *f)
{
	(void)f;
	return "Over TCP, the connection was lost or the mount's timeo ran out: read both kernels' "
	       "logs, and look for a firewall that drops connections. Over UDP, use TCP.";
}

static const char *revalidations(const struct finding *f)
{
	(void)f;
	return "If the files seldom change, let the client trust its cache for longer (actimeo=, "
	       "nocto, and no noac); or keep them open, or copy them to a local disk.";
}

static const char *storm(const struct finding *f)
{
	if (f->kind == FINDING_FAILED_LOOKUPS)
		return "A search path is being tried entry by entry (PATH, LD_LIBRARY_PATH, "
		       "PYTHONPATH, include directories), or a file is polled for. Shorten the "
		       "path, put the right entry first, or wait with inotify.";
	if (reasons_largest(f->storm->reasons_ns) == REASON_DATA)
		return "Inodes and directories are read from the disk one at a time. Keep fewer "
		       "and larger files or a list of them, work in several threads, or have the "
		       "kernel keep them cached (vm.vfs_cache_pressure).";
	if (reasons_largest(f->storm->reasons_ns) == REASON_NETWORK)
		return "Each file costs round trips to the server, one after another. Keep fewer "
		       "and "
		       "larger files, work in several threads, or work on a local disk and copy "
		       "an archive.";
	return "Keep fewer and larger files, or keep a list of them and their sizes in place of "
	       "asking for each.";
}

static const char *contention(const struct finding *f)
{
	if (f->culprit->flags & THREAD_TRACER)
		return "That is the tracer. Write the capture to another device.";
	if (f->culprit->flags & THREAD_KERNEL)
		return "That is the kernel's own work, such as writeback, swap or a RAID resync. "
		       "Find what feeds it under Causes, or move these files to another device.";
	if (f->user && strcmp(f->user->comm, f->culprit->comm) == 0)
		return "Both are one program. Have it spread its bulk work, such as a checkpoint, "
		       "over more time, or move these files to another device.";
	return "Limit that program with a cgroup (io.max, io.latency), run it at another time, or "
	       "move one of the two to another device.";
}

static const char *stall(const struct finding *f)
{
	if (f->culprit && (f->culprit->flags & THREAD_TRACER))
		return "That is the tracer. Write the capture elsewhere, or record fewer layers.";
	if (f->stall->obstacle == OBSTACLE_QUEUE && f->device && f->device->stacked)
		return "The device kept the I/O to itself. " CHECK_STACK;
	if (f->stall->obstacle == OBSTACLE_SERVER &&
	    f->tally->rpcs.backlog_ns > f->tally->rpcs.round_trip_ns)
		return "RPCs wait in the client for longer than on their way, so the link or the "
		       "session's slots are full. Try more connections (nconnect=), more slots "
		       "(nfs.max_session_slots), or less at once.";
	return remedy_for(f->stall->obstacle);
}

static const char *throttling(const struct finding *f)
{
	if (f->stall)
		return remedy_for(f->stall->obstacle);
	return "The storage takes data more slowly than it is written. Start writeback sooner "
	       "(vm.dirty_background_bytes, sync_file_range); if the writes come in bursts, raise "
	       "vm.dirty_bytes, or the memory limit of the writer's cgroup.";
}

static const char *slow_syncs(const struct finding *f)
{
	const struct slow_syncs *s = f->syncs;
	uint64_t count = s->calls.count;

	if (most(s->of_file_systems, count))
		return "These calls sync whole file systems, with everyone's changes. Sync only "
		       "the files that need it.";
	if (f->kind == FINDING_SYNC_FLUSH)
		return "Sync once for several changes, or use a device whose write cache survives "
		       "a power failure, where a flush costs little or nothing.";
	if (most(s->of_directories, count))
		return "A directory's sync commits the names that were made, changed or removed in "
		       "it. Sync it once for several of them.";
	if (count > 1 && most(s->of_directories + s->first_of_file, count))
		return "Most are syncs of one file after another, or of their directories, and a "
		       "new file always needs a commit. Write several files before syncing them, "
		       "or keep one and reuse it.";
	if (most(s->data_only, count))
		return "These already sync data only, so the writes must be growing the file or "
		       "filling new blocks. Write that space once beforehand (fallocate is not "
		       "enough), or sync once for several writes.";
	return "Overwrite space that was written beforehand and use fdatasync, so that a file's "
	       "sync has no metadata to commit; or sync once for several writes.";
}

static const char *wasted_readahead(const struct finding *f)
{
	if (finding_is_of_faults(f))
		return "The kernel reads around each fault. Tell it that access is random (madvise "
		       "with MADV_RANDOM), or lower the device's read_ahead_kb.";
	return READ_LESS_AHEAD;
}

static const char *read_amplification(const struct finding *f)
{
	if (most(f->added_bytes, f->moved_bytes))
		return "The storage stack makes most of it. See whether an array is degraded, or a "
		       "volume's metadata does not fit its cache.";
	if (most(tally_unused_readahead(f->tally), f->moved_bytes))
		return READ_LESS_AHEAD;
	return "The kernel reads whole pages. Store what is read together side by side, or keep it "
	       "in memory.";
}

static const char *cache_misses(const struct finding *f)
{
	const struct tally *t = f->tally;

	if (most(t->repeated_misses, t->misses.count))
		return "The data does not stay in the cache. Give that more memory, and look at "
		       "the cgroup's limit too.";
	if (most(t->random_misses, t->misses.count))
		return "Warm the cache first, if it has room for the data, or ask ahead with "
		       "POSIX_FADV_WILLNEED so that the waits overlap.";
	if (most(t->opening_misses, t->misses.count))
		return "Readahead cannot help from one small file to the next. Read several at "
		       "once, or pack them into larger files.";
	return "The reads are sequential, yet little is read ahead. Raise the device's "
	       "read_ahead_kb, and see that the program does not ask for POSIX_FADV_RANDOM.";
}

static const char *major_faults(const struct finding *f)
{
	(void)f;
	return "Each fault waits for its own read. Fetch what will be needed beforehand "
	       "(MADV_WILLNEED, MAP_POPULATE), touch it in order or from several threads, or give "
	       "the cache more memory.";
}

static const char *write_amplification(const struct finding *f)
{
	const struct tally *t = f->tally;

	if (f->added_bytes > MAX(t->overhead.bytes, f->moved_bytes / 3))
		return "The storage stack makes most of it. Write whole stripes or chunks, choose "
		       "a smaller chunk, remove snapshots that are not needed, or keep small "
		       "writes off parity RAID and copy-on-write storage.";
	if (!most(t->overhead.bytes, f->moved_bytes))
		return "The kernel writes whole pages. Gather small changes into whole pages "
		       "before they are written out.";
	if (t->syncs.count > 1)
		return "Write more between syncs, so that one commit serves more data.";
	return "Change less metadata for the data: write fewer and larger files.";
}

static const char *small_requests(const struct finding *f)
{
	const struct small_requests *s = &f->traffic->small;

	if (f->by_kernel)
		return "The kernel made these for others, as it does in writeback and swap. Look "
		       "for what feeds it: a program that dirties scattered pages, or a lack of "
		       "memory.";
	if (f->kind == FINDING_SMALL_WRITES && most(s->cached, s->all.count))
		return "These are dirty pages, which the kernel merges where they are neighbours. "
		       "Keep changes closer together, or write them out less often.";
	if (!most(s->scattered, s->all.count))
		return "They are mostly sequential, so fewer and larger ones would do.";
	if (small_requests_queue_is_full(s))
		return "The device's queue is full, so more threads would only wait longer. Make "
		       "fewer and larger requests, or use a device with a deeper queue, or a "
		       "faster one.";
	if (s->latency_ns > 4 * s->all.ns)
		return "Several are in flight at once already. Sort or batch them so that "
		       "neighbours merge.";
	return "Sort or batch them so that neighbours merge, or keep more in flight at once "
	       "(threads, libaio, io_uring).";
}

static const char *unsynced(const struct finding *f)
{
	if (f->save && f->save->durability.in_memory)
		return "It is on a file system in memory, where a sync saves nothing. Copy it to a "
		       "disk or a server, and sync it there.";
	return "Call fsync on each file before the checkpoint is renamed or counted on, and then "
	       "on "
	       "its directory. torch.save does neither.";
}

static const char *tiny_calls(const struct finding *f)
{
	if (most(f->traffic->scattered_tiny_calls, f->traffic->tiny_calls.count))
		return "They are at scattered offsets. Keep whole blocks in the program, or map "
		       "the file.";
	return "Buffer in the program, so that one call moves many kilobytes.";
}

const char *advice_for(const struct finding *f)
{
	static adviser *const advisers[] = { FINDING_TABLE(FINDING_FUNCTION) };

	return advisers[f->kind](f);
}

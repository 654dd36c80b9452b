/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * remedies.c - what to try about each obstacle, with the settings that bear on it.
 */
#include "findings/remedies.h"

#include <stddef.h>

/* NOLINTNEXTLINE(readability-function-size): one flat switch, which can leave nothing out */
const char *remedy_for(enum obstacle obstacle)
{
	switch (obstacle) {
	case OBSTACLE_BUSY_CPU:
		return "The storage is not to blame. Give the process a higher priority or CPUs of "
		       "its own (nice, cpu.weight, taskset), or limit what takes them.";
	case OBSTACLE_CPU_MAX:
		return "The storage is not to blame. Raise the cgroup's cpu.max (cpu.cfs_quota_us "
		       "in v1, CPUQuota= in systemd), or shorten its period so that each pause is "
		       "shorter.";
	case OBSTACLE_HOST_MEMORY:
		return "The calls had to free memory before they could use any. Free some on the "
		       "host, or have kswapd start sooner (vm.watermark_scale_factor, "
		       "vm.min_free_kbytes).";
	case OBSTACLE_MEMORY_MAX:
		return "The page cache counts towards the cgroup's memory. Raise its memory.max or "
		       "memory.high (memory.limit_in_bytes in v1, MemoryMax= in systemd), or keep "
		       "data that is used once out of the cache (O_DIRECT, POSIX_FADV_DONTNEED).";
	case OBSTACLE_COMPACTION:
		return "Memory is fragmented. Set transparent_hugepage/defrag to defer, or raise "
		       "vm.min_free_kbytes.";
	case OBSTACLE_SWAP:
		return "The program's own memory had been swapped out. Give it more, lower "
		       "vm.swappiness, or protect its cgroup (memory.low, memory.swap.max).";
	case OBSTACLE_HOST_DIRTY:
		return "The storage takes data more slowly than it is written. Start writeback "
		       "sooner (vm.dirty_background_bytes, sync_file_range); if the writes come in "
		       "bursts, raise vm.dirty_bytes or vm.dirty_ratio.";
	case OBSTACLE_CGROUP_DIRTY:
		return "A cgroup may keep only a share of its memory dirty (vm.dirty_ratio). Raise "
		       "its memory.max or memory.high, or start writeback sooner "
		       "(sync_file_range); and see that no io.max slows its writeback.";
	case OBSTACLE_IO_MAX:
		return "The disk is not to blame. Raise the cgroup's io.max (blkio.throttle.* in "
		       "v1, IO*Max= in systemd), which may be set on this device or one below it, "
		       "or on a parent cgroup; or make fewer and larger requests.";
	case OBSTACLE_IO_COST:
		return "The cgroup gives way to others on this disk. Raise its io.weight, or relax "
		       "their io.latency or the disk's io.cost.qos.";
	case OBSTACLE_TAGS:
		return "The disk's queue is full, so more threads would only wait longer. Limit "
		       "whoever fills it (io.max), raise the queue's nr_requests or the device's "
		       "queue depth, or spread the I/O over more disks.";
	case OBSTACLE_WBT:
		return "The kernel lets only a few buffered writes be in flight, to keep reads "
		       "fast. If the writes matter more, raise the queue's wbt_lat_usec or set it "
		       "to 0; or write less at once.";
	case OBSTACLE_QUEUE:
		return "See whether the device is blocked or being reset (the kernel's log), or "
		       "its scheduler holds requests back (queue/scheduler, ionice).";
	case OBSTACLE_DISK:
		return "The device itself is slow. Check its health, its path and the kernel's "
		       "log; on shared or virtual storage, look for a limit or a neighbour.";
	case OBSTACLE_COMMIT:
		return "A call that asks for no sync waited for a commit all the same. Look for "
		       "the sync or dirsync mount options, a file system that is nearly full, or "
		       "blocks that are freed and used again at once.";
	case OBSTACLE_TRANSACTION:
		return "No change can start while a commit waits for earlier ones to end. Sync "
		       "less often, or move the program that syncs or changes most to another file "
		       "system.";
	case OBSTACLE_JOURNAL_SPACE:
		return "The journal is too small for this rate of changes, or the disk too slow to "
		       "empty it. Make it larger (tune2fs -J size= on ext4, mkfs.xfs -l size= on "
		       "XFS), or change less metadata at once.";
	case OBSTACLE_JOURNAL_BUFFER:
		return "The call changed metadata, such as a file's times, that a commit was "
		       "writing. Mount with lazytime, write into space that is allocated already, "
		       "or put the journal on a faster device.";
	case OBSTACLE_STABLE_PAGE:
		return "The device needs pages to stay as they are while it writes them "
		       "(queue/stable_writes), for checksums or parity. Do not rewrite a page just "
		       "after starting its writeback, or use O_DIRECT.";
	case OBSTACLE_WRITEBACK:
		return "Pages cannot be dropped while they are being written. Truncate or remove "
		       "the file once its writeback is over, or rename it and do so in the "
		       "background.";
	case OBSTACLE_INODE_LOCK:
		return "A buffered write or a truncate locks the whole file for as long as it "
		       "takes. Give each writer its own file, write in smaller pieces, or rotate a "
		       "log by renaming it.";
	case OBSTACLE_DIRECTORY_LOCK:
		return "Making, removing or renaming a file locks its whole directory. Spread busy "
		       "files over several directories.";
	case OBSTACLE_POSITION_LOCK:
		return "Threads that share a descriptor take turns. Use pread and pwrite, or a "
		       "descriptor for each.";
	case OBSTACLE_MAPPING_LOCK:
		return "Another thread was changing the process's memory map, or faulting under "
		       "its lock. Map and unmap less often.";
	case OBSTACLE_FILE_LOCK:
		return "The programs take turns by their own design. Have the holder keep the lock "
		       "for less time, or lock smaller ranges.";
	case OBSTACLE_KERNEL_LOCK:
		return "See what the holder was waiting for, and run the two at different times or "
		       "on different file systems.";
	case OBSTACLE_BUFFER_LOCK:
		return "Two calls needed one block of data or metadata. Spread the files over more "
		       "directories, or see what the holder was waiting for.";
	case OBSTACLE_FREEZE:
		return "Nothing can be written from fsfreeze, or the start of a snapshot, until "
		       "the thaw. Do less in between, or take snapshots at a quieter time.";
	case OBSTACLE_FROZEN_QUEUE:
		return "A queue is frozen while its device is reset, resized or given another "
		       "scheduler. Read the kernel's log.";
	case OBSTACLE_SERVER:
		return "Check the server's load and the network's round trip (nfsiostat, "
		       "mountstats), or make fewer and larger calls.";
	case OBSTACLE_DAEMON:
		return "The time is the daemon's. See what it waits for, or let the kernel cache "
		       "more (entry_timeout, attr_timeout, kernel_cache).";
	case OBSTACLE_UNKNOWN:
	case OBSTACLE_RUNNING:
	case OBSTACLE_FILE_DATA:
	case OBSTACLE_FLUSHER:
	case OBSTACLE_FLUSH:
		break;
	}
	return NULL;
}
